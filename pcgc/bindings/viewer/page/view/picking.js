/** Find the point under a pixel. */

import { diameters } from "../drawing/renderer.js";
import { clamp, dot, length, minus, plus, times } from "../maths.js";

/** @import { Cell } from "../points/cells.js" */
/** @import { Camera } from "./camera.js" */
/** @typedef {{cell: Cell, row: number}} Pick */

const REACH = 14; // pixels by which a click may miss

/**
 * The foremost point that covers the pixel (x, y), or else the one that comes nearest to it.
 * @param {Cell[]} cells
 * @param {Camera} camera
 * @param {number} size of the points
 * @param {number} x
 * @param {number} y
 * @returns {Pick | null}
 */
export function pick(cells, camera, size, x, y) {
  const { axes, eye, focal } = camera;
  const [right, upwards, forwards] = axes;
  const [across, above] = [x - camera.width / 2, camera.height / 2 - y];
  // Their products with an offset from the eye are its depth times its distance from the pixel.
  const [horizontal, vertical] = [
    plus(times(right, focal), forwards, -across),
    plus(times(upwards, focal), forwards, -above),
  ];
  const offset = [0, 0, 0];
  let best = null;
  let bestMiss = REACH;
  let bestDepth = Infinity;
  for (const cell of cells) {
    const [diameter, least, most] = diameters(cell, cell.held, camera, size);
    const centre = minus(cell.centre, eye);
    const slack = (REACH + most) * (dot(forwards, centre) + cell.radius);
    if ([horizontal, vertical].some((axis) => Math.abs(dot(axis, centre)) > slack + cell.radius * length(axis)))
      continue;
    for (let row = 0; row < cell.held; row++) {
      for (let axis = 0; axis < 3; axis++) offset[axis] = cell.positions[3 * row + axis] - eye[axis];
      const depth = dot(forwards, offset);
      const dx = dot(horizontal, offset);
      const dy = dot(vertical, offset);
      const radius = clamp(diameter / depth, least, most) / 2;
      const miss = Math.max(Math.sqrt(dx * dx + dy * dy) / depth - radius, 0);
      if (depth > 0 && (miss < bestMiss || (miss === bestMiss && depth < bestDepth))) {
        [best, bestMiss, bestDepth] = [{ cell, row }, miss, depth];
      }
    }
  }
  return best;
}
