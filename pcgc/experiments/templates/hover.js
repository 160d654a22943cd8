// Shows the values of the spot nearest to the pointer or a touch. The arrow keys step through a focused plot's spots.
const tooltip = /** @type {HTMLElement} */ (document.getElementById("tooltip"));
const REACH = 40; // pixels
/** @type {SVGElement | null} */
let shown = null;

/** @param {Element} plot */
function spotsOf(plot) {
  return /** @type {SVGElement[]} */ ([...plot.querySelectorAll(".spot")]);
}

/** @param {Element} spot */
function centre(spot) {
  const box = spot.getBoundingClientRect();
  return [box.left + box.width / 2, box.top + box.height / 2];
}

/** @param {SVGElement | null} spot */
function show(spot) {
  shown?.classList.remove("shown");
  shown = spot;
  tooltip.hidden = !spot;
  if (!spot) return;
  spot.classList.add("shown");
  tooltip.textContent = spot.dataset.values ?? "";
  tooltip.style.left = "0"; // so that its width does not depend on where it last stood
  const [x, y] = centre(spot);
  const rightmost = document.documentElement.clientWidth - tooltip.offsetWidth - 4;
  const above = y - tooltip.offsetHeight - 14;
  tooltip.style.left = `${scrollX + Math.max(4, Math.min(x - tooltip.offsetWidth / 2, rightmost))}px`;
  tooltip.style.top = `${scrollY + (above > 0 ? above : y + 14)}px`;
}

/** @param {PointerEvent} event */
function showNearest(event) {
  const plot = /** @type {Element} */ (event.target).closest(".plot");
  let nearest = null;
  let least = REACH;
  for (const spot of plot ? spotsOf(plot) : []) {
    const [x, y] = centre(spot);
    const distance = Math.hypot(x - event.clientX, y - event.clientY);
    if (distance < least) [nearest, least] = [spot, distance];
  }
  show(nearest);
}

document.body.addEventListener("pointermove", showNearest);
document.body.addEventListener("pointerdown", showNearest);
document.body.addEventListener("keydown", (event) => {
  if (event.key === "Escape") show(null);
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  const plot = /** @type {Element} */ (event.target);
  if (!step || !plot.matches(".plot")) return;
  const spots = spotsOf(plot);
  show(spots.at((spots.findIndex((spot) => spot === shown) + step) % spots.length) ?? null);
});
