/** A camera that orbits a target. It works in float64, so the GPU only ever sees offsets from the eye. */

import { clamp, dot, length, minus, plus, times } from "../maths.js";

/** @import { Vector } from "../maths.js" */
/** @typedef {keyof typeof UPRIGHT} Up */

const X = [1, 0, 0];
const Y = [0, 1, 0];
const Z = [0, 0, 1];

/** East, north and up, for each axis that may point up. */
export const UPRIGHT = {
  z: [X, Y, Z],
  y: [X, times(Z, -1), Y],
  "-y": [X, Z, times(Y, -1)],
};

const HALF_ANGLE = 0.36; // radians from the middle of the view to its nearer edge
const NEAREST = 1e-6;
const FARTHEST = 1e4; // times the distance at which the cloud fills the view
const ROUNDING = 1e-12; // of a position, below which a distance is noise
const FILL = 0.92; // of the view, by a cloud that is fitted to it

export class Camera {
  /** @type {Up} */
  up = "z";
  /** @type {Vector} */
  target = [0, 0, 0];
  distance = 1;
  yaw = 0;
  pitch = 0;
  /** Of the view, in CSS pixels. */
  width = 1;
  height = 1;
  #fitted = 1;

  /** The pixels that one unit spans at a depth of one. */
  get focal() {
    return Math.min(this.width, this.height) / 2 / Math.tan(HALF_ANGLE);
  }

  /** To the right, upwards and forwards. */
  get axes() {
    const [east, north, up] = UPRIGHT[this.up];
    const [cosine, sine] = [Math.cos(this.yaw), Math.sin(this.yaw)];
    const [right, level] = [plus(times(east, cosine), north, sine), plus(times(north, cosine), east, -sine)];
    const [near, steep] = [Math.cos(this.pitch), Math.sin(this.pitch)];
    return [right, plus(times(up, near), level, steep), plus(times(level, near), up, -steep)];
  }

  get eye() {
    return plus(this.target, this.axes[2], -this.distance);
  }

  /** A function from a position to its place along the camera's axes, as the camera is now. */
  transform() {
    const { axes, eye } = this;
    return (/** @type {Vector} */ position) => {
      const offset = minus(position, eye);
      return axes.map((axis) => dot(axis, offset));
    };
  }

  /**
   * Whether a sphere reaches into the view.
   * @param {Vector} place along the camera's axes
   * @param {number} radius
   */
  sees([x, y, depth], radius) {
    const { focal } = this;
    const within = (/** @type {number} */ across, /** @type {number} */ half) =>
      Math.abs(across) * focal - depth * half <= radius * Math.hypot(focal, half);
    return within(x, this.width / 2) && within(y, this.height / 2);
  }

  /** @param {number} dx @param {number} dy the drag, in pixels */
  orbit(dx, dy) {
    const rate = 3.5 / Math.min(this.width, this.height);
    this.yaw -= dx * rate;
    this.pitch = clamp(this.pitch + dy * rate, -Math.PI / 2, Math.PI / 2);
  }

  /** What lies at the target's depth follows the pointer. @param {number} dx @param {number} dy */
  pan(dx, dy) {
    const [right, upwards] = this.axes;
    const unit = this.distance / this.focal;
    this.target = plus(plus(this.target, right, -dx * unit), upwards, dy * unit);
  }

  /**
   * Scale the distance. What lies under the pixel (x, y) stays there.
   * @param {number} factor @param {number} x @param {number} y
   */
  zoom(factor, x, y) {
    const [dx, dy] = [x - this.width / 2, y - this.height / 2];
    this.pan(-dx, -dy);
    this.distance = clamp(this.distance * factor, NEAREST * this.#fitted, FARTHEST * this.#fitted);
    this.pan(dx, dy);
  }

  /**
   * Slide the target along the line of sight to this position's depth. The picture stays as it is.
   * @param {Vector} position
   */
  focus(position) {
    const depth = this.transform()(position)[2];
    this.target = plus(this.eye, this.axes[2], depth);
    this.distance = depth;
  }

  /** Orbit about this position from now on. @param {Vector} position */
  centre(position) {
    this.distance = length(minus(position, this.eye));
    this.target = position;
  }

  /** The pixel at which a position appears, and its depth. @param {Vector} position */
  project(position) {
    const [x, y, depth] = this.transform()(position);
    return [this.width / 2 + (x * this.focal) / depth, this.height / 2 - (y * this.focal) / depth, depth];
  }

  /** Look at `target` from as near as shows all these points. @param {Vector} target @param {Vector[]} points */
  fit(target, points) {
    [this.target, this.distance] = [target, 0];
    const reach = (2 * this.focal) / FILL;
    const needed = points
      .map(this.transform())
      .map(([x, y, depth]) => reach * Math.max(Math.abs(x) / this.width, Math.abs(y) / this.height) - depth);
    const distance = Math.max(...needed);
    this.distance = this.#fitted = distance > ROUNDING * length(target) ? distance : 1; // one point has no size
  }
}
