// A canvas with one WebGL program, which is given up when the signal ends.
import { h } from "./dom.js";

export function gl_canvas(vertex_source, fragment_source, signal) {
  const canvas = h("canvas");
  const gl = canvas.getContext("webgl2", { premultipliedAlpha: false, preserveDrawingBuffer: true });
  if (!gl) throw new Error("This browser has no WebGL 2.");
  signal.addEventListener("abort", () => gl.getExtension("WEBGL_lose_context")?.loseContext());
  const program = gl.createProgram();
  for (const [type, source] of [
    [gl.VERTEX_SHADER, vertex_source],
    [gl.FRAGMENT_SHADER, fragment_source],
  ]) {
    const shader = gl.createShader(type);
    gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${source}`);
    gl.compileShader(shader);
    if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw new Error(gl.getShaderInfoLog(shader));
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
  gl.useProgram(program);
  return { canvas, gl, uniform: (name) => gl.getUniformLocation(program, name) };
}
