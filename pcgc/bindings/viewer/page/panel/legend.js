/** What the colours mean. */

import { byValue } from "../drawing/colouring.js";
import { css } from "../drawing/palettes.js";
import { clamp } from "../maths.js";
import { byId, element } from "./dom.js";

/** @import { Categories, Colouring, Ramp } from "../drawing/colouring.js" */

export class Legend {
  /** @type {Colouring | undefined} */
  #colouring;
  #count = 0; // of its categories, which grow as cells are painted

  /** @param {Colouring} colouring */
  show(colouring) {
    const { ramp, categories } = colouring;
    const count = categories?.size ?? 0;
    if (colouring === this.#colouring && count === this.#count) return;
    [this.#colouring, this.#count] = [colouring, count];
    byId("legend").replaceChildren(...(ramp ? rampOf(ramp) : categories ? [listOf(categories)] : []));
  }
}

/** @param {Ramp} ramp */
function rampOf({ stops, low, high }) {
  const decimals = clamp(2 - Math.floor(Math.log10(high - low || 1)), 0, 20);
  const label = (/** @type {number} */ value) =>
    Math.abs(value) < 1e21 ? value.toLocaleString("en", { maximumFractionDigits: decimals }) : value.toExponential(2);
  const labels = [low, (low + high) / 2, high].map((value) => label(value).replace(/^-0$/, "0"));
  if (low === high) labels.splice(1);
  else if (labels[2].length > 9) labels.splice(1, 1); // three would not fit
  const [bar, ticks] = [element("div"), element("p", ...labels.map((text) => element("span", text)))];
  bar.style.background = `linear-gradient(to right, ${stops.map(css).join()})`;
  return [bar, ticks];
}

/** @param {Categories} categories */
function listOf(categories) {
  const items = [...categories]
    .sort(([a], [b]) => byValue(a, b))
    .map(([, { label, colour }]) => {
      const swatch = element("i");
      swatch.style.background = css(colour);
      return element("li", swatch, label);
    });
  return element("ul", ...items);
}
