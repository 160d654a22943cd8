/** Learns how many points the GPU draws in the time of a frame or two, and lets no work pile up on it. */

import { clamp } from "../maths.js";

const FRAME_TIME = 36; // ms
const FIRST_BATCH = 400_000;
const LEAST_BATCH = 40_000;
const QUEUE = 2; // frames in flight

export class Pacer {
  /** The points for one frame. */
  batch = FIRST_BATCH;
  #gl;
  /** @type {{fence: WebGLSync, points: number, sent: number}[]} */
  #queue = [];
  #finished = 0;

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.#gl = gl;
  }

  get isIdle() {
    return !this.#queue.length;
  }

  /** Call it once a frame. */
  hasRoom() {
    const gl = this.#gl;
    const now = performance.now();
    while (this.#queue.length && gl.getSyncParameter(this.#queue[0].fence, gl.SYNC_STATUS) !== gl.UNSIGNALED) {
      const [{ fence, points, sent }] = this.#queue.splice(0, 1);
      const time = Math.max(now - Math.max(sent, this.#finished), 1);
      gl.deleteSync(fence);
      this.#finished = now;
      // A small frame says little of a large one.
      if (points > this.batch / 2) this.batch = Math.max(this.batch * clamp(FRAME_TIME / time, 0.2, 1.3), LEAST_BATCH);
    }
    return this.#queue.length < QUEUE;
  }

  /** @param {number} points that were just drawn */
  sent(points) {
    const fence = this.#gl.fenceSync(this.#gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (fence) this.#queue.push({ fence, points, sent: performance.now() });
    this.#gl.flush();
  }
}
