// Sets a line of text from a cooked font's own atlas. The field numbers are those of processors/font/font.fbs.
import { h, plural } from "./dom.js";
import { Table } from "./flatbuffer.js";

const glyph_size = 24;

function glyphs_of(font) {
  const bytes = font.array(4, Uint8Array, glyph_size);
  const glyphs = new Map();
  for (let at = bytes.byteOffset; at < bytes.byteOffset + bytes.length; at += glyph_size) {
    const [advance, left, top] = new Float32Array(bytes.buffer, at + 4, 3);
    glyphs.set(font.view.getUint32(at, true), { advance, left, top, quad: new Uint16Array(bytes.buffer, at + 16, 4) });
  }
  return glyphs;
}

// `paint` gives a pixel's four bytes from its distance value.
function atlas_canvas(level, paint) {
  const [width, height] = [level.number(0, "Uint32"), level.number(1, "Uint32")];
  const pixels = new ImageData(width, height);
  level.array(2, Uint8Array).forEach((value, i) => pixels.data.set(paint(value), 4 * i));
  const canvas = h("canvas", { width, height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

export function font_preview(buffer) {
  const font = Table.root(buffer);
  const [em, spread, glyphs, level] = [
    font.number(1, "Uint32"),
    font.number(2, "Uint32"),
    glyphs_of(font),
    font.tables(7)[0],
  ];
  const ink = atlas_canvas(level, (value) => [255, 255, 255, 255 * ((value / 127.5 - 1) * spread + 0.5)]);
  const line = h("canvas.line", { height: Math.ceil(1.6 * em) });

  function set(text) {
    const shown = [...text].map((letter) => glyphs.get(letter.codePointAt(0))).filter(Boolean);
    line.width = em * shown.reduce((width, glyph) => width + glyph.advance, 0.5);
    let pen = 0.25;
    for (const { advance, left, top, quad } of shown) {
      if (quad[2] > 0)
        line.getContext("2d").drawImage(ink, ...quad, (pen + left) * em, (1.15 - top) * em, quad[2], quad[3]);
      pen += advance;
    }
  }

  const value = glyphs.has(97)
    ? "Sphinx of black quartz, judge my vow"
    : String.fromCodePoint(...[...glyphs.keys()].slice(0, 20));
  set(value);
  return [
    h(
      "div.stage.font",
      line,
      atlas_canvas(level, (distance) => [255, 255, 255, distance]),
    ),
    h(
      "div.controls",
      h("input.grow", {
        type: "search",
        value,
        maxlength: 100,
        "aria-label": "Text to try",
        oninput: ({ target }) => set(target.value),
      }),
      h("span.muted", plural(glyphs.size, "glyph")),
    ),
  ];
}
