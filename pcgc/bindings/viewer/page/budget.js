/** Share a budget of points among cells, so that they lie about evenly dense on the screen. */

import { length } from "./vectors.js";

/** @import { Camera } from "./camera.js" */
/** @import { Cell } from "./cells.js" */

const BISECTIONS = 24;
const DENSEST = 20; // log₂ of the most points to a pixel, and minus that of the fewest

/**
 * The square pixels that each cell's surface would cover face on, or 0 if it is out of view.
 *
 * @param {Cell[]} cells
 *
 * @param {Camera} camera
 */
export function screenAreas(cells, camera) {
  const [view, focal] = [camera.viewer(), camera.focal];
  return cells.map(({ centre, radius, area }) => {
    const place = view(centre);
    const distance = Math.max(length(place) - radius / 2, radius / 4, Number.MIN_VALUE);
    return camera.sees(place, radius) ? Math.max(area * (focal / distance) ** 2 || 0, 1) : 0;
  });
}

/**
 * Counts in proportion to `areas`, as far as each one's limits allow, that add up to at most `budget`.
 *
 * @param {number[]} areas
 *
 * @param {number[]} least
 *
 * @param {number[]} most
 *
 * @param {number} budget
 */
export function allot(areas, least, most, budget) {
  const countsAt = (/** @type {number} */ density) =>
    areas.map((area, place) => Math.min(Math.max(Math.floor(area * 2 ** density), least[place]), most[place]));
  let [low, high] = [-DENSEST, DENSEST];
  for (let step = 0; step < BISECTIONS; step++) {
    const middle = (low + high) / 2;
    if (sum(countsAt(middle)) <= budget) low = middle;
    else high = middle;
  }
  return countsAt(low);
}

/** @type {(numbers: number[]) => number} */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
