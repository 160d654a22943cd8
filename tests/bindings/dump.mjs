// As dump.c.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { open, PcgcError } from "pcgc";

/** @param {string} path @param {string} out */
async function dump(path, out) {
  const stream = await open(readFileSync(path));
  const fields = stream.fields.map(({ name }) => name);
  writeFileSync(out, stream.fields.map(({ name, type, count }) => `${name} ${type} ${count}\n`).join(""));
  const append = (/** @type {import("pcgc").Chunk | null} */ chunk) => {
    for (const values of chunk ? [...fields.map((name) => chunk.fields[name]), chunk.positions] : []) {
      appendFileSync(out, new Uint8Array(values.buffer));
    }
  };
  for await (const chunk of stream.chunks({ fields })) append(chunk);
  append(await stream.preview({ fields }));
}

const [folder, ...paths] = process.argv.slice(2);
for (const [number, path] of paths.entries()) {
  try {
    await dump(path, `${folder}/${number}`);
    console.log("ok ");
  } catch (error) {
    if (!(error instanceof PcgcError)) throw error;
    console.log(error.code, error.message);
  }
}
