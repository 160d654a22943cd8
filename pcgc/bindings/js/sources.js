// Bytes, Blobs and URLs, each as a size and a way to read a range.
import { PcgcError } from "./errors.js";

/** @import * as Api from "./index.js" */
/** @typedef {(offset: number, size: number, signal?: AbortSignal) => Promise<Uint8Array>} Read */
/** @typedef {{ size: number, head: Uint8Array, read: Read }} Reader `head` is its first bytes. */

const HEAD_BYTES = 1 << 16; // which hold nearly any header

/** @param {Api.Source} source @param {AbortSignal} [signal] @returns {Promise<Reader>} */
export async function readerOf(source, signal) {
  if (ArrayBuffer.isView(source)) return inMemory(new Uint8Array(source.buffer, source.byteOffset, source.byteLength));
  if (source instanceof ArrayBuffer) return inMemory(new Uint8Array(source));
  if (source instanceof Blob) return reading(() => ofBlob(source), signal);
  if (!(source instanceof URL || typeof source === "string")) {
    throw new PcgcError("argument", "a stream must be bytes, a Blob or a URL");
  }
  if (isPath(source)) throw new PcgcError("argument", `${source} cannot be fetched; give a file as bytes or a Blob`);
  return reading(() => ofUrl(source, signal), signal);
}

/** In a page a relative name is a URL, and in node it is not. @param {URL | string} source */
function isPath(source) {
  try {
    return new URL(source, globalThis.location?.href).protocol === "file:";
  } catch {
    return true;
  }
}

/** @param {Reader} reader @param {number} offset @param {number} size @param {AbortSignal} [signal] */
export function readRange(reader, offset, size, signal) {
  return reading(async () => {
    const isHeld = offset + size <= reader.head.length;
    const bytes = isHeld ? reader.head.subarray(offset, offset + size) : await reader.read(offset, size, signal);
    if (bytes.length !== size) throw new Error(`it gave ${bytes.length} bytes where ${size} were asked for`);
    return bytes;
  }, signal);
}

/** @template T @param {() => Promise<T>} work @param {AbortSignal} [signal] */
async function reading(work, signal) {
  try {
    signal?.throwIfAborted();
    return await work();
  } catch (cause) {
    signal?.throwIfAborted();
    throw new PcgcError("read", `the stream cannot be read: ${/** @type {Error} */ (cause).message}`, { cause });
  }
}

/** @param {Uint8Array} bytes @returns {Reader} */
function inMemory(bytes) {
  return { size: bytes.length, head: bytes, read: async (offset, size) => bytes.subarray(offset, offset + size) };
}

/** @param {Blob} blob @returns {Promise<Reader>} */
async function ofBlob(blob) {
  /** @type {Read} */
  const read = async (offset, size) => new Uint8Array(await blob.slice(offset, offset + size).arrayBuffer());
  return { size: blob.size, head: await read(0, HEAD_BYTES), read };
}

/** @param {URL | string} url @param {AbortSignal} [signal] @returns {Promise<Reader>} */
async function ofUrl(url, signal) {
  const first = await request(url, { headers: { Range: `bytes=0-${HEAD_BYTES - 1}` }, signal });
  const head = new Uint8Array(first.status === 416 ? new ArrayBuffer(0) : await first.arrayBuffer());
  if (first.status !== 206) return inMemory(head); // the server ignores ranges, or the file is empty

  // Another origin hides Content-Range unless it is set up to show it.
  const total = first.headers.get("Content-Range")?.match(/\/(\d+)$/)?.[1];
  const stated = total ?? (await request(url, { method: "HEAD", signal })).headers.get("Content-Length");
  if (!stated) throw new Error("the server does not state its size");
  /** @type {Read} */
  const read = async (offset, size, signal) => {
    const response = await request(url, { headers: { Range: `bytes=${offset}-${offset + size - 1}` }, signal });
    const bytes = new Uint8Array(await response.arrayBuffer());
    return response.status === 200 ? bytes.subarray(offset, offset + size) : bytes;
  };
  return { size: Number(stated), head, read };
}

/** @param {URL | string} url @param {RequestInit} options */
async function request(url, options) {
  const response = await fetch(url, options);
  if (response.ok || response.status === 416) return response;
  throw new Error(`the server answered ${response.status} ${response.statusText}`.trim());
}
