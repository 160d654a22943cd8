/** Colours, as 0xRRGGBB. They are light enough to show on the dark page, and to leave room for shading. */

export const NO_VALUE = 0x8a8f98;

export const HEIGHT_RAMP = [0x3d5bd9, 0x2b9fd6, 0x2fc7a4, 0x8edc5a, 0xf4dd52, 0xf9a03f, 0xf2634c];
export const FIELD_RAMP = [0x4b3ba8, 0x9440b4, 0xd6548e, 0xf7815f, 0xfdbb4a, 0xfcf5a8];
export const CATEGORIES = [
  0x5aa2f0, 0xf5a142, 0x5fcf7a, 0xef6461, 0xb58cf2, 0x4fd6d2, 0xf2dc5d, 0xf28fc8, 0xb98a63, 0xa7d957, 0x7d7ff5,
  0xd9dde3,
];

/** For the classes that a survey defines itself. They differ from those of the common standard classes. */
export const USER_CLASSES = [0x4fd6d2, 0xb58cf2, 0xf2dc5d, 0xf28fc8, 0x7d7ff5, 0xf5a142];

/** @param {number} colour */
export const css = (colour) => `#${colour.toString(16).padStart(6, "0")}`;

/** `count` colours that run evenly through these. @param {number[]} stops @param {number} count */
export function blended(stops, count) {
  return Uint32Array.from({ length: count }, (_, step) => {
    const place = (step / (count - 1)) * (stops.length - 1);
    const [low, high, weight] = [stops[Math.floor(place)], stops[Math.ceil(place)], place % 1];
    const channel = (/** @type {number} */ shift) =>
      Math.round(((low >> shift) & 255) * (1 - weight) + ((high >> shift) & 255) * weight) << shift;
    return channel(16) | channel(8) | channel(0);
  });
}
