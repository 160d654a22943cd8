/** What the page says: the file's name, how much of it is shown, and what went wrong. */

import { PcgcError } from "../../js/index.js";
import { byId, part } from "./dom.js";

/** @import { Cloud } from "./cloud.js" */

/** @param {string} name */
export function showName(name) {
  part("name").textContent = part("name").title = name;
  document.title = `${name} – pcgc`;
}

/**
 * Instead of a cloud.
 *
 * @param {string} heading
 *
 * @param {string} text
 */
export function showNotice(heading, text) {
  [part("heading").textContent, part("text").textContent] = [heading, text];
  part("warning").hidden = true;
  part("status").textContent = "";
  document.body.dataset.state = "notice";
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

/** @param {Cloud} cloud */
export function showProgress(cloud) {
  const { held, points, faults, frames, finished, isBusy } = cloud;
  const count = (/** @type {number} */ number) =>
    number.toLocaleString("en", points < 1e6 ? {} : { notation: "compact", maximumSignificantDigits: 3 });
  const shown = `${held < points ? `${count(held)} of ` : ""}${count(points)} point${points === 1 ? "" : "s"}`;
  part("status").textContent = isBusy ? `${shown} · ${finished < frames ? "loading" : "refining"}` : shown;
  byId("progress", HTMLProgressElement).value = finished / frames;
  part("warning").hidden = !faults.length;
  part("warning").textContent = faults.length
    ? `${sentence(faults[0])} ${faults.length} of its ${frames} chunks could not be read, so points are missing.`
    : "";
  document.body.dataset.state = isBusy ? "loading" : "ready";
}

/** @param {string} message */
function sentence(message) {
  return `${message.charAt(0).toUpperCase()}${message.slice(1).replace(/\.$/, "")}.`;
}
