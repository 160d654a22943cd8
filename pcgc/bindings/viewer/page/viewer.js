/** Ties a stream's points to the camera, the canvas and the panel. */

import { open } from "../../js/index.js";
import { sum } from "./budget.js";
import { Camera } from "./camera.js";
import { Card } from "./card.js";
import { Cloud } from "./cloud.js";
import { choicesFor, usualChoice } from "./colouring.js";
import { Display } from "./display.js";
import { byId, part } from "./dom.js";
import { fieldsOf } from "./fields.js";
import { frame, likelyUp } from "./framing.js";
import { listenForGestures } from "./gestures.js";
import { showLegend } from "./legend.js";
import { showFault, showNotice, showProgress } from "./messages.js";
import { pick } from "./picking.js";
import { Settings } from "./settings.js";
import { pointAt } from "./vectors.js";

/** @import { Stream } from "../../js/index.js" */
/** @import { Choice, Colouring } from "./colouring.js" */
/** @import { Fields, Roles } from "./fields.js" */
/** @typedef {{stream: Stream, cloud: Cloud, fields: Fields, choices: Map<string, Choice>}} Opened */

const REST = 250; // ms without a move, after which the view gets the points that it lacks

export class Viewer {
  camera = new Camera();
  #card = new Card();
  #settings = new Settings((id) => this.#apply(id));
  #display;
  /** @type {Opened | null} */
  #opened = null;
  #opening = new AbortController();
  /** @type {Colouring} */
  #colouring = { paint: () => new Uint32Array() };
  #judged = 0; // the points from which the colours' range and the first view were chosen
  #legendSize = 0;
  #hasMoved = false;
  #resting = 0;

  constructor() {
    const canvas = byId("canvas", HTMLCanvasElement);
    const scene = () => ({
      ...this.#settings.values,
      cells: this.#cells,
      camera: this.camera,
      colouring: this.#colouring,
    });
    this.#display = new Display(canvas, scene, () => this.#shown());
    listenForGestures(canvas, this);
    part("reset").addEventListener("click", () => this.#frame(false));
    part("top").addEventListener("click", () => this.#frame(true));
    new ResizeObserver(([{ contentRect }]) => {
      [this.camera.width, this.camera.height] = [Math.max(contentRect.width, 1), Math.max(contentRect.height, 1)];
      if (this.#hasMoved) this.moved();
      else this.#frame(false);
    }).observe(canvas);
  }

  /** @param {Promise<Blob | string>} pending @param {Roles} roles */
  async open(pending, roles) {
    const { signal } = this.#close();
    document.body.dataset.state = "loading";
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
    clearTimeout(this.#resting);
    this.#resting = window.setTimeout(() => this.#refine(), REST);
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

  /** Returns what ends the next opening. */
  #close() {
    this.#opening.abort();
    this.#opened?.cloud.close();
    if (this.#opened) this.#settings.forgetCloud();
    [this.#opened, this.#judged, this.#hasMoved] = [null, 0, false];
    this.#card.hide();
    this.#display.redraw();
    return (this.#opening = new AbortController());
  }

  /** Until the cells stand for the whole cloud, as a preview's do, each doubling of them may change the view. */
  #arrived() {
    if (!this.#opened) return;
    const { cloud, fields, stream } = this.#opened;
    const { cells, faults, isBusy } = cloud;
    const known = sum(cells.map((cell) => cell.count));
    if (known > (isBusy ? 2 : 1) * this.#judged) {
      this.#hasMoved &&= this.#judged > 0; // moves over an empty view do not count
      this.#judged = known;
      if (!this.#hasMoved) this.#settings.suggest(usualChoice(fields, cells), stream.las ? "z" : likelyUp(cells));
      this.#apply(this.#hasMoved ? "colour" : "up");
    }
    this.#display.refresh();
    if (known || isBusy) return showProgress(cloud);
    this.#close();
    if (faults.length) showFault(faults[0]);
    else showNotice("There is nothing to show", "This cloud has no points.");
  }

  /** @param {string} id of a control */
  #apply(id) {
    const { colour, up } = this.#settings.values;
    const choice = this.#opened?.choices.get(colour);
    this.camera.up = up;
    if (choice && (id === "colour" || id === "up"))
      [this.#colouring, this.#legendSize] = [choice.make(this.#cells, up), -1];
    if (id === "up") this.#frame(false);
    if (id === "budget") this.#refine();
    this.#display.redraw();
  }

  /** @param {boolean} fromAbove */
  #frame(fromAbove) {
    frame(this.camera, this.#cells, fromAbove);
    this.moved();
    this.#hasMoved = fromAbove;
  }

  #refine() {
    if (!this.#opened) return;
    const { cloud } = this.#opened;
    const { held } = cloud;
    cloud.budget = this.#settings.values.budget;
    cloud.update();
    if (cloud.held !== held) this.#display.refresh();
    showProgress(cloud);
  }

  #shown() {
    if (!this.#opened) return;
    const size = this.#colouring.categories?.size ?? 0;
    if (size !== this.#legendSize) showLegend(this.#colouring);
    this.#legendSize = size;
    this.#card.follow(this.camera);
  }
}
