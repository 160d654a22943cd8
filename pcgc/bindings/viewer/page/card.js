/** The card with a chosen point's fields, and the ring around that point. */

import { element, part } from "./dom.js";
import { spelt } from "./fields.js";
import { pointAt } from "./vectors.js";

/** @import { Camera } from "./camera.js" */
/** @import { Fields } from "./fields.js" */
/** @import { Pick } from "./picking.js" */
/** @import { Vector } from "./vectors.js" */

const MARGIN = 30; // pixels

export class Card {
  /** @type {Vector | null} */
  #position = null;

  constructor() {
    part("close").addEventListener("click", () => this.hide());
    addEventListener("keydown", ({ key }) => key === "Escape" && this.hide());
  }

  /** @param {Pick} pick @param {Fields} fields @param {Camera} camera */
  show({ cell, row }, fields, camera) {
    const rows = [...fields.axes, ...fields.others].map((quantity) => {
      const stored = quantity.read(cell, row);
      // A position's last digits are noise from scaling.
      const value = fields.axes.includes(quantity) ? Number(Number(stored).toPrecision(15)) : stored;
      const meaning = quantity === fields.classes && fields.standardClasses[Number(value)]?.[0];
      const text = spelt(value, quantity.type) + (meaning ? ` ${meaning}` : "");
      return element("div", element("dt", quantity.name), element("dd", text));
    });
    part("values").replaceChildren(...rows);
    part("card").hidden = false;
    this.#position = pointAt(cell.positions, row);
    const [x, y] = camera.project(this.#position);
    // Out of the point's way.
    part("card").classList.toggle("left", x > camera.width - part("card").offsetWidth - MARGIN);
    part("card").classList.toggle("low", y < camera.height / 2);
    this.follow(camera);
  }

  hide() {
    this.#position = null;
    part("card").hidden = part("ring").hidden = true;
  }

  /**
   * Keep the ring on its point.
   *
   * @param {Camera} camera
   */
  follow(camera) {
    if (!this.#position) return;
    const [ring, [x, y, depth]] = [part("ring"), camera.project(this.#position)];
    ring.hidden = depth <= 0;
    ring.style.translate = `${x}px ${y}px`;
  }
}
