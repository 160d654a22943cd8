/** A cell is a compact part of a frame. Its points are shuffled, so that the first n of them are an even sample. */

import { length, minus, plus, pointAt, sum, times } from "../maths.js";

/** @import { Vector } from "../maths.js" */
/** @import { Records } from "./records.js" */
/** @typedef {import("../../../js/index.js").Chunk["fields"][string]} Column */
/**
 * @typedef {object} Cell
 * @property {number} count of its points in the stream
 * @property {number} held the points that are here
 * @property {Float64Array} positions
 * @property {Column[]} columns one for each field but the axes
 * @property {Vector} centre of a sphere around all its points
 * @property {number} radius
 * @property {number} area of the surface that its points lie on
 */

const PROBES = 96;
const NEIGHBOURS = 768; // the points whose distances give the area
// With d random points to a unit of area, the median squared distance to the nearest is this over d.
const MEDIAN_SQUARE = Math.LN2 / Math.PI;

/**
 * The cell of these rows, which it shuffles in the same way each time.
 * @param {Records} records @param {Uint32Array} rows @param {number} held @returns {Cell}
 */
export function cellOf(records, rows, held) {
  const sphere = sphereAround(records.positions, rows);
  shuffle(rows, Math.max(held, NEIGHBOURS));
  const kept = rows.subarray(0, held);
  return {
    count: rows.length,
    held: kept.length,
    positions: taken(records.positions, kept, 3),
    columns: records.columns.map((column) => taken(column, kept, column.length / records.count)),
    ...sphere,
    area: areaOf(taken(records.positions, rows.subarray(0, NEIGHBOURS), 3)),
  };
}

/** A copy with fewer points. @param {Cell} cell @param {number} held @returns {Cell} */
export function thinned(cell, held) {
  const columns = cell.columns.map((column) => column.slice(0, (column.length / cell.held) * held));
  return { ...cell, held, columns, positions: cell.positions.slice(0, 3 * held) };
}

/**
 * Call `read` for about `most` points, spread over the cells as their counts are.
 * @template T @param {Cell[]} cells @param {number} most @param {(cell: Cell, row: number) => T} read
 */
export function sampleOf(cells, most, read) {
  const share = most / sum(cells, (cell) => cell.count);
  return cells.flatMap((cell) =>
    Array.from({ length: Math.min(Math.ceil(share * cell.count), cell.held) }, (_, row) => read(cell, row)),
  );
}

/** Fisher and Yates's, as far as the first `count`. @param {Uint32Array} rows @param {number} count */
function shuffle(rows, count) {
  let state = 1;
  for (let place = 0; place < Math.min(count, rows.length); place++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const other = place + Math.floor((state / 2 ** 32) * (rows.length - place));
    const row = rows[other];
    rows[other] = rows[place];
    rows[place] = row;
  }
}

/**
 * @template {Column} T
 * @param {T} column
 * @param {Uint32Array} rows
 * @param {number} width values in a row
 * @returns {T}
 */
function taken(column, rows, width) {
  const result = /** @type {T} */ (column.slice(0, rows.length * width));
  for (let place = 0; place < rows.length; place++) {
    for (let part = 0; part < width; part++) result[place * width + part] = column[rows[place] * width + part];
  }
  return result;
}

/** @param {Float64Array} positions @param {Uint32Array} rows */
function sphereAround(positions, rows) {
  const [low, high] = [Float64Array.from(pointAt(positions, rows[0])), Float64Array.from(pointAt(positions, rows[0]))];
  for (let place = 0; place < rows.length; place++) {
    for (let axis = 0; axis < 3; axis++) {
      const value = positions[3 * rows[place] + axis];
      if (value < low[axis]) low[axis] = value;
      if (value > high[axis]) high[axis] = value;
    }
  }
  const half = times(minus([...high], [...low]), 0.5);
  return { centre: plus([...low], half), radius: length(half) };
}

/**
 * From the distances within a random sample, since a box says nothing of gaps and outliers.
 * @param {Float64Array} sample
 */
function areaOf(sample) {
  const count = sample.length / 3;
  const squares = Float64Array.from({ length: Math.min(PROBES, count) }, (_, probe) => {
    const [x, y, z] = pointAt(sample, probe);
    let least = Infinity;
    for (let at = 0; at < sample.length; at += 3) {
      const dx = sample[at] - x;
      const dy = sample[at + 1] - y;
      const dz = sample[at + 2] - z;
      const square = dx * dx + dy * dy + dz * dz;
      if (square < least && square > 0) least = square;
    }
    return least;
  });
  const median = squares.sort()[squares.length >> 1];
  return median < Infinity ? (count * median) / MEDIAN_SQUARE : 0;
}
