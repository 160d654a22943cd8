/** Share a budget of points among cells, so that they lie about evenly dense on the screen. */

import { clamp, length, sum } from "../maths.js";

/** @import { Camera } from "../view/camera.js" */
/** @import { Cell } from "./cells.js" */

const BISECTIONS = 24;
const DENSEST = 20; // log₂ of the most points to a pixel, and minus that of the fewest
const KEPT_SHARE = 0.25; // of the budget stays spread over the whole cloud, for when the view turns
const PIXEL_POINTS = 1.5; // more than these to a pixel are not worth decoding a frame again
const ENOUGH = 0.6; // nor is it if a cell has this share of its quota

/**
 * The square pixels that each cell's surface would cover face on, or 0 if it is out of view.
 * @param {Cell[]} cells @param {Camera} camera
 */
export function screenAreas(cells, camera) {
  const [view, focal] = [camera.transform(), camera.focal];
  return cells.map(({ centre, radius, area }) => {
    const place = view(centre);
    const distance = Math.max(length(place) - radius / 2, radius / 4, Number.MIN_VALUE);
    return camera.sees(place, radius) ? Math.max(area * (focal / distance) ** 2 || 0, 1) : 0;
  });
}

/**
 * Counts in proportion to `areas`, as far as each one's limits allow, that add up to at most `budget`.
 * @param {number[]} areas @param {number[]} least @param {number[]} most @param {number} budget
 */
export function allot(areas, least, most, budget) {
  const countsAt = (/** @type {number} */ density) =>
    areas.map((area, place) => clamp(Math.floor(area * 2 ** density), least[place], most[place]));
  let [low, high] = [-DENSEST, DENSEST];
  for (let step = 0; step < BISECTIONS; step++) {
    const middle = (low + high) / 2;
    if (sum(countsAt(middle)) <= budget) low = middle;
    else high = middle;
  }
  return countsAt(low);
}

/**
 * Each cell's part of `budget`, and its shortfall, if that is worth decoding its frame again.
 * @param {Cell[]} cells @param {Camera} camera
 * @param {number} share of the stream's points that the whole budget holds
 * @param {number} budget
 */
export function quotasOf(cells, camera, share, budget) {
  const areas = screenAreas(cells, camera);
  const most = cells.map((cell) => cell.count);
  const least = share < 1 ? most.map((count) => Math.ceil(KEPT_SHARE * share * count)) : most;
  const counts = allot(areas, least, most, budget);
  return new Map(
    cells.map((cell, place) => {
      const useful = clamp(PIXEL_POINTS * areas[place], least[place], counts[place]);
      const isEnough = cell.held >= (useful < cell.count ? ENOUGH * useful : useful);
      return [cell, { count: counts[place], shortfall: isEnough ? 0 : useful - cell.held }];
    }),
  );
}
