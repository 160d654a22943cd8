/** What the page says: the file's name, how much of it is shown, and what went wrong. */

import { PcgcError } from "../../../js/index.js";
import { byId, byIdAs } from "./dom.js";

/** @import { Cloud } from "../points/cloud.js" */

/** @param {string} name */
export function showLoading(name) {
  byId("name").textContent = byId("name").title = name;
  document.title = `${name} – pcgc`;
  showState("loading", "Loading…");
}

/** Instead of a cloud. @param {string} heading @param {string} text */
export function showNotice(heading, text) {
  [byId("heading").textContent, byId("text").textContent] = [heading, text];
  showState("notice", "");
}

/** @param {unknown} error */
export function showFault(error) {
  const needsCommand = error instanceof PcgcError && ["not-a-stream", "unsupported"].includes(error.code);
  const cause = sentence(error instanceof Error ? error.message : String(error));
  showNotice(
    "This cannot be shown",
    needsCommand ? `${cause} The command “pcgc view FILE” opens any stream or point cloud.` : cause,
  );
}

/** @param {Cloud["progress"]} progress */
export function showProgress({ held, points, faults, frames, finished, isBusy }) {
  const count = (/** @type {number} */ number) =>
    number.toLocaleString("en", points < 1e6 ? {} : { notation: "compact", maximumSignificantDigits: 3 });
  const shown = `${held < points ? `${count(held)} of ` : ""}${count(points)} point${points === 1 ? "" : "s"}`;
  const status = isBusy ? `${shown} · ${finished < frames ? "loading" : "refining"}` : shown;
  const loss = `${faults.length} of its ${frames} chunks could not be read, so points are missing.`;
  showState(isBusy ? "loading" : "ready", status, finished / frames, faults[0] && `${sentence(faults[0])} ${loss}`);
}

/** @param {"loading" | "ready" | "notice"} state @param {string} status */
function showState(state, status, finishedShare = 0, warning = "") {
  document.body.dataset.state = state;
  byId("status").textContent = status;
  byIdAs("progress", HTMLProgressElement).value = finishedShare || 0; // an empty stream has no frames
  // A screen reader reads an alert out each time that it is written.
  if (byId("warning").textContent !== warning) byId("warning").textContent = warning;
}

/** @param {string} message */
function sentence(message) {
  return `${message.charAt(0).toUpperCase()}${message.slice(1).replace(/\.$/, "")}.`;
}
