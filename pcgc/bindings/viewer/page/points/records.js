/** A decoded chunk as the viewer holds it: in one unit on all axes, and without padding. */

import { sum } from "../maths.js";

/** @import { Chunk, Stream } from "../../../js/index.js" */
/** @import { Vector } from "../maths.js" */
/** @import { Column } from "./cells.js" */
/** @typedef {{count: number, positions: Float64Array, columns: Column[]}} Records */

const METRES_IN_A_DEGREE = 111_195; // on a sphere, which is near enough for the eye

/** All but the axes and padding. @param {Stream} stream */
export function shownFields(stream) {
  return stream.fields.filter(({ name }) => !stream.axes.includes(name) && !name.startsWith("#"));
}

/** Of one that is held. A type's name ends in its bits, unless it has 8. @param {Stream} stream */
export function recordBytes(stream) {
  const fieldBits = sum(shownFields(stream), ({ type, count }) => count * Number(type.match(/\d+/) ?? 8));
  return 3 * Float64Array.BYTES_PER_ELEMENT + fieldBits / 8;
}

/** The units of z in a unit of each axis. @param {Stream} stream @returns {Vector} */
export function scaleOf({ geographic, bounds }) {
  if (!geographic || !bounds) return [1, 1, 1];
  const north = (METRES_IN_A_DEGREE * geographic.angleUnit) / geographic.heightUnit;
  const latitude = ((bounds[1] + bounds[4]) / 2) * geographic.angleUnit;
  return [north * Math.max(Math.cos((latitude * Math.PI) / 180) || 0, 1e-3), north, 1];
}

/** @param {Stream} stream @param {Chunk} chunk @returns {Records} */
export function recordsOf(stream, { count, positions, fields }) {
  const scale = scaleOf(stream);
  if (stream.geographic) positions.forEach((value, at) => (positions[at] = value * scale[at % 3]));
  return { count, positions, columns: shownFields(stream).map(({ name }) => fields[name]) };
}
