// Draws a cooked mesh, which can be turned. The field numbers are those of processors/mesh/mesh.fbs.
import { h, plural, tabs } from "./dom.js";
import { Table } from "./flatbuffer.js";
import { gl_canvas } from "./gl.js";

const part_colours = [
  [0.86, 0.56, 0.38],
  [0.52, 0.66, 0.82],
  [0.58, 0.74, 0.56],
  [0.86, 0.76, 0.48],
  [0.72, 0.6, 0.8],
  [0.7, 0.7, 0.7],
];

const vertex_shader = `
  layout(location = 0) in vec3 stored;
  layout(location = 1) in vec3 stored_normal;
  uniform vec3 offset, step, view;
  uniform vec2 turn;
  out vec3 place, normal;
  void main() {
    vec2 c = cos(turn), s = sin(turn);
    mat3 turned = mat3(1, 0, 0, 0, c.y, s.y, 0, -s.y, c.y) * mat3(c.x, 0, -s.x, 0, 1, 0, s.x, 0, c.x);
    place = turned * (offset + step * stored);
    normal = turned * stored_normal;
    gl_Position = vec4(place * view, 1. - place.z * .25);
    gl_PointSize = 3.;
  }`;
const fragment_shader = `
  uniform vec3 tint;
  in vec3 place, normal;
  out vec4 colour;
  void main() {
    vec3 face = cross(dFdx(place), dFdy(place));
    vec3 n = length(normal) > .1 ? normalize(gl_FrontFacing ? normal : -normal) : length(face) > 0. ? normalize(face) : vec3(0, 0, 1);
    colour = vec4(tint * (.45 + .15 * n.y + .55 * max(dot(n, vec3(-.45, .6, .66)), 0.)), 1);
  }`;

// Each part has a [first index, index count] for each level of detail.
function parts_of(mesh) {
  return mesh.tables(2).map((part) => {
    const lods = part.array(6, Uint32Array, 3) ?? [];
    const ranges = [[part.number(1, "Uint32"), part.number(2, "Uint32")]];
    for (let i = 0; i < lods.length; i += 3) ranges.push([lods[i], lods[i + 1]]);
    return { topology: part.number(0, "Uint8", 3), ranges };
  });
}

// Scaled to fit a sphere of radius 1.
function upload_vertices(mesh, { gl, uniform }) {
  const stream = (location, data, size, type, is_normalised = false) => {
    if (!data) return;
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, data, gl.STATIC_DRAW);
    gl.vertexAttribPointer(location, size, type, is_normalised, 0, 0);
    gl.enableVertexAttribArray(location);
  };
  const quantised = mesh.table(16);
  if (quantised) {
    stream(0, quantised.array(0, Uint16Array), 4, gl.UNSIGNED_SHORT);
    if (quantised.array(3, Uint32Array).length > 0)
      stream(1, quantised.array(3, Uint32Array), 4, gl.INT_2_10_10_10_REV, true);
  } else {
    stream(0, mesh.array(3, Float32Array, 3), 3, gl.FLOAT);
    stream(1, mesh.array(4, Float32Array, 3), 3, gl.FLOAT);
  }
  const bounds = mesh.floats(1, 10);
  const radius = bounds[9] || 1;
  gl.uniform3fv(
    uniform("offset"),
    (quantised?.floats(1, 3) ?? [0, 0, 0]).map((value, i) => (value - bounds[6 + i]) / radius),
  );
  gl.uniform3fv(
    uniform("step"),
    (quantised?.floats(2, 3) ?? [1, 1, 1]).map((value) => value / radius),
  );
}

export function mesh_preview(buffer, signal) {
  const mesh = Table.root(buffer);
  const parts = parts_of(mesh);
  const context = gl_canvas(vertex_shader, fragment_shader, signal);
  const { canvas, gl, uniform } = context;
  upload_vertices(mesh, context);
  const indices = mesh.array(8, Uint16Array) ?? mesh.array(9, Uint32Array);
  gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, indices, gl.STATIC_DRAW);
  gl.enable(gl.DEPTH_TEST);
  const caption = h("span.muted");
  const view = { yaw: -0.6, pitch: 0.4, zoom: 0.88, lod: 0 };

  function draw() {
    const [width, height] = [canvas.clientWidth || 1, canvas.clientHeight || 1].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniform2f(uniform("turn"), view.yaw, view.pitch);
    gl.uniform3f(uniform("view"), (view.zoom * height) / width, view.zoom, -0.5);
    let triangles = 0;
    parts.forEach(({ topology, ranges }, i) => {
      const [first, count] = ranges[view.lod] ?? ranges.at(-1);
      gl.uniform3fv(uniform("tint"), part_colours[i % part_colours.length]);
      gl.drawElements(
        [gl.POINTS, gl.LINES, gl.TRIANGLES][topology - 1],
        count,
        indices instanceof Uint16Array ? gl.UNSIGNED_SHORT : gl.UNSIGNED_INT,
        first * indices.BYTES_PER_ELEMENT,
      );
      if (topology === 3) triangles += count / 3;
    });
    caption.textContent = `${plural(triangles, "triangle")} in ${plural(parts.length, "part")}`;
  }

  function move(event, x, y, zoom = 1) {
    event.preventDefault();
    Object.assign(view, {
      yaw: view.yaw + x,
      pitch: Math.max(-1.57, Math.min(1.57, view.pitch + y)),
      zoom: view.zoom * zoom,
    });
    draw();
  }
  const keys = {
    ArrowLeft: [-0.2, 0],
    ArrowRight: [0.2, 0],
    ArrowUp: [0, -0.2],
    ArrowDown: [0, 0.2],
    "+": [0, 0, 1.2],
    "-": [0, 0, 1 / 1.2],
  };
  Object.assign(canvas, {
    tabIndex: 0,
    ariaLabel: "The mesh. Arrow keys turn it; plus and minus zoom.",
    onkeydown: (event) => void (keys[event.key] && move(event, ...keys[event.key])),
    onpointerdown: (event) => canvas.setPointerCapture(event.pointerId),
    onpointermove: (event) => void (event.buttons && move(event, event.movementX / 120, event.movementY / 120)),
    onwheel: (event) => void (document.activeElement === canvas && move(event, 0, 0, 0.999 ** event.deltaY)),
  });
  new ResizeObserver(draw).observe(canvas);

  const lods = Array.from({ length: Math.max(...parts.map((part) => part.ranges.length)) }, (_, i) => [i, `LOD ${i}`]);
  return [
    h("div.stage.mesh", canvas),
    h(
      "div.controls",
      lods.length > 1 && tabs("Detail", lods, 0, (lod) => ((view.lod = lod), draw())),
      h("span.muted.grow", "Drag to turn, then scroll to zoom"),
      caption,
    ),
  ];
}
