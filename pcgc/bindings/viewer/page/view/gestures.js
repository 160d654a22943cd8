/** Orbit, pan, zoom and pick, by mouse, touch and keys. */

/** @import { Camera } from "./camera.js" */
/**
 * @typedef {object} Subject
 * @property {Camera} camera
 * @property {(x: number, y: number) => void} focus on what lies under a pixel, so that a pan or a zoom holds on to it
 * @property {(x: number, y: number) => void} select
 * @property {(x: number, y: number) => void} centre
 * @property {() => void} moved
 */

const CLICK_PIXELS = 5; // a pointer that moves farther is dragging
const WHEEL_PAUSE = 250; // ms, after which a turn of the wheel is a new gesture
const WHEEL_PIXELS = [1, 30, 400]; // for each `deltaMode`
const KEY_PIXELS = 24;
/** @type {Record<string, number[] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** @type {Record<string, number | undefined>} */
const KEY_ZOOMS = { "+": 0.8, "=": 0.8, "-": 1.25 };

/** @param {HTMLElement} surface @param {Subject} subject */
export function listenForGestures(surface, subject) {
  listenToPointers(surface, subject);
  listenToWheel(surface, subject);
  listenToKeys(surface, subject);
  surface.addEventListener("dblclick", (event) => subject.centre(event.offsetX, event.offsetY));
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
}

/** @param {HTMLElement} surface @param {Subject} subject */
function listenToPointers(surface, subject) {
  /** @type {Map<number, {x: number, y: number}>} */
  const pointers = new Map();
  let travel = 0;
  let pans = false;

  const grip = () => {
    const [a, b = a] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.hypot(a.x - b.x, a.y - b.y) };
  };

  surface.addEventListener("pointerdown", (event) => {
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
    pans = pointers.size > 1 || event.button > 0 || event.shiftKey || event.ctrlKey || event.metaKey;
    travel = pans ? Infinity : 0;
    if (pans) subject.focus(grip().x, grip().y);
  });

  surface.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = grip();
    pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
    const { x, y, spread } = grip();
    travel += Math.hypot(x - before.x, y - before.y);
    if (travel < CLICK_PIXELS) return;
    subject.camera[pans ? "pan" : "orbit"](x - before.x, y - before.y);
    if (spread && before.spread) subject.camera.zoom(before.spread / spread, x, y);
    subject.moved();
  });

  surface.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travel < CLICK_PIXELS) subject.select(event.offsetX, event.offsetY);
  });
  surface.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
}

/** @param {HTMLElement} surface @param {Subject} subject */
function listenToWheel(surface, subject) {
  let turned = -Infinity;
  const turn = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    if (event.timeStamp - turned > WHEEL_PAUSE) subject.focus(event.offsetX, event.offsetY);
    turned = event.timeStamp;
    const rate = event.ctrlKey ? 0.01 : 0.002; // a trackpad's pinch comes as small turns with Ctrl
    subject.camera.zoom(Math.exp(event.deltaY * WHEEL_PIXELS[event.deltaMode] * rate), event.offsetX, event.offsetY);
    subject.moved();
  };
  surface.addEventListener("wheel", turn, { passive: false });
}

/** @param {HTMLElement} surface @param {Subject} subject */
function listenToKeys(surface, subject) {
  surface.addEventListener("keydown", (event) => {
    const { camera } = subject;
    const [arrow, factor] = [ARROWS[event.key], KEY_ZOOMS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey) return; // these are the browser's
    if (event.key === "Enter") subject.select(camera.width / 2, camera.height / 2);
    if (arrow) camera[event.shiftKey ? "pan" : "orbit"](arrow[0] * KEY_PIXELS, arrow[1] * KEY_PIXELS);
    if (factor) camera.zoom(factor, camera.width / 2, camera.height / 2);
    if (arrow || factor) {
      event.preventDefault();
      subject.moved();
    }
  });
}
