/** The first view of a cloud: which way is up, and where the camera stands. */

import { plus, pointAt, times } from "../maths.js";
import { sampleOf } from "../points/cells.js";

/** @import { Vector } from "../maths.js" */
/** @import { Cell } from "../points/cells.js" */
/** @import { Camera, Up } from "./camera.js" */

const SAMPLE = 4_000;
const OUTLIERS = 0.01; // this share at each end of an axis may lie outside the view
const MARGIN = 0.1; // but not those within this share of the axis's length

/** Yaw and pitch. Land is seen from above, and a figure or a camera's image from the front. */
const ANGLES = { z: [-0.45, 0.62], y: [0.3, 0.12], "-y": [0.2, 0.15] };

/** A sample without its outliers, and the corners of its box. @param {Cell[]} cells */
function inliersOf(cells) {
  const points = sampleOf(cells, SAMPLE, (cell, row) => pointAt(cell.positions, row));
  const outliers = Math.floor(OUTLIERS * points.length);
  const sorted = [0, 1, 2].map((axis) => Float64Array.from(points, (point) => point[axis]).sort());
  const [low, high] = [outliers, -1 - outliers].map((rank) => sorted.map((values) => values.at(rank) ?? 0));
  const slack = MARGIN * Math.max(...high.map((end, axis) => end - low[axis]));
  const isWithin = (/** @type {Vector} */ point) =>
    point.every((at, axis) => at >= low[axis] - slack && at <= high[axis] + slack);
  return { points: points.filter(isWithin), low, high };
}

/** A guess from the shape, since no file says. @param {Cell[]} cells @returns {Up} */
export function likelyUp(cells) {
  const { points, low, high } = inliersOf(cells);
  const [width, height, depth] = high.map((end, axis) => end - low[axis]);
  const surroundsZ = low[0] < 0 && high[0] > 0 && low[1] < 0 && high[1] > 0;
  const isCone = surroundsZ && points.every(([x, y, z]) => z > 0.7 * Math.max(Math.abs(x), Math.abs(y)));
  if (isCone) return "-y"; // as a depth camera sees
  return height > 1.2 * Math.max(width, depth) && depth > 0.45 * width ? "y" : "z"; // a standing figure
}

/** Show the whole cloud. @param {Camera} camera @param {Cell[]} cells @param {boolean} fromAbove */
export function fitView(camera, cells, fromAbove) {
  const { points, low, high } = inliersOf(cells);
  [camera.yaw, camera.pitch] = fromAbove ? [0, Math.PI / 2] : ANGLES[camera.up];
  camera.fit(times(plus(low, high), 0.5), points);
  if (!points.length) return;
  // Perspective draws the near side larger, so the box's middle is not the picture's.
  const pixels = points.map((point) => camera.project(point));
  const [x, y] = [0, 1]
    .map((axis) => pixels.map((pixel) => pixel[axis]))
    .map((all) => (Math.min(...all) + Math.max(...all)) / 2);
  camera.pan(camera.width / 2 - x || 0, camera.height / 2 - y || 0);
  camera.fit(camera.target, points);
}
