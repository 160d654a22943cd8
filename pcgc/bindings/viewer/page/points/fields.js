/** What a stream's fields mean, and how to read them from a cell. */

import { LAS_CLASSES } from "./classes.js";
import { scaleOf, shownFields } from "./records.js";

/** @import { Field, Stream } from "../../../js/index.js" */
/** @import { Cell } from "./cells.js" */
/** @typedef {number | bigint | string} Value */
/**
 * One value of each point.
 * @typedef {object} Quantity
 * @property {string} name
 * @property {Field["type"]} type
 * @property {(cell: Cell, row: number) => Value} read
 */
/**
 * The names that files give to colours and classes, in lower case. They come from pcgc's Python, in view.json.
 * @typedef {{channels: string[][], packed: string[], classes: string[]}} Roles
 */
/** @typedef {{white: number, read: (cell: Cell, row: number) => number}} Channel */
/**
 * @typedef {object} Fields
 * @property {Quantity[]} axes x, y and z in the cloud's units
 * @property {Quantity[]} others
 * @property {Channel[]} channels red, green and blue, or none
 * @property {Quantity | undefined} classes the one of `others` that holds them
 * @property {[string, number][]} standardClasses their names and colours, where the format has such
 */

const MOST_PARTS = 64; // of a field with several values
const TEXT = new TextDecoder();

/** @param {Stream} stream @param {Roles} roles @returns {Fields} */
export function fieldsOf(stream, roles) {
  const fields = shownFields(stream);
  const packed = fields.findIndex(
    ({ name, type, count }) => roles.packed.includes(name.toLowerCase()) && type.endsWith("32") && count === 1,
  );
  const unpacked = packed < 0 ? [] : packedChannels(fields[packed], packed);
  const others = fields.flatMap((field, place) => (place === packed ? unpacked : quantitiesOf(field, place)));
  const named = (/** @type {string} */ name) =>
    others.find((each) => each.name.toLowerCase() === name && each.type !== "bytes");
  const triples = roles.channels.map((names) => names.flatMap((name) => named(name) ?? []));
  return {
    axes: axesOf(stream),
    others,
    channels: (triples.find((found) => found.length === 3) ?? unpacked).map((each) => channelOf(each, stream.white)),
    classes: roles.classes.map(named).find(Boolean),
    standardClasses: stream.las ? LAS_CLASSES : [],
  };
}

/** @param {Stream} stream @returns {Quantity[]} */
function axesOf(stream) {
  const scale = scaleOf(stream);
  return stream.axes.map((name, axis) => ({
    name: "xyz"[axis],
    type: stream.fields.some((field) => field.name === name && field.type === "float32") ? "float32" : "float64",
    read: (cell, row) => cell.positions[3 * row + axis] / scale[axis],
  }));
}

/** @param {Field} field @param {number} place @returns {Quantity[]} */
function quantitiesOf({ name, type, count }, place) {
  if (type === "bytes") {
    const read = (/** @type {Cell} */ cell, /** @type {number} */ row) =>
      TEXT.decode(cell.columns[place].subarray(row * count, (row + 1) * count)).replace(/\0+$/, "");
    return [{ name, type, read }];
  }
  return Array.from({ length: Math.min(count, MOST_PARTS) }, (_, part) => ({
    name: count > 1 ? `${name}[${part}]` : name,
    type,
    read: (cell, row) => cell.columns[place][row * count + part],
  }));
}

/** @param {Quantity} quantity @param {number | null} white @returns {Channel} */
function channelOf({ type, read }, white) {
  const usual = type.startsWith("float") ? 1 : type.endsWith("16") ? 65_535 : 255;
  return { white: type === "uint8" ? 255 : (white ?? usual), read: (cell, row) => Number(read(cell, row)) };
}

/**
 * PCL's four bytes, which may pose as a float: blue, green, red and alpha.
 * @param {Field} field @param {number} place @returns {Quantity[]}
 */
function packedChannels({ name }, place) {
  /** @type {Uint8Array} */
  let bytes = new Uint8Array();
  return ["red", "green", "blue"].map((channel, at) => ({
    name: `${name} ${channel}`,
    type: "uint8",
    read: (cell, row) => {
      const { buffer } = cell.columns[place];
      if (bytes.buffer !== buffer) bytes = new Uint8Array(buffer);
      return bytes[4 * row + 2 - at];
    },
  }));
}

/**
 * With the fewest digits that tell it from its neighbours in its type.
 * @param {Value} value @param {Field["type"]} type
 */
export function formatted(value, type) {
  if (type !== "float32" || typeof value !== "number") return String(value);
  const candidates = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return String(candidates.find((short) => Math.fround(short) === Math.fround(value)) ?? value);
}
