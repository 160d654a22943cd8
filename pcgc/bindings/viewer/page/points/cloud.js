/** The points that are held of a stream: its preview, then a share of each frame, then more where one looks. */

import { sum } from "../maths.js";
import { quotasOf } from "./budget.js";
import { cellOf, thinned } from "./cells.js";
import { pointRows } from "./partition.js";
import { Pool } from "./pool.js";
import { recordBytes, recordsOf } from "./records.js";

/** @import { Stream } from "../../../js/index.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { Cell } from "./cells.js" */
/**
 * @typedef {object} Frame
 * @property {number} index
 * @property {number} count
 * @property {Cell[]} cells until it is decoded, its part of the preview
 * @property {boolean} [isDecoded]
 * @property {boolean} [isBusy]
 * @property {string} [fault]
 */

const CELL_POINTS = 20_000;
const MOST_CELLS = 1_200; // small cells follow the view closely, but each costs a call to draw it
const MOST_BYTES = 1e9; // of the held points, which for wide records is reached before the budget
const GOLDEN_RATIO = (Math.sqrt(5) + 1) / 2;

export class Cloud {
  /** The most points to hold. */
  budget = 0;
  #source;
  #stream;
  #camera;
  #changed;
  #pool = new Pool();
  /** @type {Frame[]} */
  #frames;

  /** @param {Blob | string} source @param {Stream} stream @param {Camera} camera @param {() => void} changed */
  constructor(source, stream, camera, changed) {
    this.#source = source;
    this.#stream = stream;
    this.#camera = camera;
    this.#changed = changed;
    this.#frames = stream.frames.map(({ count }, index) => ({ index, count, cells: [] }));
  }

  get cells() {
    return this.#frames.flatMap((frame) => frame.cells);
  }

  /** `points` leaves out the records that have proved to be no points. A frame that has failed is finished too. */
  get progress() {
    const frames = this.#frames;
    return {
      held: sum(this.cells, (cell) => cell.held),
      points: sum(frames, (frame) => (frame.isDecoded ? sum(frame.cells, (cell) => cell.count) : frame.count)),
      frames: frames.length,
      finished: frames.filter((frame) => frame.isDecoded || frame.fault).length,
      faults: frames.flatMap((frame) => frame.fault ?? []),
      isBusy: frames.some((frame) => frame.isBusy),
    };
  }

  /** The preview is an even sample in the records' order, so each frame gets its own stretch of it. */
  async loadPreview() {
    const chunk = await this.#stream.preview();
    if (!chunk) return;
    const records = recordsOf(this.#stream, chunk);
    const rows = pointRows(records.positions);
    let [end, passed] = [0, 0];
    for (const frame of this.#frames) {
      passed += frame.count;
      const start = end;
      while (end < rows.length && (rows[end] + 0.5) / chunk.count < passed / this.#stream.count) end++;
      if (end > start) frame.cells = [{ ...cellOf(records, rows.subarray(start, end), Infinity), count: frame.count }];
    }
  }

  /** Give idle workers the frames that the view lacks most, and keep to the budget. Returns whether points went. */
  update() {
    const budget = Math.min(this.budget, MOST_BYTES / recordBytes(this.#stream));
    const share = Math.min(budget / this.#stream.count, 1);
    const waiting = this.#frames.filter((frame) => !frame.isDecoded);
    const decoded = this.#frames.filter((frame) => frame.isDecoded);
    const cells = decoded.flatMap((frame) => frame.cells);
    const available = budget - share * sum(waiting, (frame) => frame.count);
    const quotas = quotasOf(cells, this.#camera, share, available);
    const quota = (/** @type {Cell} */ cell) => quotas.get(cell)?.count ?? 0;
    const shortfall = (/** @type {Frame} */ frame) => sum(frame.cells, (cell) => quotas.get(cell)?.shortfall ?? 0);

    // Multiples of the golden ratio spread evenly through the file, so that the whole cloud thickens at once.
    waiting.sort((a, b) => ((a.index * GOLDEN_RATIO) % 1) - ((b.index * GOLDEN_RATIO) % 1));
    const sparse = decoded.filter(shortfall).sort((a, b) => shortfall(b) - shortfall(a));
    for (const frame of [...waiting, ...sparse]) {
      if (!this.#pool.hasRoom || frame.isBusy || frame.fault) continue;
      this.#load(frame, frame.isDecoded ? frame.cells.map(quota) : share);
    }

    let surplus = sum(cells, (cell) => cell.held) - available;
    if (surplus <= 0) return false;
    for (const frame of decoded) {
      frame.cells = frame.cells.map((cell) => {
        if (surplus <= 0 || cell.held <= quota(cell)) return cell;
        surplus -= cell.held - quota(cell);
        return thinned(cell, quota(cell));
      });
    }
    return true;
  }

  close() {
    this.#pool.close();
  }

  /** @param {Frame} frame @param {number | number[]} wanted */
  async #load(frame, wanted) {
    const cellPoints = Math.max(CELL_POINTS, this.#stream.count / MOST_CELLS);
    frame.isBusy = true;
    const { cells, fault } = await this.#pool.run({ source: this.#source, frame: frame.index, cellPoints, wanted });
    Object.assign(frame, { isBusy: false, fault }, cells && { cells, isDecoded: true });
    this.update();
    this.#changed();
  }
}
