// index.d.ts describes this module.
import { ARRAYS, Decoder, POSITIONS, PREVIEW } from "./decoder.js";
import { PcgcError } from "./errors.js";
import { readerOf, readRange } from "./sources.js";

/** @import * as Api from "./index.js" */

export { PcgcError };

/** @type {typeof Api.open} */
export async function open(source, { signal } = {}) {
  signal?.throwIfAborted();
  const [reader, decoder] = await Promise.all([readerOf(source, signal), Decoder.shared()]);
  let { head } = reader;
  for (let lacking; (lacking = decoder.open(reader.size, head)); ) {
    head = await readRange(reader, 0, lacking.offset + lacking.size, signal);
  }
  const { fieldCount, frameCount, axes, facts } = decoder.info();
  const fields = Array.from({ length: fieldCount }, (_, index) => decoder.field(index));
  const frames = Array.from({ length: frameCount }, (_, index) => decoder.frame(index));
  const preview = facts.previewCount ? decoder.frame(PREVIEW) : null;
  const places = new Map(fields.map(({ name }, place) => [name, place]));

  /** The places of the chosen fields. @param {Api.ReadOptions} options */
  function checked({ fields: names, region }) {
    const isBox = region?.length === 6 && [0, 1, 2].every((axis) => region[axis] <= region[axis + 3]);
    if (region && !isBox) throw new PcgcError("argument", "a region is the least x, y and z, and then the greatest");
    if (!names) return [...fields.keys()].filter((place) => !axes.includes(place));
    if (!Array.isArray(names)) throw new PcgcError("argument", "fields must be an array of names");
    return [...new Set(names)].map((name) => {
      const place = places.get(name);
      if (place !== undefined) return place;
      throw new PcgcError("argument", `the stream has no field ${name}; it has: ${[...places.keys()].join(", ")}`);
    });
  }

  /** @param {number} index @param {Api.ReadOptions} options */
  async function load(index, { signal }) {
    const { offset, size } = preview && index === PREVIEW ? preview : frames[index];
    return { offset, bytes: await readRange(reader, offset, size, signal) };
  }

  /** @param {number} index @param {Api.ReadOptions} options @returns {Promise<Api.Chunk>} */
  async function decode(index, options, chosen = checked(options), loading = load(index, options)) {
    const sizeOf = (/** @type {Api.Field} */ { type, count }) => ARRAYS[type].BYTES_PER_ELEMENT * count;
    const wanted = chosen.map((field) => ({ field, size: sizeOf(fields[field]) }));
    wanted.push({ field: POSITIONS, size: 3 * Float64Array.BYTES_PER_ELEMENT });
    const piece = await loading;
    options.signal?.throwIfAborted();
    // Another stream may have had the decoder meanwhile.
    if (decoder.open(reader.size, head)) throw new PcgcError("read", "the stream's bytes have changed");
    const { count, buffers } = decoder.decode(index, piece, wanted, options.region);
    const arrays = Object.create(null); // a field may be named `__proto__`
    chosen.forEach((field, at) => (arrays[fields[field].name] = new ARRAYS[fields[field].type](buffers[at])));
    return { index, count, positions: new Float64Array(buffers[chosen.length]), fields: arrays };
  }

  return {
    ...facts,
    fields,
    axes: [fields[axes[0]].name, fields[axes[1]].name, fields[axes[2]].name],
    frames: frames.map(({ count, bounds, size }) => ({ count, bounds, size })),

    async *chunks(options = {}) {
      const [chosen, { region }] = [checked(options), options];
      const indices = [...frames.keys()].filter((index) => !region || touches(frames[index].bounds, region));
      let next;
      for (const [place, index] of indices.entries()) {
        const loading = next ?? load(index, options);
        // The next frame arrives while this one is decoded. Its failure counts only if the caller goes on.
        next = place + 1 < indices.length ? load(indices[place + 1], options) : undefined;
        next?.catch(() => {});
        const chunk = await decode(index, options, chosen, loading);
        if (chunk.count) yield chunk;
      }
    },

    async chunk(index, options = {}) {
      if (Number.isInteger(index) && frames[index]) return decode(index, options);
      throw new PcgcError("argument", `the stream has no frame ${index}`);
    },

    async preview(options = {}) {
      return preview && decode(PREVIEW, options);
    },
  };
}

/** @param {Api.Box | null} box @param {Api.Box} region */
function touches(box, region) {
  return box && [0, 1, 2].every((axis) => box[axis] <= region[axis + 3] && region[axis] <= box[axis + 3]);
}
