// A picture of what an asset uses and what uses it. Each box leads to that asset's own.
import { get } from "./api.js";
import { card, colour_of, count, h, link_to, loader, pager, svg } from "./dom.js";

const limit = 8;
const box = { width: 250, height: 42, pitch: 50, gap: 64 };
const remarks = {
  absent: "looked for, not there",
  listing: "folder listing",
  glob: "pattern",
  open: "one for each language",
};

const shortened = (text, most) =>
  text.length > most ? `${text.slice(0, most / 2 - 1)}…${text.slice(-most / 2)}` : text;

function node({ name, type }, x, y, platform) {
  const cut = name.lastIndexOf("/", name.length - 2) + 1;
  const leads_on = ["source", "output", "absent"].includes(type) && !name.startsWith("/");
  return svg(
    `${leads_on ? "a" : "g"}.node.${type}`,
    {
      href: leads_on && link_to("asset", { name, platform }),
      transform: `translate(${x} ${y - box.height / 2})`,
      style: colour_of(name),
    },
    svg("title", name),
    svg("rect", { width: box.width, height: box.height, rx: 8 }),
    svg("circle", { cx: 16, cy: box.height / 2, r: 4.5 }),
    svg("text.leaf", { x: 30, y: 18 }, shortened(name.slice(cut), 28)),
    svg(
      "text.folder",
      { x: 30, y: 33 },
      shortened([name.slice(0, cut), remarks[type]].filter(Boolean).join(" · ") || "./", 36),
    ),
  );
}

function edge(role, x, from_y, to_y) {
  const [middle, end] = [x + box.gap / 2, x + box.gap];
  return [
    svg(`path.edge.${role}`, { d: `M${x} ${from_y}C${middle} ${from_y} ${middle} ${to_y} ${end - 7} ${to_y}` }),
    svg("path.arrow", { d: `M${end} ${to_y}l-7 -4v8z` }),
  ];
}

function picture({ name, platform }, uses, users) {
  const height = Math.max(uses.length, users.length, 1) * box.pitch;
  const column = box.width + box.gap;
  const y_of = (i, items) => height / 2 + (i - (items.length - 1) / 2) * box.pitch;
  const nothing = (x) => svg("text.nothing", { x: x + box.width / 2, y: height / 2 + 4 }, "Nothing, as last built");
  return svg(
    "svg.graph",
    { viewBox: `-2 0 ${2 * column + box.width + 4} ${height}`, role: "group", "aria-label": "Dependencies" },
    uses.map((item, i) => [
      edge(item.role, box.width, y_of(i, uses), height / 2),
      node(item, 0, y_of(i, uses), platform),
    ]),
    users.map((item, i) => [
      edge(item.role, column + box.width, height / 2, y_of(i, users)),
      node(item, 2 * column, y_of(i, users), platform),
    ]),
    uses.length === 0 && nothing(0),
    users.length === 0 && nothing(2 * column),
    node({ name, type: "subject" }, column, height / 2),
  );
}

export function graph_card(subject, signal) {
  const body = h("div.padded");
  const offsets = { uses: 0, users: 0 };
  let input = "";
  const load = loader(body, signal, async (own) => {
    const [uses, users] = await Promise.all(
      Object.entries(offsets).map(([direction, offset]) =>
        get("dependencies", { ...subject, direction, offset, limit }, own),
      ),
    );
    // Until it is built, only the rule says what it will use.
    if (uses.total === 0 && input)
      Object.assign(uses, { total: 1, items: [{ name: input, role: "static", type: "source" }] });
    const heading = (text, direction, { total }) =>
      h(
        "div.row",
        h("b", text),
        h("span.muted", total <= limit && count(total)),
        pager(offsets[direction], limit, total, (offset) => ((offsets[direction] = offset), load())),
      );
    return [
      h("div.sides", heading("Uses", "uses", uses), heading("Used by", "users", users)),
      picture(subject, uses.items, users.items),
    ];
  });
  const element = card(
    "Dependencies",
    h("div.legend", h("span", h("i.line"), "to cook"), h("span", h("i.line.dashed"), "at run time")),
    body,
  );
  element.load = (asset) => ((input = asset.rule?.input), load());
  return element;
}
