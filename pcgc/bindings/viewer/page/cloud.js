/** The points that are held of a stream: its preview, then a share of each frame, then more where one looks. */

import { allot, screenAreas, sum } from "./budget.js";
import { cellOf, thinned } from "./cells.js";
import { pointRows } from "./partition.js";
import { Pool } from "./pool.js";
import { recordsOf, shownFields } from "./records.js";

/** @import { Stream } from "../../js/index.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Cell } from "./cells.js" */
/**
 * @typedef {object} Frame
 * @property {number} index
 * @property {number} count
 * @property {Cell[]} cells until it is decoded, its part of the preview
 * @property {boolean} isDecoded
 * @property {boolean} isBusy
 * @property {string} [fault]
 */

const CELL_POINTS = 20_000;
const MOST_CELLS = 1_200; // small cells follow the view closely, but each costs a call to draw it
const MOST_BYTES = 1e9; // of the held points, which for wide records is reached before the budget
const KEPT_SHARE = 0.25; // of the budget stays spread over the whole cloud, for when the view turns
const PIXEL_POINTS = 1.5; // more than these to a pixel are not worth decoding a frame again
const ENOUGH = 0.6; // nor is it if a cell has this share of its due
const GOLDEN_RATIO = (Math.sqrt(5) + 1) / 2;

export class Cloud {
  /** The most points to hold. */
  budget = 0;
  #source;
  #stream;
  #camera;
  #changed;
  #recordBytes = 24;
  #pool = new Pool();
  /** @type {Frame[]} */
  #frames;

  /** @param {Blob | string} source @param {Stream} stream @param {Camera} camera @param {() => void} changed */
  constructor(source, stream, camera, changed) {
    this.#source = source;
    this.#stream = stream;
    this.#camera = camera;
    this.#changed = changed;
    this.#frames = stream.frames.map(({ count }, index) => ({
      index,
      count,
      cells: [],
      isDecoded: false,
      isBusy: false,
    }));
    this.#recordBytes += sum(
      shownFields(stream).map(({ type, count }) => (count * Number(type.match(/\d+/) ?? 8)) / 8),
    );
  }

  get cells() {
    return this.#frames.flatMap((frame) => frame.cells);
  }

  get held() {
    return sum(this.cells.map((cell) => cell.held));
  }

  /** In the stream, less the records that have proved to be no points. */
  get points() {
    return sum(
      this.#frames.map((frame) => (frame.isDecoded ? sum(frame.cells.map((cell) => cell.count)) : frame.count)),
    );
  }

  get frames() {
    return this.#frames.length;
  }

  /** The frames that have been decoded, or have failed. */
  get finished() {
    return this.#frames.filter((frame) => frame.isDecoded || frame.fault).length;
  }

  get faults() {
    return this.#frames.flatMap((frame) => frame.fault ?? []);
  }

  get isBusy() {
    return this.#frames.some((frame) => frame.isBusy);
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
      if (end > start)
        frame.cells = [{ ...cellOf(records, rows.subarray(start, end), end - start), count: frame.count }];
    }
  }

  /** Keep to the budget, and give idle workers the frames that the view lacks most. */
  update() {
    const budget = Math.min(this.budget, MOST_BYTES / this.#recordBytes);
    const share = Math.min(budget / this.#stream.count, 1);
    const waiting = this.#frames.filter((frame) => !frame.isDecoded);
    const decoded = this.#frames.filter((frame) => frame.isDecoded);
    const room = budget - share * sum(waiting.map((frame) => frame.count));
    const dues = this.#dues(
      decoded.flatMap((frame) => frame.cells),
      share,
      room,
    );
    const lacks = (/** @type {Frame} */ frame) => sum(frame.cells.map((cell) => dues.get(cell)?.lacks ?? 0));
    const due = (/** @type {Cell} */ cell) => dues.get(cell)?.count ?? cell.held;

    // Evenly through the file, so that the whole cloud thickens at once.
    const fresh = waiting.sort((a, b) => spread(a.index) - spread(b.index));
    const thin = decoded.filter(lacks).sort((a, b) => lacks(b) - lacks(a));
    for (const frame of [...fresh, ...thin]) {
      if (this.#pool.hasRoom && !frame.isBusy && !frame.fault)
        this.#load(frame, frame.isDecoded ? frame.cells.map(due) : share);
    }

    let surplus = sum(decoded.flatMap((frame) => frame.cells.map((cell) => cell.held))) - room;
    for (const frame of decoded) {
      frame.cells = frame.cells.map((cell) => {
        if (surplus <= 0 || cell.held <= due(cell)) return cell;
        surplus -= cell.held - due(cell);
        return thinned(cell, due(cell));
      });
    }
  }

  close() {
    this.#pool.close();
  }

  /**
   * Each cell's part of `room`, and what it visibly lacks of that.
   *
   * @param {Cell[]} cells
   *
   * @param {number} share
   *
   * @param {number} room
   */
  #dues(cells, share, room) {
    const areas = screenAreas(cells, this.#camera);
    const least = cells.map((cell) => Math.ceil((share < 1 ? KEPT_SHARE * share : 1) * cell.count));
    const counts = allot(
      areas,
      least,
      cells.map((cell) => cell.count),
      room,
    );
    return new Map(
      cells.map((cell, place) => {
        const useful = Math.min(counts[place], PIXEL_POINTS * areas[place]);
        const isEnough = cell.held >= (useful < cell.count ? ENOUGH * useful : useful);
        return [cell, { count: counts[place], lacks: isEnough ? 0 : useful - cell.held }];
      }),
    );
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

/**
 * Any run of these from 0 lies evenly between 0 and 1.
 *
 * @param {number} index
 */
function spread(index) {
  return (index * GOLDEN_RATIO) % 1;
}
