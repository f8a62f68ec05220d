// The parts that views are made of. Text only ever becomes text nodes, never markup.
import { remember, session } from "./api.js";

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function make(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== false && value !== undefined) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

// h("a.button", { href }, "Text"). The attributes may be left out.
const maker =
  (create) =>
  (selector, ...rest) => {
    const [tag, ...classes] = selector.split(".");
    return make(create(tag), classes, rest[0]?.constructor === Object ? rest.shift() : null, rest);
  };
export const h = maker((tag) => document.createElement(tag));
export const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

const icons = {
  succeeded: "M5 12.5l4.5 4.5L19 7.5",
  failed: "M12 6v8M12 18v.1",
  cancelled: "M7 7l10 10M17 7L7 17",
  waiting: "M12 6v6l4 3",
  running: "M12 4a8 8 0 1 1-8 8",
  play: "M7 5l12 7-12 7z",
  edit: "M14 5h5v5M19 5l-8 8M17 14v5H5V7h5",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  theme: "M20 14.5A8 8 0 0 1 9.5 4 8 8 0 1 0 20 14.5z",
  previous: "M14 6l-6 6 6 6",
  next: "M10 6l6 6-6 6",
};
export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: icons[name] }));

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${whole > 0 ? (100 * part) / whole : 0}%`;

export function size(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"BKMGTP"[power]}iB`;
}

export function duration(microseconds) {
  const seconds = microseconds / 1e6;
  if (seconds < 0.9995) return `${Number((seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0))} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const [minutes, hours] = [Math.floor(seconds / 60) % 60, Math.floor(seconds / 3600)];
  return hours > 0 ? `${hours} h ${minutes} min` : `${minutes} min ${Math.floor(seconds % 60)} s`;
}

export function moment(milliseconds) {
  const date = new Date(milliseconds);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}

export function link_to(view, parameters) {
  return `#/${view}?${new URLSearchParams(parameters)}`;
}

export const extension_of = (name) => /\.([^./]+)$/.exec(name)?.[1].toLowerCase() ?? "";

// One colour for each sort of asset, everywhere. Others get one by their extension.
const hues = [
  "dds ktx2 png jpg jpeg tga psd hdr",
  "mesh gltf glb obj fbx",
  "mat material",
  "opus wav ogg flac",
  "level lvl",
  "pak pack",
  "spv vert frag comp glsl",
  "font ttf otf anim clip skel",
].map((list) => list.split(" "));

export function colour_of(name) {
  const extension = extension_of(name);
  const known = hues.findIndex((list) => list.includes(extension));
  const other = [...extension].reduce((sum, letter) => sum + letter.codePointAt(0), 0) % hues.length;
  return { "--hue": `var(--hue-${known < 0 ? other : known})` };
}

export const type_tag = (name) =>
  h("span.type", { style: colour_of(name) }, extension_of(name).replace(/(?<=^.{4}).{2,}/, "") || "–");

export function name_label(name) {
  const cut = name.lastIndexOf("/", name.length - 2) + 1;
  return h("span.name", { title: name }, h("span.folder", name.slice(0, cut)), h("span.leaf", name.slice(cut)));
}

export const asset_link = (name, platform) =>
  h("a.asset", { href: link_to("asset", { name, platform }) }, name_label(name));

export function editor_link(file, line, label = "Open in editor") {
  const { root, editor_url } = session.project;
  if (!file || !editor_url) return null;
  // The API writes a byte that is not UTF-8 as \xNN.
  const encode = (path) => encodeURIComponent(path).replaceAll("%2F", "/").replaceAll("%5Cx", "%");
  const values = { path: encode(file.startsWith("/") ? file : `${root}/${file}`), name: encode(file), line: line || 1 };
  // In "editor://file/{path}", the path brings the slash.
  const href = editor_url
    .replace(/(?<=[^/:])\/\{path\}/, "{path}")
    .replace(/\{(path|name|line)\}/g, (_, key) => values[key]);
  return h("a.button.editor", { href, title: line ? `${file}:${line}` : file }, icon("edit"), label);
}

export const card = (title, tools, ...body) => h("section.card", h("header", h("h2", title), tools), body);
export const empty = (title, ...advice) => h("div.empty", h("b", title), h("p", advice));
export const failure = (error, title = "That did not work") =>
  h("div.empty.error", { role: "alert" }, h("b", title), h("pre", error.message));
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter((pair) => pair?.[1]).map(([key, value]) => [h("dt", key), h("dd", value)]),
  );
export const meter = (part, whole, style = {}) =>
  h("span.meter", { style }, h("span", { style: { width: percent(part, whole) } }));

// A heading that starts with ">" is over numbers.
export function table(headings, rows) {
  const cell = (tag, content, i) => h(headings[i].startsWith(">") ? `${tag}.number` : tag, content);
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((heading, i) => cell("th", heading.replace(">", ""), i)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) =>
        h(
          "tr",
          row.map((content, i) => cell("td", content, i)),
        ),
      ),
    ),
  );
}

// Returns a function that fills the element with what `render` makes. Only the latest call counts. The control
// that had the focus keeps it, if it has a `data-key`.
export function loader(element, signal, render) {
  let latest = null;
  fill(element, h("div.loading", { "aria-label": "Loading" }));
  return async (...values) => {
    latest?.abort();
    const own = (latest = new AbortController());
    const either = AbortSignal.any([signal, own.signal]);
    const content = await render(either, ...values).catch(failure);
    if (!either.aborted) refill(element, content);
  };
}

export function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

export function pager(offset, limit, total, go) {
  if (total <= limit && offset === 0) return null;
  const step = (name, to, disabled) =>
    h("button.quiet", { "aria-label": `${name} page`, "data-key": name, disabled, onclick: () => go(to) }, icon(name));
  return h(
    "div.pager",
    `${count(offset + 1)}–${count(Math.min(offset + limit, total))} of ${count(total)}`,
    step("previous", Math.max(offset - limit, 0), offset === 0),
    step("next", offset + limit, offset + limit >= total),
  );
}

// One of several [value, label, number] choices.
export function tabs(label, choices, chosen, choose) {
  const group = h(
    "div.tabs",
    { role: "group", "aria-label": label },
    choices.map(([value, text, number]) =>
      h(
        "button",
        {
          "aria-pressed": String(value === chosen),
          "data-key": `${label} ${value}`,
          onclick: ({ currentTarget }) => {
            for (const button of group.children) button.setAttribute("aria-pressed", button === currentTarget);
            choose(value);
          },
        },
        text,
        number !== undefined && h("small", count(number)),
      ),
    ),
  );
  return group;
}

export function platform_tabs(chosen, view, parameters) {
  const { platforms } = session.project;
  return (
    platforms.length > 1 &&
    tabs(
      "Platform",
      platforms.map((name) => [name, name]),
      chosen,
      (platform) => {
        remember("platform", platform);
        location.hash = link_to(view, { ...Object.fromEntries(parameters), platform });
      },
    )
  );
}
