/** Keeps the canvas up to date. A moving view gets the points that fit in a frame, and a resting one gets all. */

import { allot, screenAreas, sum } from "./budget.js";
import { Pacer } from "./pacer.js";
import { Renderer } from "./renderer.js";

/** @import { Camera } from "./camera.js" */
/** @import { Cell } from "./cells.js" */
/** @import { Colouring } from "./colouring.js" */
/** @typedef {{cells: Cell[], camera: Camera, colouring: Colouring, size: number, shading: number}} Scene */

const REST = 150; // ms without a move

export class Display {
  #canvas;
  #scene;
  #shown;
  #renderer;
  #pacer;
  #waits = false;
  #movedAt = 0;
  #isWrong = false; // the canvas shows another view
  #isIncomplete = false; // it lacks points
  /**
   * The picture that is under way.
   *
   * @type {Generator<number> | null}
   */
  #slices = null;

  /**
   * @param {HTMLCanvasElement} canvas
   *
   * @param {() => Scene} scene
   *
   * @param {() => void} shown is called after each picture
   */
  constructor(canvas, scene, shown) {
    const gl = canvas.getContext("webgl2", { antialias: false, depth: false, powerPreference: "high-performance" });
    if (!gl)
      throw new Error("this browser has no WebGL 2, which the viewer draws with; it may be turned off in its settings");
    this.#canvas = canvas;
    this.#scene = scene;
    this.#shown = shown;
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
    [this.#isWrong, this.#movedAt] = [true, performance.now()];
    this.#wake();
  }

  /** In good time, since there are other points. */
  refresh() {
    this.#isIncomplete = true;
    this.#wake();
  }

  #wake() {
    this.#canvas.ariaBusy = "true";
    if (!this.#waits) requestAnimationFrame(() => this.#tick());
    this.#waits = true;
  }

  #tick() {
    this.#waits = false;
    if (this.#pacer.hasRoom()) {
      if (this.#isWrong) this.#slices = this.#picture(this.#pacer.slice);
      else if (this.#isIncomplete && performance.now() - this.#movedAt > REST) this.#slices ??= this.#picture(Infinity);
      const slice = this.#slices?.next();
      if (slice) this.#pacer.sent(slice.value);
      if (slice?.done) this.#slices = null;
    }
    if (this.#isWrong || this.#isIncomplete || this.#slices || !this.#pacer.isIdle) this.#wake();
    else this.#canvas.ariaBusy = "false";
  }

  /**
   * Draw at most `budget` points. It pauses after each frame's work, and gives that frame's count.
   *
   * @param {number} budget
   */
  *#picture(budget) {
    const { cells, camera, colouring, size, shading } = this.#scene();
    const areas = screenAreas(cells, camera);
    const visible = cells.map((cell, place) => (areas[place] ? cell.held : 0));
    [this.#isWrong, this.#isIncomplete] = [false, sum(visible) > budget];
    const counts = this.#isIncomplete
      ? allot(
          areas,
          visible.map(() => 0),
          visible,
          budget,
        )
      : visible;
    this.#renderer.keep(cells);
    const draw = this.#renderer.begin(camera, colouring, size);
    let drawn = 0;
    for (const [place, count] of counts.entries()) {
      if (drawn > this.#pacer.slice) {
        yield drawn;
        drawn = 0;
      }
      if (count) draw(cells[place], count);
      drawn += count;
    }
    this.#renderer.finish(camera, shading * (colouring.shading ?? 1));
    this.#shown();
    return drawn;
  }
}
