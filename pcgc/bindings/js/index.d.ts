/** Decodes pcgc's scans, in node and in browsers. */

/** A stream's bytes, a Blob or File, or a URL that is read by ranges. A worker can be sent any but a URL object. */
export type Source = Uint8Array | ArrayBuffer | Blob | URL | string;

/** The least x, y and z, and then the greatest, in the cloud's units. */
export type Box = readonly [number, number, number, number, number, number];

/** The array in which each type of field comes. */
export interface Arrays {
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  /** Also a field that is stored as float16. */
  float32: Float32Array;
  float64: Float64Array;
  bool: Uint8Array;
  /** Text or padding. The field's `count` is its length. */
  bytes: Uint8Array;
}

export interface Field {
  /** The file's own text. One that begins with `#` is padding. */
  readonly name: string;
  readonly type: keyof Arrays;
  /** Of values in each record. */
  readonly count: number;
}

/** A part of the stream that is decoded without the others. */
export interface Frame {
  /** Of records. */
  readonly count: number;
  /** Around its points, with a little room. Null if it has none. */
  readonly bounds: Box | null;
  /** Of its bytes in the stream. */
  readonly size: number;
}

/** Decoded records. Each array has a buffer of its own, which a worker may transfer. */
export interface Chunk {
  /** Its place in `Stream.frames`, or -1 for the preview. */
  readonly index: number;
  /** Of records. */
  readonly count: number;
  /** x, y and z of each record, in the cloud's units. A record that is no point keeps its NaN, ±∞ or no-data mark. */
  readonly positions: Float64Array;
  /** By name, `Field.count` values for each record. The object has no prototype. */
  readonly fields: Record<string, Arrays[keyof Arrays]>;
}

export interface ReadOptions {
  /** Names from `Stream.fields`; by default all but the axes. Fewer decode faster. Positions always come. */
  fields?: readonly string[];
  /** Only the points within this closed box, whose ends may be infinite. */
  region?: Box;
  signal?: AbortSignal;
}

/** It holds nothing that must be closed, and calls may overlap. */
export interface Stream {
  /** Of records, those that are no points included. */
  readonly count: number;
  /** In the file's order, the axes included. */
  readonly fields: readonly Field[];
  /** The fields that hold x, y and z as the file stores them, which for LAS is in steps. */
  readonly axes: readonly [string, string, string];
  readonly frames: readonly Frame[];
  /** Around all points, perhaps with a little room. Null if there are none. */
  readonly bounds: Box | null;
  /** Whether it was made from a LAS or LAZ file. */
  readonly las: boolean;
  /** Of records in the preview. It is 0 if there is none, as in any scan of up to a million records. */
  readonly previewCount: number;
  /** The records in a row of an organised cloud, or 0. */
  readonly width: number;
  /** Whether the positions are the input's own, and not rounded. */
  readonly exact: boolean;
  /** If x and y are longitude and latitude: the degrees in their unit, and the metres in a unit of z. */
  readonly geographic: { readonly angleUnit: number; readonly heightUnit: number } | null;
  /** A full colour channel. Null means the usual: 1 for floats, 65,535 for 16 bits, and otherwise 255. */
  readonly white: number | null;

  /** The frames in order, but for those with no point in the region. */
  chunks(options?: ReadOptions): AsyncGenerator<Chunk, void, undefined>;
  /** One frame. Workers share a stream by each opening its source and taking some of the indices. */
  chunk(index: number, options?: ReadOptions): Promise<Chunk>;
  /** An even sample of the whole scan, or null if the stream has none. */
  preview(options?: ReadOptions): Promise<Chunk | null>;
}

/**
 * - `not-a-stream`: the bytes are something else.
 * - `damaged`: cut short, altered or malformed. If `chunk` throws it, the other frames may be sound.
 * - `unsupported`: a surface, lossy colours or another format, which the `pcgc` command decodes.
 * - `read`: the source gave no bytes.
 * - `memory`: there is too little.
 * - `argument`: no such field or frame, or a region that is no box.
 */
export type ErrorCode = "not-a-stream" | "damaged" | "unsupported" | "read" | "memory" | "argument";

/** Its message is one line for a user. An abort throws the signal's reason instead. */
export class PcgcError extends Error {
  constructor(code: ErrorCode, message: string, options?: ErrorOptions);
  readonly code: ErrorCode;
}

export interface OpenOptions {
  signal?: AbortSignal;
}

/** Reads and checks the header. Frames are read when they are asked for. */
export function open(source: Source, options?: OpenOptions): Promise<Stream>;
