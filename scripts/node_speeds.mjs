// Usage: node node_speeds.mjs BINDINGS SURVEY.laz STREAM...
// Prints, as JSON, the count of points and the least CPU seconds in which laz-perf decodes the survey, and pcgc each
// stream. Both start from bytes in memory, and decode every field.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const REPEATS = 5; // the first ones also let V8 optimise

const [bindings, ...paths] = process.argv.slice(2);
const [survey, ...streams] = paths.map((path) => readFileSync(path));
const lazPerf = await createRequire(new URL("../.ci/js/", import.meta.url))("laz-perf").createLazPerf();
/** @type {import("pcgc")} */
const { open } = await import(pathToFileURL(`${bindings}/js/index.js`).href);

/** The least that it can be asked for: each record overwrites the last, and none leaves the module's memory. */
function decodeSurvey() {
  const [file, reader] = [lazPerf._malloc(survey.length), new lazPerf.LASZip()];
  lazPerf.HEAPU8.set(survey, file);
  reader.open(file, survey.length);
  const [count, record] = [reader.getCount(), lazPerf._malloc(reader.getPointLength())];
  for (let point = 0; point < count; point++) reader.getPoint(record);
  reader.delete();
  lazPerf._free(record);
  lazPerf._free(file);
  return count;
}

/** @param {Uint8Array} bytes */
async function decodeStream(bytes) {
  let count = 0;
  for await (const chunk of (await open(bytes)).chunks()) count += chunk.count;
  return count;
}

const works = [decodeSurvey, ...streams.map((bytes) => () => decodeStream(bytes))];
const [seconds, counts] = [works.map(() => Infinity), new Set()];
for (let repeat = 0; repeat < REPEATS; repeat++) {
  for (const [place, work] of works.entries()) {
    const started = process.cpuUsage();
    counts.add(await work());
    const { user, system } = process.cpuUsage(started);
    seconds[place] = Math.min(seconds[place], (user + system) / 1e6);
  }
}
if (counts.size > 1) throw new Error(`the decoders give different counts of points: ${[...counts]}`);
console.log(JSON.stringify({ points: [...counts][0], seconds }));
