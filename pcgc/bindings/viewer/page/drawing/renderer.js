/** Draws cells into a picture off the screen, and shades that onto the canvas. */

import { pointAt, times } from "../maths.js";
import { POINTS, SHADING, programOf } from "./shaders.js";

/** @import { Cell } from "../points/cells.js" */
/** @import { Camera } from "../view/camera.js" */
/** @import { Colouring } from "./colouring.js" */
/**
 * @typedef {object} Buffers
 * @property {WebGLVertexArrayObject} array
 * @property {WebGLBuffer} offsets
 * @property {WebGLBuffer} colours
 * @property {Colouring} [colouring] that painted them
 */

const DENSEST_SCREEN = 2; // device pixels to a CSS pixel; more cost much and show little
const OVERLAP = 2; // a point's diameter in spacings, so that a surface has few holes
const SMALLEST = 1.4;
const LARGEST = 8; // diameters in CSS pixels, at a point size of 1
const SHADE = 0.08; // for a step in depth as long as a pixel is wide

/**
 * Of a cell's points, in CSS pixels: at a depth of 1, the least and the greatest.
 * @param {Cell} cell
 * @param {number} count of the points that are drawn
 * @param {Camera} camera
 * @param {number} size
 */
export function diameters(cell, count, camera, size) {
  return [OVERLAP * Math.sqrt(cell.area / count) * camera.focal, SMALLEST, LARGEST].map((each) => each * size);
}

export class Renderer {
  #gl;
  #points;
  #shading;
  #picture;
  /** Of the colours and the depths. @type {WebGLTexture[]} */
  #textures = [];
  /** @type {Map<Cell, Buffers>} */
  #buffers = new Map();

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.#gl = gl;
    this.#points = programOf(gl, POINTS);
    this.#shading = programOf(gl, SHADING);
    this.#picture = gl.createFramebuffer();
  }

  /** Free all cells but these. @param {Cell[]} cells */
  keep(cells) {
    const kept = new Set(cells);
    for (const [cell, { array, offsets, colours }] of this.#buffers) {
      if (kept.has(cell)) continue;
      this.#gl.deleteVertexArray(array);
      this.#gl.deleteBuffer(offsets);
      this.#gl.deleteBuffer(colours);
      this.#buffers.delete(cell);
    }
  }

  /**
   * Start a picture, and return the function that adds the first points of a cell to it.
   * @param {Camera} camera @param {Colouring} colouring @param {number} size
   */
  begin(camera, colouring, size) {
    const gl = this.#gl;
    const { program, uniforms } = this.#points;
    const { distance, focal, width, height } = camera;
    const [view, ratio] = [camera.transform(), Math.min(devicePixelRatio, DENSEST_SCREEN)];
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#picture);
    this.#resize(Math.round(width * ratio), Math.round(height * ratio));
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    gl.useProgram(program);
    const rotation = camera.axes.flatMap((axis) => times(axis, 1 / distance));
    gl.uniformMatrix3fv(uniforms.rotation, false, rotation);
    gl.uniform2f(uniforms.lens, (2 * focal) / width, (2 * focal) / height);
    return (/** @type {Cell} */ cell, /** @type {number} */ count) => {
      const [diameter, least, most] = diameters(cell, count, camera, size * ratio);
      gl.bindVertexArray(this.#uploaded(cell, colouring).array);
      gl.uniform4fv(uniforms.cell, [...times(view(pointAt(cell.positions, 0)), 1 / distance), diameter / distance]);
      gl.uniform2f(uniforms.diameters, Math.max(least, 1), Math.max(most, 1));
      gl.drawArrays(gl.POINTS, 0, count);
    };
  }

  /**
   * Show the picture.
   * @param {Camera} camera
   * @param {number} shading from 0, for none
   */
  finish(camera, shading) {
    const gl = this.#gl;
    const { program, uniforms } = this.#shading;
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.bindVertexArray(null);
    gl.disable(gl.DEPTH_TEST);
    gl.useProgram(program);
    gl.uniform1i(uniforms.depths, 1);
    gl.uniform1i(uniforms.reach, Math.max(Math.round(gl.canvas.width / camera.width), 1));
    gl.uniform1f(uniforms.strength, shading * SHADE * camera.focal);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  /** @param {number} width @param {number} height */
  #resize(width, height) {
    const gl = this.#gl;
    if (this.#textures.length && gl.canvas.width === width && gl.canvas.height === height) return;
    Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    this.#textures.forEach((texture) => gl.deleteTexture(texture));
    const kinds = [
      [gl.RGBA8, gl.COLOR_ATTACHMENT0],
      [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT],
    ];
    this.#textures = kinds.map(([format, attachment], unit) => {
      const texture = gl.createTexture();
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, texture, 0);
      return texture;
    });
  }

  /** @param {Cell} cell @param {Colouring} colouring */
  #uploaded(cell, colouring) {
    const gl = this.#gl;
    let buffers = this.#buffers.get(cell);
    if (!buffers) {
      buffers = { array: gl.createVertexArray(), offsets: gl.createBuffer(), colours: gl.createBuffer() };
      this.#buffers.set(cell, buffers);
      this.#attach(buffers.array, 0, buffers.offsets, offsetsOf(cell));
    }
    if (buffers.colouring !== colouring) this.#attach(buffers.array, 1, buffers.colours, colouring.paint(cell));
    buffers.colouring = colouring;
    return buffers;
  }

  /**
   * @param {WebGLVertexArrayObject} array
   * @param {number} place
   * @param {WebGLBuffer} buffer
   * @param {Float32Array | Uint32Array} values
   */
  #attach(array, place, buffer, values) {
    const gl = this.#gl;
    gl.bindVertexArray(array);
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(place);
    if (values instanceof Float32Array) gl.vertexAttribPointer(place, 3, gl.FLOAT, false, 0, 0);
    else gl.vertexAttribPointer(place, 4, gl.UNSIGNED_BYTE, true, 0, 0);
  }
}

/** From the first point, since float32 would round a coordinate in the millions to half a metre. @param {Cell} cell */
function offsetsOf({ positions }) {
  const offsets = new Float32Array(positions.length);
  for (let at = 0; at < positions.length; at += 3) {
    for (let axis = 0; axis < 3; axis++) offsets[at + axis] = positions[at + axis] - positions[axis];
  }
  return offsets;
}
