// Shows a DDS or KTX2 file's own blocks, as the graphics card decodes them.
import { h, tabs } from "./dom.js";
import { gl_canvas } from "./gl.js";

const blocks = (extension, code, bytes, width = 4, height = 4) => ({ extension, code, bytes, width, height });
// None is loaded as sRGB, so the stored values reach the screen unchanged.
const formats = {
  rgba8: blocks(null, 0, 4, 1, 1),
  rgba16f: blocks(null, 0, 8, 1, 1),
  bc1: blocks("WEBGL_compressed_texture_s3tc", 0x83f0, 8),
  bc3: blocks("WEBGL_compressed_texture_s3tc", 0x83f3, 16),
  bc4: blocks("EXT_texture_compression_rgtc", 0x8dbb, 8),
  bc5: blocks("EXT_texture_compression_rgtc", 0x8dbd, 16),
  bc7: blocks("EXT_texture_compression_bptc", 0x8e8c, 16),
};
const vulkan_names = {
  37: "rgba8",
  43: "rgba8",
  97: "rgba16f",
  131: "bc1",
  132: "bc1",
  137: "bc3",
  138: "bc3",
  139: "bc4",
  141: "bc5",
  145: "bc7",
  146: "bc7",
};
const direct3d_names = {
  DXT1: "bc1",
  DXT5: "bc3",
  ATI1: "bc4",
  ATI2: "bc5",
  10: "rgba16f",
  28: "rgba8",
  29: "rgba8",
  98: "bc7",
  99: "bc7",
};
["4x4", "5x4", "5x5", "6x5", "6x6", "8x5", "8x6", "8x8"].forEach((shape, i) => {
  formats[`astc${shape}`] = blocks("WEBGL_compressed_texture_astc", 0x93b0 + i, 16, ...shape.split("x").map(Number));
  vulkan_names[157 + 2 * i] = vulkan_names[158 + 2 * i] = `astc${shape}`;
});
const max_side = 4096;

function parse(buffer) {
  const word = (offset) => new DataView(buffer).getUint32(offset, true);
  const text = (offset) => new TextDecoder().decode(buffer.slice(offset, offset + 4));
  const is_dds = text(0) === "DDS ";
  const is_extended = is_dds && text(84) === "DX10";
  const name = is_dds ? direct3d_names[is_extended ? word(128) : text(84)] : vulkan_names[word(12)];
  const format = formats[name];
  if (!format) throw new Error("Kiln does not cook this format.");
  const [width, height, count] = (is_dds ? [16, 12, 28] : [20, 24, 40]).map(word);
  let next = is_extended ? 148 : 128;
  const levels = Array.from({ length: Math.min(Math.max(count, 1), 16) }, (_, i) => {
    const level = {
      width: Math.max(width >> i, 1),
      height: Math.max(height >> i, 1),
      offset: is_dds ? next : word(80 + 24 * i),
    };
    level.blocks = [Math.ceil(level.width / format.width), Math.ceil(level.height / format.height)];
    level.size = level.blocks[0] * level.blocks[1] * format.bytes;
    next += level.size;
    return level;
  });
  return { name, format, levels };
}

const vertex_shader = "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }";
const fragment_shader = `
  uniform sampler2D image;
  uniform int height, channel, kind;
  out vec4 shown;
  void main() {
    vec4 colour = texelFetch(image, ivec2(gl_FragCoord.x, float(height) - gl_FragCoord.y), 0);
    vec2 normal = colour.rg * 2. - 1.;
    if (kind == 0) colour.rgb = colour.rrr;
    if (kind == 1) colour.b = sqrt(max(1. - dot(normal, normal), 0.)) * .5 + .5;
    if (kind == 2) colour.rgb = pow(max(colour.rgb, 0.), vec3(1. / 2.2));
    shown = channel < 0 ? colour : vec4(vec3(colour[channel]), 1);
  }`;

export function texture_preview(buffer, signal) {
  const { name, format, levels } = parse(buffer);
  const { canvas, gl, uniform } = gl_canvas(vertex_shader, fragment_shader, signal);
  if (format.extension && !gl.getExtension(format.extension))
    throw new Error(`This machine's graphics cannot decode ${name}.`);
  gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.uniform1i(uniform("kind"), ["bc4", "bc5", "rgba16f"].indexOf(name));
  const first = levels.findIndex((level) => Math.max(level.width, level.height) <= max_side);
  if (first < 0) throw new Error(`It has no level within ${max_side} pixels.`);
  const caption = h("span.muted");
  const chosen = { level: first, channel: -1 };

  function draw(change) {
    const {
      width,
      height,
      offset,
      size,
      blocks: [across, down],
    } = levels[Object.assign(chosen, change).level];
    const bytes = new Uint8Array(buffer, offset, size);
    // WebGL takes only whole blocks.
    if (format.extension)
      gl.compressedTexImage2D(gl.TEXTURE_2D, 0, format.code, across * format.width, down * format.height, 0, bytes);
    else if (name === "rgba8")
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
    else
      gl.texImage2D(
        gl.TEXTURE_2D,
        0,
        gl.RGBA16F,
        width,
        height,
        0,
        gl.RGBA,
        gl.HALF_FLOAT,
        new Uint16Array(buffer, offset, size / 2),
      );
    Object.assign(canvas, { width, height });
    canvas.classList.toggle("pixels", Math.max(width, height) < 400);
    gl.viewport(0, 0, width, height);
    gl.uniform1i(uniform("height"), height);
    gl.uniform1i(uniform("channel"), chosen.channel);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    caption.textContent = `${width} × ${height}, ${name}`;
  }

  draw({});
  canvas.classList.add("chequered");
  canvas.style.setProperty("--ratio", levels[0].width / levels[0].height);
  return [
    h("div.stage.texture", canvas),
    h(
      "div.controls",
      tabs(
        "Channel",
        ["All", "R", "G", "B", "A"].map((label, i) => [i - 1, label]),
        -1,
        (channel) => draw({ channel }),
      ),
      levels.length > first + 1 &&
        h(
          "label.row",
          "Mip",
          h("input", {
            type: "range",
            min: first,
            max: levels.length - 1,
            value: first,
            oninput: ({ target }) => draw({ level: Number(target.value) }),
          }),
        ),
      h("span.grow"),
      caption,
    ),
  ];
}
