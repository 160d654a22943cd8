/** A worker: it decodes one frame at a time, and sends back the wanted points of each of its cells. */

import { open } from "../../../js/index.js";
import { cellOf } from "./cells.js";
import { partition, pointRows } from "./partition.js";
import { recordsOf } from "./records.js";

/** @import { Stream } from "../../../js/index.js" */
/**
 * @typedef {object} Job
 * @property {Blob | string} source the same in each job
 * @property {number} frame
 * @property {number} cellPoints the most in a cell
 * @property {number | number[]} wanted a share of every cell, or each one's count
 */

/** @type {Stream | undefined} */
let stream;

/** @param {Job} job */
async function cellsFor({ source, frame, cellPoints, wanted }) {
  stream ??= await open(source);
  const records = recordsOf(stream, await stream.chunk(frame));
  return partition(records.positions, pointRows(records.positions), cellPoints).map((rows, place) =>
    cellOf(records, rows, Math.max(Array.isArray(wanted) ? wanted[place] : Math.floor(wanted * rows.length), 1)),
  );
}

addEventListener("message", async ({ data }) => {
  try {
    const cells = await cellsFor(data);
    const arrays = cells.flatMap((cell) => [cell.positions, ...cell.columns]);
    postMessage({ cells }, { transfer: arrays.map((array) => array.buffer) });
  } catch (error) {
    postMessage({ fault: error instanceof Error ? error.message : String(error) });
  }
});
