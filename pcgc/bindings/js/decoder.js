// The C interface, in WebAssembly. pcgc.h defines the structs that are read here.
import { PcgcError } from "./errors.js";

/** @import * as Api from "./index.js" */
/** @typedef {{ offset: number, size: number }} Range */
/** @typedef {{ offset: number, bytes: Uint8Array }} Piece */

export const POSITIONS = -1;
export const PREVIEW = -1;
/** In the order of `pcgc_type`. */
export const ARRAYS = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
  bool: Uint8Array,
  bytes: Uint8Array,
};
/** @type {Api.ErrorCode[]} In the order of `pcgc_status`, from 1. */
const CODES = ["not-a-stream", "damaged", "unsupported", "read", "memory", "argument"];
const TYPES = /** @type {(keyof Api.Arrays)[]} */ (Object.keys(ARRAYS));
const [PAGE_BYTES, ALIGNMENT, STRUCT_BYTES, BUFFER_BYTES] = [1 << 16, 64, 256, 16];
const TEXT = new TextDecoder("utf-8", { ignoreBOM: true });

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiling;
/** @type {Promise<Decoder> | undefined} Streams that are opened at once wait for the same one. */
let creating;
/** @type {WeakRef<Decoder> | undefined} Its memory is freed with the last stream that holds it. */
let shared;

async function compile() {
  const url = new URL("pcgc.wasm", import.meta.url);
  if (url.protocol === "file:") {
    const files = "node:fs/promises"; // in a variable, which bundlers leave alone
    return WebAssembly.compile(await (await import(/* webpackIgnore: true */ /* @vite-ignore */ files)).readFile(url));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status} for ${url}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

/**
 * An instance of the module, which has one stream open at a time. All streams share it, since its memory grows to what
 * the largest frame needs and never shrinks, while a header is quickly read again.
 */
export class Decoder {
  /** @type {Record<string, (...parameters: (number | bigint)[]) => number>} */
  #c = {};
  #memory = /** @type {WebAssembly.Memory} */ ({});
  #heap = 0;
  #used = 0;
  /** @type {Uint8Array | null} The first bytes of the open stream. */
  #head = null;
  #stream = 0;
  #error = 0;
  #struct = 0;
  #output = { start: 0, size: 0 };
  /** @type {Piece | null} All that C may read during a call. */
  #piece = null;
  /** @type {Range | null} What it asked for beyond that. */
  #lacking = null;

  static async shared() {
    creating ??= Promise.resolve(shared?.deref() ?? Decoder.#create()).finally(() => (creating = undefined));
    const decoder = await creating;
    shared = new WeakRef(decoder);
    return decoder;
  }

  static async #create() {
    const decoder = new Decoder();
    const host = { read: decoder.#read.bind(decoder), allocate: decoder.#allocate.bind(decoder) };
    let exports;
    try {
      ({ exports } = await WebAssembly.instantiate(await (compiling ??= compile()), { host }));
    } catch (cause) {
      compiling = undefined;
      const code = cause instanceof RangeError ? "memory" : "unsupported";
      throw new PcgcError(code, `the decoder does not load: ${/** @type {Error} */ (cause).message}`, { cause });
    }
    decoder.#c = /** @type {Record<string, () => number>} */ (exports);
    decoder.#memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    decoder.#used = /** @type {WebAssembly.Global} */ (exports.__heap_base).value;
    [decoder.#error, decoder.#struct] = [decoder.#allocate(STRUCT_BYTES), decoder.#allocate(STRUCT_BYTES)];
    decoder.#heap = decoder.#used;
    return decoder;
  }

  /** Returns null, or the range that it needs instead of `head`. @param {number} size @param {Uint8Array} head */
  open(size, head) {
    if (head === this.#head) return null;
    [this.#head, this.#used, this.#output] = [null, this.#heap, { start: 0, size: 0 }];
    [this.#piece, this.#lacking] = [{ offset: 0, bytes: head }, null];
    const status = this.#c.web_open(this.#struct, BigInt(size), this.#error);
    this.#piece = null;
    if (this.#lacking) return /** @type {Range} */ (this.#lacking);
    this.#check(status);
    [this.#head, this.#stream] = [head, this.#pointer(this.#struct)];
    return null;
  }

  info() {
    this.#c.pcgc_get_info(this.#stream, this.#struct);
    const [count, fieldCount, frameCount, previewCount, x, y, z, width, white, exact, las, geographic] =
      this.#integers(6, 12);
    const [angleUnit, heightUnit] = this.#doubles(18, 2);
    return {
      fieldCount,
      frameCount,
      axes: [x, y, z],
      facts: {
        count,
        previewCount,
        width,
        bounds: this.#bounds(),
        exact: Boolean(exact),
        las: Boolean(las),
        white: white || null,
        geographic: geographic ? { angleUnit, heightUnit } : null,
      },
    };
  }

  /** @param {number} index @returns {Api.Field} */
  field(index) {
    this.#c.pcgc_get_field(this.#stream, BigInt(index), this.#struct);
    const [length, type, count] = this.#integers(1, 3);
    return { name: TEXT.decode(this.#bytes(this.#pointer(this.#struct), length)), type: TYPES[type], count };
  }

  /** @param {number} index */
  frame(index) {
    this.#c.pcgc_get_frame(this.#stream, BigInt(index), this.#struct);
    const [count, offset, size] = this.#integers(6, 3);
    return { count, offset, size, bounds: this.#bounds() };
  }

  /**
   * Returns the count of records, and each field's bytes.
   * @param {number} index
   * @param {Piece} piece The frame's bytes.
   * @param {{ field: number, size: number }[]} wanted With the bytes of one record's values.
   * @param {Api.Box} [region]
   */
  decode(index, piece, wanted, region) {
    let { count } = this.frame(index);
    const ends = [aligned(wanted.length * BUFFER_BYTES)];
    wanted.forEach(({ size }, place) => ends.push(aligned(ends[place] + size * count)));
    const list = this.#reserve(ends[wanted.length]);
    const view = new DataView(this.#memory.buffer, list);
    wanted.forEach(({ field, size }, place) => {
      view.setBigInt64(place * BUFFER_BYTES, BigInt(field), true);
      view.setUint32(place * BUFFER_BYTES + 8, list + ends[place], true);
      view.setUint32(place * BUFFER_BYTES + 12, size * count, true);
    });

    const [stream, frame, box, found] = [this.#stream, BigInt(index), this.#struct, this.#struct + 6 * 8];
    if (region) this.#doubles(0, 6).set(region);
    this.#piece = piece;
    const status = region
      ? this.#c.pcgc_decode_region(stream, frame, box, list, wanted.length, found, this.#error)
      : this.#c.pcgc_decode(stream, frame, list, wanted.length, this.#error);
    this.#piece = null;
    this.#check(status);
    if (region) [count] = this.#integers(6, 1);
    return { count, buffers: wanted.map(({ size }, at) => this.#bytes(list + ends[at], size * count).slice().buffer) };
  }

  /** @param {number} _context @param {bigint} from @param {number} target @param {number} length */
  #read(_context, from, target, length) {
    const [offset, size] = [Number(from), length >>> 0];
    const start = offset - (this.#piece?.offset ?? 0);
    if (!this.#piece || start < 0 || start + size > this.#piece.bytes.length) {
      this.#lacking = { offset, size };
      return 1;
    }
    this.#bytes(target >>> 0, size).set(this.#piece.bytes.subarray(start, start + size));
    return 0;
  }

  /** Returns 0 if there is no room. Only `open` frees, since buffers seldom grow. @param {number} size */
  #allocate(size) {
    const start = aligned(this.#used);
    const lacking = start + (size >>> 0) - this.#memory.buffer.byteLength;
    try {
      if (lacking > 0) this.#memory.grow(Math.ceil(lacking / PAGE_BYTES));
    } catch {
      return 0;
    }
    this.#used = start + (size >>> 0);
    return start;
  }

  /** @param {number} size */
  #reserve(size) {
    if (size > this.#output.size) {
      const room = Math.ceil(1.25 * size);
      const start = room < 2 ** 32 && this.#allocate(room);
      if (!start) throw new PcgcError("memory", "there is not enough memory to decode the stream");
      this.#output = { start, size: room };
    }
    return this.#output.start;
  }

  /** @param {number} status */
  #check(status) {
    if (!status) return;
    const message = this.#bytes(this.#error, STRUCT_BYTES);
    throw new PcgcError(CODES[status - 1], TEXT.decode(message.subarray(0, message.indexOf(0))));
  }

  // Views are made anew each time, since they are void once the memory has grown.

  /** @param {number} start @param {number} size */
  #bytes(start, size) {
    return new Uint8Array(this.#memory.buffer, start, size);
  }

  /** @param {number} start */
  #pointer(start) {
    return new Uint32Array(this.#memory.buffer, start, 1)[0];
  }

  /** Of the struct's members, each of 8 bytes. @param {number} first @param {number} count */
  #integers(first, count) {
    return Array.from(new BigInt64Array(this.#memory.buffer, this.#struct + 8 * first, count), Number);
  }

  /** @param {number} first @param {number} count */
  #doubles(first, count) {
    return new Float64Array(this.#memory.buffer, this.#struct + 8 * first, count);
  }

  /** @returns {Api.Box | null} */
  #bounds() {
    const [x0, y0, z0, x1, y1, z1] = this.#doubles(0, 6);
    return x0 <= x1 ? [x0, y0, z0, x1, y1, z1] : null;
  }
}

/** @param {number} size */
function aligned(size) {
  return Math.ceil(size / ALIGNMENT) * ALIGNMENT;
}
