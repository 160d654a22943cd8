/** What the colours mean. */

import { byValue } from "./colouring.js";
import { element, part } from "./dom.js";
import { css } from "./palettes.js";

/** @import { Categories, Colouring, Ramp } from "./colouring.js" */

/** @param {Colouring} colouring */
export function showLegend({ ramp, categories }) {
  part("legend").replaceChildren(...(ramp ? scaleOf(ramp) : categories ? [listOf(categories)] : []));
}

/** @param {Ramp} ramp */
function scaleOf({ stops, low, high }) {
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(high - low || 1)), 0), 20);
  const label = (/** @type {number} */ value) =>
    Math.abs(value) < 1e21 ? value.toLocaleString("en", { maximumFractionDigits: decimals }) : value.toExponential(2);
  const labels = [low, (low + high) / 2, high].map(label);
  if (labels[2].length > 9) labels.splice(1, 1); // three would not fit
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
