/** The ways to colour a cloud. Each paints a cell, and says what its colours mean. */

import { clamp } from "../maths.js";
import { sampleOf } from "../points/cells.js";
import { UPRIGHT } from "../view/camera.js";
import { CATEGORIES, FIELD_RAMP, HEIGHT_RAMP, NO_VALUE, USER_CLASSES, blended } from "./palettes.js";

/** @import { Cell } from "../points/cells.js" */
/** @import { Channel, Fields, Quantity, Value } from "../points/fields.js" */
/** @import { Up } from "../view/camera.js" */
/** @typedef {{stops: number[], low: number, high: number}} Ramp */
/** @typedef {Map<Value, {label: string, colour: number}>} Categories It grows as cells are painted. */
/**
 * @typedef {object} Colouring
 * @property {(cell: Cell) => Uint32Array} paint
 * @property {Ramp} [ramp]
 * @property {Categories} [categories]
 * @property {number} [shading] the share of the usual that suits it
 */
/** @typedef {(cell: Cell, row: number) => number} Reader */
/** @typedef {{label: string, make: (cells: Cell[], up: Up) => Colouring}} Choice */

const SAMPLE = 20_000; // points, which give a field's range
const OUTLIERS = 0.01; // this share at each end lies outside the ramp
const STEPS = 256;
const MOST_CATEGORIES = 256; // any further values share one colour

/** By the keys that the page's address takes. @param {Fields} fields */
export function choicesFor(fields) {
  const { channels, classes, standardClasses } = fields;
  /** @type {Map<string, Choice>} */
  const choices = new Map();
  if (channels.length) choices.set("rgb", { label: "RGB", make: () => trueColours(channels) });
  choices.set("height", { label: "Height", make: byHeight });
  if (classes) choices.set("class", { label: "Class", make: (cells) => byCategory(classes, cells, standardClasses) });
  for (const quantity of [...fields.others, ...fields.axes].filter((each) => each !== classes)) {
    choices.set(`field:${quantity.name}`, { label: quantity.name, make: (cells) => byField(quantity, cells) });
  }
  return choices;
}

/** A file may have the fields of colours, and nothing in them. @param {Fields} fields @param {Cell[]} cells */
export function defaultChoice({ channels }, cells) {
  return channels.some(({ read }) => new Set(sampleOf(cells, SAMPLE, read)).size > 1) ? "rgb" : "height";
}

/** @param {Reader} colourOf */
function painter(colourOf) {
  return (/** @type {Cell} */ cell) => {
    const colours = new Uint32Array(cell.held);
    for (let row = 0; row < cell.held; row++) colours[row] = colourOf(cell, row);
    return colours;
  };
}

/** @param {Channel[]} channels @returns {Colouring} */
function trueColours([red, green, blue]) {
  /** @type {(channel: Channel, cell: Cell, row: number) => number} */
  const byte = ({ read, white }, cell, row) => clamp((255 * read(cell, row)) / white + 0.5, 0, 255);
  const paint = painter(
    (cell, row) => (byte(red, cell, row) << 16) | (byte(green, cell, row) << 8) | byte(blue, cell, row),
  );
  return { paint, shading: 0.2 }; // a photograph has its own light
}

/** @param {Cell[]} cells @param {Up} up */
function byHeight(cells, up) {
  const axis = UPRIGHT[up][2].findIndex(Boolean);
  const sign = UPRIGHT[up][2][axis];
  return byRamp((cell, row) => sign * cell.positions[3 * row + axis], cells, HEIGHT_RAMP);
}

/** Text is a category, and so are a few small whole numbers. @param {Quantity} quantity @param {Cell[]} cells */
function byField(quantity, cells) {
  const values = valuesOf(quantity, cells);
  const isFew = values.length <= CATEGORIES.length && values.every((value) => Number.isInteger(Number(value)));
  if (isFew || quantity.type === "bytes") return byCategory(quantity, cells, []);
  return byRamp((cell, row) => Number(quantity.read(cell, row)), cells, FIELD_RAMP);
}

/** The distinct ones of a sample. @param {Quantity} quantity @param {Cell[]} cells */
function valuesOf({ read }, cells) {
  return [...new Set(sampleOf(cells, SAMPLE, read))];
}

/** @param {Reader} read @param {Cell[]} cells @param {number[]} stops @returns {Colouring} */
function byRamp(read, cells, stops) {
  const values = Float64Array.from(sampleOf(cells, SAMPLE, read).filter(Number.isFinite)).sort();
  const within = (/** @type {number} */ outliers) => [values.at(outliers) ?? 0, values.at(-1 - outliers) ?? 0];
  const usual = within(Math.floor(OUTLIERS * values.length));
  const [low, high] = usual[0] < usual[1] ? usual : within(0);
  const [colours, rate] = [blended(stops, STEPS), STEPS / (high - low || 1)];
  const paint = painter((cell, row) => {
    const step = (read(cell, row) - low) * rate;
    return Number.isNaN(step) ? NO_VALUE : colours[clamp(step, 0, STEPS - 1) | 0];
  });
  return { paint, ramp: { stops, low, high } };
}

/**
 * @param {Quantity} quantity
 * @param {Cell[]} cells whose values get the first colours
 * @param {[string, number][]} standard names and colours, by value
 * @returns {Colouring}
 */
function byCategory(quantity, cells, standard) {
  /** @type {Categories} */
  const categories = new Map();
  const palette = standard.length ? USER_CLASSES : CATEGORIES;
  let taken = 0;
  const add = (/** @type {Value} */ value) => {
    if (categories.size >= MOST_CATEGORIES) return NO_VALUE;
    const [name, colour] = standard[Number(value)] ?? ["", palette[taken++ % palette.length]];
    categories.set(value, { label: `${value} ${name}`.trim(), colour });
    return colour;
  };
  valuesOf(quantity, cells).sort(byValue).forEach(add);
  const paint = painter((cell, row) => {
    const value = quantity.read(cell, row);
    return categories.get(value)?.colour ?? add(value);
  });
  return { paint, categories };
}

/** @type {(a: Value, b: Value) => number} */
export const byValue = (a, b) => Number(a > b) - Number(a < b);
