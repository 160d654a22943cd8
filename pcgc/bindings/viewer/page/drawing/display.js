/** Keeps the canvas up to date. A moving view gets the points that fit in a frame, and a resting one gets all. */

import { sum } from "../maths.js";
import { allot, screenAreas } from "../points/budget.js";
import { Pacer } from "./pacer.js";
import { Renderer } from "./renderer.js";

/** @import { Cell } from "../points/cells.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { Colouring } from "./colouring.js" */
/**
 * @typedef {object} Owner
 * @property {() => {cells: Cell[], camera: Camera, colouring: Colouring, size: number, shading: number}} scene
 * @property {() => void} shown is called after each picture
 * @property {() => void} rested is called when the view has stopped changing
 */

const REST = 200; // ms without a change

export class Display {
  #canvas;
  #owner;
  #renderer;
  #pacer;
  #isScheduled = false;
  /** @type {number | null} Null once the view has rested. */
  #changedAt = null;
  #isStale = false; // the canvas shows another view
  #isIncomplete = false; // it lacks points
  /** @type {Generator<number> | null} The picture that is under way. */
  #batches = null;

  /** @param {HTMLCanvasElement} canvas @param {Owner} owner */
  constructor(canvas, owner) {
    const gl = canvas.getContext("webgl2", { antialias: false, depth: false, powerPreference: "high-performance" });
    if (!gl) throw new Error("this browser has no WebGL 2, which the viewer needs; its settings may turn it on");
    this.#canvas = canvas;
    this.#owner = owner;
    this.#renderer = new Renderer(gl);
    this.#pacer = new Pacer(gl);
    // A phone takes the GPU from a page in the background.
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.#renderer = new Renderer(gl);
      this.#pacer = new Pacer(gl);
      this.redraw();
    });
  }

  /** At once, since the view or the style has changed. */
  redraw() {
    [this.#isStale, this.#changedAt] = [true, performance.now()];
    this.#schedule();
  }

  /** In good time, since there are other points. */
  refresh() {
    this.#isIncomplete = true;
    this.#schedule();
  }

  #schedule() {
    this.#canvas.ariaBusy = "true";
    if (!this.#isScheduled) requestAnimationFrame(() => this.#tick());
    this.#isScheduled = true;
  }

  #tick() {
    this.#isScheduled = false;
    if (this.#changedAt && !this.#isStale && performance.now() - this.#changedAt > REST) {
      this.#changedAt = null;
      this.#owner.rested();
    }
    if (this.#pacer.hasRoom()) {
      if (this.#isStale) this.#batches = this.#picture(this.#pacer.batch);
      else if (this.#isIncomplete && !this.#changedAt) this.#batches ??= this.#picture(Infinity);
      const batch = this.#batches?.next();
      if (batch) this.#pacer.sent(batch.value);
      if (batch?.done) this.#batches = null;
    }
    if (this.#changedAt || this.#isIncomplete || this.#batches || !this.#pacer.isIdle) this.#schedule();
    else this.#canvas.ariaBusy = "false";
  }

  /** Draw at most `budget` points. It pauses after each batch, and gives that batch's count. @param {number} budget */
  *#picture(budget) {
    const { cells, camera, colouring, size, shading } = this.#owner.scene();
    const areas = screenAreas(cells, camera);
    const visible = cells.map((cell, place) => (areas[place] ? cell.held : 0));
    [this.#isStale, this.#isIncomplete] = [false, sum(visible) > budget];
    const counts = this.#isIncomplete ? allot(areas, Array(cells.length).fill(0), visible, budget) : visible;
    this.#renderer.keep(cells);
    const draw = this.#renderer.begin(camera, colouring, size);
    let drawn = 0;
    for (const [place, count] of counts.entries()) {
      if (drawn > this.#pacer.batch) {
        yield drawn;
        drawn = 0;
      }
      if (count) draw(cells[place], count);
      drawn += count;
    }
    this.#renderer.finish(camera, shading * (colouring.shading ?? 1));
    this.#owner.shown();
    return drawn;
  }
}
