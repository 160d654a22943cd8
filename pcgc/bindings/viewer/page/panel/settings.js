/** The panel's controls. The page's address holds those that were changed, so that a link shows the same. */

import { byIdAs, element } from "./dom.js";

/** @import { Choice } from "../drawing/colouring.js" */
/** @import { Up } from "../view/camera.js" */

const PHONE_BUDGET = "2000000";

export class Settings {
  #colour = byIdAs("colour", HTMLSelectElement);
  #up = byIdAs("up", HTMLSelectElement);
  #budget = byIdAs("budget", HTMLSelectElement);
  #size = byIdAs("size", HTMLInputElement);
  #shading = byIdAs("shading", HTMLInputElement);
  #given = new URLSearchParams(location.hash.slice(1));

  /** @param {(id: string) => void} changed */
  constructor(changed) {
    if (matchMedia("(pointer: coarse)").matches) this.#budget.value = PHONE_BUDGET;
    for (const control of [this.#colour, this.#up, this.#budget, this.#size, this.#shading]) {
      this.#set(control, control.value);
      control.addEventListener("input", () => changed(control.id));
      control.addEventListener("change", () => {
        this.#given.set(control.id, control.value);
        history.replaceState(null, "", `#${this.#given}`);
      });
    }
  }

  get values() {
    return {
      colour: this.#colour.value,
      up: /** @type {Up} */ (this.#up.value),
      budget: Number(this.#budget.value),
      size: 2 ** this.#size.valueAsNumber,
      shading: this.#shading.valueAsNumber,
    };
  }

  /** @param {Map<string, Choice>} choices */
  offer(choices) {
    const fields = Object.assign(element("optgroup"), { label: "Fields" });
    this.#colour.replaceChildren();
    for (const [key, { label }] of choices)
      (key.startsWith("field:") ? fields : this.#colour).append(new Option(label, key));
    this.#colour.append(fields);
  }

  /** For what the user has not chosen. @param {string} colour @param {Up} up */
  suggest(colour, up) {
    this.#set(this.#colour, colour);
    this.#set(this.#up, up);
  }

  /** Drop the choices that suit only one cloud. */
  forgetCloud() {
    for (const { id } of [this.#colour, this.#up]) this.#given.delete(id);
    history.replaceState(null, "", `#${this.#given}`);
  }

  /** @param {HTMLInputElement | HTMLSelectElement} control @param {string} usual */
  #set(control, usual) {
    control.value = this.#given.get(control.id) ?? usual;
    if (!control.value) control.value = usual; // a list has no such option
  }
}
