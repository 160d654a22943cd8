// Run by node beside the streams of test_interfaces.py. What is long has more than 64 KiB.
// The arguments are the golden scans.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { open } from "pcgc";

/** @import { IncomingMessage, ServerResponse } from "node:http" */
/** @import { TestContext } from "node:test" */
/** @import { Box, ReadOptions, Source } from "pcgc" */

const [tile, long, longHeader] = ["tile", "long", "long-header"].map((name) => readFileSync(`${name}.pcgc`));
const HEAD_RANGE = "bytes=0-65535";
/** @type {Box} */
const EVERYWHERE = [-Infinity, -Infinity, -Infinity, Infinity, Infinity, Infinity];

/** @param {Source} source @param {ReadOptions} [options] */
async function chunksOf(source, options) {
  const chunks = [];
  for await (const chunk of (await open(source)).chunks(options)) chunks.push(chunk);
  return chunks;
}

/** @param {TestContext} context @param {(request: IncomingMessage, response: ServerResponse) => void} answer */
async function serve(context, answer) {
  /** @type {(string | undefined)[]} */
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.headers.range ?? request.method);
    answer(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => {
    server.close();
    server.closeAllConnections();
  });
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}/`, asked };
}

/** @param {Uint8Array} bytes @returns {Parameters<typeof serve>[1]} */
function byRanges(bytes, showsRange = true) {
  return ({ headers }, response) => {
    if (!headers.range) return response.writeHead(200, { "Content-Length": bytes.length }).end();
    const [first, last] = headers.range.slice("bytes=".length).split("-").map(Number);
    const piece = bytes.subarray(first, last + 1);
    if (showsRange) response.setHeader("Content-Range", `bytes ${first}-${first + piece.length - 1}/${bytes.length}`);
    response.writeHead(piece.length ? 206 : 416).end(piece);
  };
}

test("each kind of source gives the same chunks", async (context) => {
  const expected = await chunksOf(long);
  const [ranged, hidden, whole] = [
    await serve(context, byRanges(long)),
    await serve(context, byRanges(long, false)),
    await serve(context, (_, response) => response.end(long)),
  ];
  const [copy, within] = [Uint8Array.from(long), Uint8Array.from([0, ...long]).subarray(1)];
  for (const source of [copy.buffer, within, new Blob([copy]), new URL(ranged.url), hidden.url, whole.url]) {
    assert.deepEqual(await chunksOf(source), expected);
  }
  assert.deepEqual(whole.asked, [HEAD_RANGE]);
});

test("a URL is asked only for the header and the frames that are needed", async (context) => {
  const { url, asked } = await serve(context, byRanges(long));
  const stream = await open(url);
  const { value } = await stream.chunks({ region: [1e30, 0, 0, Infinity, 0, 0] }).next();
  assert.deepEqual([value, asked], [undefined, [HEAD_RANGE]]);
  const last = stream.frames.length - 1;
  await stream.chunk(last);
  assert.deepEqual(asked, [HEAD_RANGE, `bytes=${long.length - stream.frames[last].size}-${long.length - 1}`]);
});

test("a header may be longer than the first range", async (context) => {
  const { url, asked } = await serve(context, byRanges(longHeader));
  assert.deepEqual(await chunksOf(url), await chunksOf(longHeader));
  assert.equal(asked.length, 3);
});

test("any name is a field like the others", async () => {
  const [{ fields }] = await chunksOf(longHeader);
  assert.deepEqual([fields["__proto__"][0], fields["höhe"][0], fields.toString], [1, 2, undefined]);
});

test("a server's faults are named", async (context) => {
  const missing = await serve(context, (_, response) => response.writeHead(404).end());
  await assert.rejects(open(missing.url), { code: "read", message: /answered 404/ });
  await assert.rejects(open((await serve(context, byRanges(new Uint8Array()))).url), { code: "not-a-stream" });
  let bytes = long;
  const stream = await open((await serve(context, (...exchange) => byRanges(bytes)(...exchange))).url);
  bytes = long.subarray(0, -1);
  await assert.rejects(stream.chunk(stream.frames.length - 1), { code: "read", message: /bytes where/ });
});

test("a path is no URL, and the error says what to give", async () => {
  for (const path of ["tile.pcgc", new URL("tile.pcgc", import.meta.url)]) {
    await assert.rejects(open(path), { code: "argument", message: /bytes or a Blob/ });
  }
});

test("a region gives the points in a closed box, with the chosen fields", async () => {
  const [, { positions, fields }] = await chunksOf(tile);
  /** @type {Box} */
  const region = [positions[3 * 10], -Infinity, -Infinity, positions[3 * 19], Infinity, Infinity];
  const [chunk, ...others] = await chunksOf(tile, { region, fields: ["intensity"] });
  assert.deepEqual([chunk.index, chunk.count, others], [1, 10, []]);
  assert.deepEqual(chunk.positions, positions.slice(3 * 10, 3 * 20));
  assert.deepEqual({ ...chunk.fields }, { intensity: fields.intensity.slice(10, 20) });
});

test("in every golden scan, a field alone and a frame's own box give what the whole frame gives", async () => {
  assert.ok(process.argv.length > 2);
  for (const path of process.argv.slice(2)) {
    const stream = await open(readFileSync(path));
    const names = stream.fields.map(({ name }) => name);
    for (const [index, { bounds }] of stream.frames.entries()) {
      const whole = await stream.chunk(index, { fields: names });
      for (const name of names) {
        assert.deepEqual((await stream.chunk(index, { fields: [name] })).fields[name], whole.fields[name], path);
      }
      const points = await stream.chunk(index, { fields: [], region: EVERYWHERE });
      assert.ok(points.positions.every(Number.isFinite) && Boolean(bounds) === points.count > 0, path);
      for (const region of bounds && stream.bounds ? [bounds, stream.bounds] : []) {
        assert.deepEqual(await stream.chunk(index, { fields: [], region }), points, path);
      }
    }
  }
});

test("calls on several streams may overlap, and a failure of one leaves the others", async () => {
  const expected = [(await chunksOf(tile))[0], (await chunksOf(long))[0]];
  const streams = await Promise.all([open(tile), open(long)]);
  await assert.rejects(open(tile.subarray(0, -1)), { code: "damaged" });
  const chunks = await Promise.all([...streams, ...streams].map((stream) => stream.chunk(0)));
  assert.deepEqual(chunks, [...expected, ...expected]);
});

test("bad arguments are refused", async () => {
  const stream = /** @type {any} */ (await open(tile));
  await assert.rejects(stream.chunk(0, { fields: ["Intensity"] }), { code: "argument", message: /it has: X, Y, Z/ });
  for (const options of [{ fields: "intensity" }, { region: [0, 0, 1, 1] }, { region: [1, 0, 0, 0, 0, NaN] }]) {
    await assert.rejects(stream.chunks(options).next(), { code: "argument" });
  }
  for (const index of [-1, 3, 0.5, "length"]) await assert.rejects(stream.chunk(index), { code: "argument" });
  await assert.rejects(open(stream), { code: "argument" });
  assert.equal(await stream.preview(), null);
});

test("an abort throws its reason", async () => {
  const [control, reason] = [new AbortController(), new Error("enough")];
  const chunks = (await open(tile)).chunks({ signal: control.signal });
  await chunks.next();
  control.abort(reason);
  await assert.rejects(chunks.next(), reason);
  await assert.rejects(open(tile, { signal: control.signal }), reason);
});
