/** Vectors of three float64 numbers, and other small arithmetic. */

/** @typedef {readonly number[]} Vector */

/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(a: Vector, factor: number) => Vector} */
export const times = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];

/** a + factor × b. @type {(a: Vector, b: Vector, factor?: number) => Vector} */
export const plus = (a, b, factor = 1) => [a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]];

/** @type {(a: Vector, b: Vector) => Vector} */
export const minus = (a, b) => plus(a, b, -1);

/** @type {(a: Vector) => number} */
export const length = (a) => Math.sqrt(dot(a, a));

/** @type {(positions: Float64Array, row: number) => Vector} */
export const pointAt = (positions, row) => [positions[3 * row], positions[3 * row + 1], positions[3 * row + 2]];

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @type {<T>(items: T[], valueOf?: (item: T) => number) => number} */
export const sum = (items, valueOf = Number) => items.reduce((total, item) => total + valueOf(item), 0);
