/** Cut a frame's points into compact groups, by a k-d tree. */

const NO_DATA = 3.4e38; // formats mark a missing coordinate with NaN or with their largest float
const SAMPLE = 64; // points, which choose a split

/** The rows that are points. @param {Float64Array} positions */
export function pointRows(positions) {
  const rows = new Uint32Array(positions.length / 3);
  let count = 0;
  for (let row = 0; row < rows.length; row++) {
    const size = Math.abs(positions[3 * row]) + Math.abs(positions[3 * row + 1]) + Math.abs(positions[3 * row + 2]);
    if (size < NO_DATA) rows[count++] = row;
  }
  return rows.subarray(0, count);
}

/**
 * Reorder `rows` into groups of at most `most`.
 * @param {Float64Array} positions @param {Uint32Array} rows @param {number} most @returns {Uint32Array[]}
 */
export function partition(positions, rows, most) {
  if (rows.length <= most) return rows.length ? [rows] : [];
  const { axis, median } = widestAxis(positions, rows);
  let below = 0;
  for (let place = 0; place < rows.length; place++) {
    const row = rows[place];
    rows[place] = rows[below];
    rows[below] = row;
    below += +(positions[3 * row + axis] < median); // a branch here would be guessed wrongly half the time
  }
  if (Math.min(below, rows.length - below) < rows.length / 16) below = rows.length >> 1; // most of them coincide
  return [rows.subarray(0, below), rows.subarray(below)].flatMap((half) => partition(positions, half, most));
}

/** @param {Float64Array} positions @param {Uint32Array} rows */
function widestAxis(positions, rows) {
  const sample = Array.from({ length: SAMPLE }, (_, place) => rows[Math.floor((place * rows.length) / SAMPLE)]);
  const axes = [0, 1, 2].map((axis) => {
    const values = Float64Array.from(sample, (row) => positions[3 * row + axis]).sort();
    return { axis, median: values[SAMPLE / 2], width: values[SAMPLE - 1] - values[0] };
  });
  return axes.reduce((a, b) => (b.width > a.width ? b : a));
}
