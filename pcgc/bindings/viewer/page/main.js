/** Opens the site's own stream, and any file that is dropped or chosen. */

import { byId, byIdAs } from "./panel/dom.js";
import { showFault, showNotice } from "./panel/messages.js";
import { Viewer } from "./viewer.js";

/** @import { Roles } from "./points/fields.js" */

/** @param {string} address @param {RequestInit} [options] */
async function fetched(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (response?.ok) return response;
  throw new Error(`the server ${response ? `answers ${response.status}` : "does not answer"} for ${address}`);
}

/**
 * Its URL if the server sends ranges. Otherwise its bytes, or each worker would fetch them all.
 * @param {string} address
 */
async function sourceAt(address) {
  const response = await fetched(address, { headers: { Range: "bytes=0-0" } });
  return response.status === 206 ? response.url : response.blob();
}

/** @param {(file: File) => void} take */
function listenForFiles(take) {
  const input = byIdAs("file", HTMLInputElement);
  const takeFirst = (/** @type {FileList | null | undefined} */ files) => files?.length && take(files[0]);
  for (const id of ["open", "choose"]) byId(id).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    takeFirst(input.files);
    input.value = ""; // so that the same file can be chosen again
  });
  addEventListener("dragover", (event) => {
    event.preventDefault();
    byId("drop").hidden = !event.dataTransfer?.types.includes("Files");
  });
  byId("drop").addEventListener("dragleave", () => (byId("drop").hidden = true));
  addEventListener("drop", (event) => {
    event.preventDefault();
    byId("drop").hidden = true;
    takeFirst(event.dataTransfer?.files);
  });
}

async function start() {
  document.body.dataset.state = "loading";
  byIdAs("more", HTMLDetailsElement).open = matchMedia("(min-width: 720px) and (min-height: 480px)").matches;
  const viewer = new Viewer();
  /** @type {{cloud: {name: string, stream: string} | null, roles: Roles}} */
  const { cloud, roles } = await (await fetched("view.json")).json();
  listenForFiles((file) => viewer.open(file.name, file, roles));
  byId("open").hidden = byId("choose").hidden = false;
  if (cloud) viewer.open(cloud.name, sourceAt(cloud.stream), roles);
  else showNotice("Drop a .pcgc file here", "It is decoded in this browser, and is sent nowhere.");
}

start().catch(showFault);
