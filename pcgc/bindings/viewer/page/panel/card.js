/** The card with a chosen point's fields, and the ring around that point. */

import { pointAt } from "../maths.js";
import { formatted } from "../points/fields.js";
import { byId, element } from "./dom.js";

/** @import { Vector } from "../maths.js" */
/** @import { Fields } from "../points/fields.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { Pick } from "../view/picking.js" */

const MARGIN = 30; // pixels

export class Card {
  /** @type {Vector | null} */
  #position = null;

  constructor() {
    byId("close").addEventListener("click", () => this.hide());
    addEventListener("keydown", ({ key }) => key === "Escape" && this.hide());
  }

  /** @param {Pick} pick @param {Fields} fields @param {Camera} camera */
  show({ cell, row }, fields, camera) {
    const rows = [...fields.axes, ...fields.others].map((quantity) => {
      const stored = quantity.read(cell, row);
      // A position's last digits are noise from scaling.
      const value = fields.axes.includes(quantity) ? Number(Number(stored).toPrecision(15)) : stored;
      const meaning = quantity === fields.classes && fields.standardClasses[Number(value)]?.[0];
      const text = formatted(value, quantity.type) + (meaning ? ` ${meaning}` : "");
      return element("div", element("dt", quantity.name), element("dd", text));
    });
    byId("values").replaceChildren(...rows);
    byId("card").hidden = false;
    this.#position = pointAt(cell.positions, row);
    const [x, y] = camera.project(this.#position);
    // Out of the point's way.
    byId("card").classList.toggle("left", x > camera.width - byId("card").offsetWidth - MARGIN);
    byId("card").classList.toggle("low", y < camera.height / 2);
    this.follow(camera);
  }

  hide() {
    this.#position = null;
    byId("card").hidden = byId("ring").hidden = true;
  }

  /** Keep the ring on its point. @param {Camera} camera */
  follow(camera) {
    if (!this.#position) return;
    const [ring, [x, y, depth]] = [byId("ring"), camera.project(this.#position)];
    ring.hidden = depth <= 0;
    ring.style.translate = `${x}px ${y}px`;
  }
}
