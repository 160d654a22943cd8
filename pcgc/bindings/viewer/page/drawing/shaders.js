/** The GPU's two programs: one draws the points, and one shades their picture by its depths. */

// Depth is stored as log₂ of its ratio to the orbit's distance, so that no near or far plane has to be chosen.
const OCTAVES = "20.0";

export const POINTS = [
  `#version 300 es
  layout(location = 0) in vec3 offset; // from the cell's first point
  layout(location = 1) in vec3 colour; // blue first, as the bytes of 0xRRGGBB lie
  uniform mat3 rotation;
  uniform vec4 cell; // its first point along the camera's axes, and its points' diameter at a depth of 1
  uniform vec2 lens, diameters; // the least and the greatest
  flat out vec4 paint;
  void main() {
    vec3 place = offset * rotation + cell.xyz;
    float depth = max(place.z, 1e-9);
    gl_Position = vec4(place.xy * lens / depth, log2(depth) / ${OCTAVES}, 1);
    paint = vec4(colour.bgr, clamp(cell.w / depth, diameters.x, diameters.y));
    gl_PointSize = paint.w;
  }`,
  `#version 300 es
  precision mediump float;
  flat in vec4 paint;
  out vec4 pixel;
  void main() {
    if (paint.w > 3.0 && length(gl_PointCoord - 0.5) > 0.5) discard;
    pixel = vec4(paint.rgb, 1);
  }`,
];

/** Eye-dome lighting: a pixel is darker by as much as its neighbours are nearer. */
export const SHADING = [
  `#version 300 es
  void main() {
    gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);
  }`,
  `#version 300 es
  precision highp float;
  uniform highp sampler2D colours, depths;
  uniform float strength;
  uniform int reach;
  out vec4 pixel;
  ivec2 here;
  float depth;

  float step_to(int x, int y) {
    ivec2 there = clamp(here + reach * ivec2(x, y), ivec2(0), textureSize(depths, 0) - 1);
    return max(depth - texelFetch(depths, there, 0).r, 0.0) * 2.0 * ${OCTAVES};
  }

  void main() {
    here = ivec2(gl_FragCoord.xy);
    pixel = texelFetch(colours, here, 0);
    if (pixel.a == 0.0) return;
    depth = texelFetch(depths, here, 0).r;
    float steps = step_to(1, 0) + step_to(-1, 0) + step_to(0, 1) + step_to(0, -1);
    pixel.rgb *= mix(0.3, 1.0, exp(-strength * steps));
  }`,
];

/** @param {WebGL2RenderingContext} gl @param {string[]} sources of the vertex and the fragment shader */
export function programOf(gl, sources) {
  const program = gl.createProgram();
  [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].forEach((kind, place) => {
    const shader = gl.createShader(kind);
    if (!shader) return; // the context is lost
    gl.shaderSource(shader, sources[place]);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  });
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
    throw new Error(`this browser's WebGL 2 refuses the viewer's shaders: ${gl.getProgramInfoLog(program)}`);
  }
  const names = [...sources.join().matchAll(/uniform (?:highp )?\w+ ([\w, ]+);/g)].flatMap((match) =>
    match[1].split(", "),
  );
  return { program, uniforms: Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(program, name)])) };
}
