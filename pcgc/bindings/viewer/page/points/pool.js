/** The workers, which are started as they are needed. */

import { clamp } from "../maths.js";

/** @import { Cell } from "./cells.js" */
/** @import { Job } from "./worker.js" */

const MOST_WORKERS = 6;

export class Pool {
  #size = clamp(navigator.hardwareConcurrency - 1 || 0, 2, MOST_WORKERS);
  /** @type {Worker[]} */
  #idle = [];
  /** @type {Set<Worker>} */
  #busy = new Set();

  get hasRoom() {
    return this.#busy.size < this.#size;
  }

  /** @param {Job} job @returns {Promise<{cells?: Cell[], fault?: string}>} */
  run(job) {
    const worker = this.#idle.pop() ?? new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    this.#busy.add(worker);
    return new Promise((resolve) => {
      worker.onmessage = ({ data }) => {
        this.#busy.delete(worker);
        this.#idle.push(worker);
        resolve(data);
      };
      worker.onerror = () => {
        this.#busy.delete(worker);
        worker.terminate();
        resolve({ fault: "the decoder could not be started" });
      };
      worker.postMessage(job);
    });
  }

  close() {
    for (const worker of [...this.#idle, ...this.#busy]) worker.terminate();
  }
}
