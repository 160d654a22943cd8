/** Colours, as 0xRRGGBB. They are light enough to show on the dark page, and to leave room for shading. */

export const NO_VALUE = 0x8a8f98;

export const HEIGHT_RAMP = [0x3d5bd9, 0x2b9fd6, 0x2fc7a4, 0x8edc5a, 0xf4dd52, 0xf9a03f, 0xf2634c];
export const FIELD_RAMP = [0x4b3ba8, 0x9440b4, 0xd6548e, 0xf7815f, 0xfdbb4a, 0xfcf5a8];
export const CATEGORIES = [
  0x5aa2f0, 0xf5a142, 0x5fcf7a, 0xef6461, 0xb58cf2, 0x4fd6d2, 0xf2dc5d, 0xf28fc8, 0xb98a63, 0xa7d957, 0x7d7ff5,
  0xd9dde3,
];

/**
 * The standard classes of LAS 1.4, by number. 8 and 12 have their meanings from before it.
 *
 * @type {[string, number][]}
 */
export const LAS_CLASSES = [
  ["never classified", 0xa9b0ba],
  ["unclassified", 0xd5d9df],
  ["ground", 0xc29a66],
  ["low vegetation", 0xbfe07a],
  ["medium vegetation", 0x7fcf62],
  ["high vegetation", 0x3fae5a],
  ["building", 0xf0694f],
  ["low noise", 0xf05fd0],
  ["model key point", 0xfff3a0],
  ["water", 0x4aa3f5],
  ["rail", 0x9d7bd8],
  ["road surface", 0x7f8ea3],
  ["overlap", 0xe8d58c],
  ["wire guard", 0xf7b2d9],
  ["wire conductor", 0xffe03d],
  ["transmission tower", 0xff9d2e],
  ["wire connector", 0x6fe3e1],
  ["bridge deck", 0x7d7ff5],
  ["high noise", 0xc04de0],
  ["overhead structure", 0x3fc1b0],
  ["ignored ground", 0x8f7350],
  ["snow", 0xffffff],
  ["temporal exclusion", 0xb5838d],
];

/** For the classes that a survey defines itself, unlike the common ones above. */
export const OWN_CLASSES = [0x4fd6d2, 0xb58cf2, 0xf2dc5d, 0xf28fc8, 0x7d7ff5, 0xf5a142];

/** @param {number} colour */
export const css = (colour) => `#${colour.toString(16).padStart(6, "0")}`;

/**
 * `count` colours that run evenly through these.
 *
 * @param {number[]} stops
 *
 * @param {number} count
 */
export function blended(stops, count) {
  return Uint32Array.from({ length: count }, (_, step) => {
    const place = (step / (count - 1)) * (stops.length - 1);
    const [low, high, weight] = [stops[Math.floor(place)], stops[Math.ceil(place)], place % 1];
    const channel = (/** @type {number} */ shift) =>
      Math.round(((low >> shift) & 255) * (1 - weight) + ((high >> shift) & 255) * weight) << shift;
    return channel(16) | channel(8) | channel(0);
  });
}
