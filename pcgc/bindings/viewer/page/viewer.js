/** Ties a stream's points to the camera, the canvas and the panel. */

import { open } from "../../js/index.js";
import { choicesFor, defaultChoice } from "./drawing/colouring.js";
import { Display } from "./drawing/display.js";
import { pointAt, sum } from "./maths.js";
import { Card } from "./panel/card.js";
import { byId, byIdAs } from "./panel/dom.js";
import { Legend } from "./panel/legend.js";
import { showFault, showLoading, showNotice, showProgress } from "./panel/messages.js";
import { Settings } from "./panel/settings.js";
import { Cloud } from "./points/cloud.js";
import { fieldsOf } from "./points/fields.js";
import { Camera } from "./view/camera.js";
import { fitView, likelyUp } from "./view/fitting.js";
import { listenForGestures } from "./view/gestures.js";
import { pick } from "./view/picking.js";

/** @import { Stream } from "../../js/index.js" */
/** @import { Choice, Colouring } from "./drawing/colouring.js" */
/** @import { Fields, Roles } from "./points/fields.js" */
/** @typedef {{stream: Stream, cloud: Cloud, fields: Fields, choices: Map<string, Choice>}} Opened */

/** @type {Colouring} */
const NO_COLOURING = { paint: () => new Uint32Array() };

export class Viewer {
  camera = new Camera();
  #card = new Card();
  #legend = new Legend();
  #settings = new Settings((id) => this.#apply(id));
  #display;
  /** @type {Opened | null} */
  #opened = null;
  #opening = new AbortController();
  #colouring = NO_COLOURING;
  #sampled = 0; // the points from which the colours' range and the first view were chosen
  #hasMoved = false;

  constructor() {
    const [canvas, { camera }] = [byIdAs("canvas", HTMLCanvasElement), this];
    this.#display = new Display(canvas, {
      scene: () => ({ ...this.#settings.values, cells: this.#cells, camera, colouring: this.#colouring }),
      shown: () => {
        this.#legend.show(this.#colouring);
        this.#card.follow(camera);
      },
      rested: () => this.#refine(),
    });
    listenForGestures(canvas, this);
    byId("reset").addEventListener("click", () => this.#fit(false));
    byId("top").addEventListener("click", () => this.#fit(true));
    new ResizeObserver(([{ contentRect }]) => {
      [camera.width, camera.height] = [Math.max(contentRect.width, 1), Math.max(contentRect.height, 1)];
      if (this.#hasMoved) this.moved();
      else this.#fit(false);
    }).observe(canvas);
  }

  /** @param {string} name @param {Blob | Promise<Blob | string>} pending @param {Roles} roles */
  async open(name, pending, roles) {
    this.#close();
    const { signal } = (this.#opening = new AbortController());
    showLoading(name);
    try {
      const source = await pending;
      const stream = await open(source, { signal });
      const cloud = new Cloud(source, stream, this.camera, () => this.#arrived());
      await cloud.loadPreview().catch(() => null); // the frames do not need it
      signal.throwIfAborted();
      const fields = fieldsOf(stream, roles);
      this.#opened = { stream, cloud, fields, choices: choicesFor(fields) };
      this.#settings.offer(this.#opened.choices);
      this.#refine();
      this.#arrived();
    } catch (error) {
      if (!signal.aborted) showFault(error);
    }
  }

  moved() {
    this.#hasMoved = true;
    this.#display.redraw();
  }

  /** @param {number} x @param {number} y */
  focus(x, y) {
    const found = this.#pick(x, y);
    if (found) this.camera.focus(pointAt(found.cell.positions, found.row));
  }

  /** @param {number} x @param {number} y */
  centre(x, y) {
    const found = this.#pick(x, y);
    if (found) this.camera.centre(pointAt(found.cell.positions, found.row));
    this.moved();
  }

  /** @param {number} x @param {number} y */
  select(x, y) {
    const found = this.#pick(x, y);
    if (found && this.#opened) this.#card.show(found, this.#opened.fields, this.camera);
    else this.#card.hide();
  }

  get #cells() {
    return this.#opened?.cloud.cells ?? [];
  }

  /** @param {number} x @param {number} y */
  #pick(x, y) {
    return pick(this.#cells, this.camera, this.#settings.values.size, x, y);
  }

  #close() {
    this.#opening.abort();
    this.#opened?.cloud.close();
    if (this.#opened) this.#settings.forgetCloud();
    [this.#opened, this.#colouring, this.#sampled, this.#hasMoved] = [null, NO_COLOURING, 0, false];
    this.#card.hide();
    this.#display.redraw();
  }

  /** Until the cells stand for the whole cloud, as a preview's do, each doubling of them may change the view. */
  #arrived() {
    if (!this.#opened) return;
    const { cloud, fields, stream } = this.#opened;
    const { cells, progress } = cloud;
    const known = sum(cells, (cell) => cell.count);
    if (known > (progress.isBusy ? 2 : 1) * this.#sampled) {
      this.#hasMoved &&= this.#sampled > 0; // moves over an empty view do not count
      this.#sampled = known;
      if (!this.#hasMoved) this.#settings.suggest(defaultChoice(fields, cells), stream.las ? "z" : likelyUp(cells));
      this.#apply(this.#hasMoved ? "colour" : "up");
    }
    this.#display.refresh();
    if (known || progress.isBusy) return showProgress(progress);
    this.#close();
    if (progress.faults.length) showFault(progress.faults[0]);
    else showNotice("There is nothing to show", "This cloud has no points.");
  }

  /** @param {string} id of a control */
  #apply(id) {
    const { colour, up } = this.#settings.values;
    const choice = this.#opened?.choices.get(colour);
    this.camera.up = up;
    if (choice && (id === "colour" || id === "up")) this.#colouring = choice.make(this.#cells, up);
    if (id === "up") this.#fit(false);
    this.#display.redraw();
  }

  /** @param {boolean} fromAbove */
  #fit(fromAbove) {
    fitView(this.camera, this.#cells, fromAbove);
    this.#hasMoved = fromAbove;
    this.#display.redraw();
  }

  #refine() {
    if (!this.#opened) return;
    const { cloud } = this.#opened;
    cloud.budget = this.#settings.values.budget;
    if (cloud.update()) this.#display.refresh();
    showProgress(cloud.progress);
  }
}
