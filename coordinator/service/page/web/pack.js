// What takes the room in a pack: by type, by folder, and entry by entry.
import { get } from "./api.js";
import {
  asset_link,
  colour_of,
  count,
  h,
  loader,
  meter,
  pager,
  percent,
  plural,
  size,
  table,
  tabs,
  type_tag,
} from "./dom.js";

const limit = 15;

export function pack_contents(subject, signal) {
  const body = h("div.pack");
  const asked = { offset: 0, by: "entries" };
  const ask = (change) => (Object.assign(asked, { offset: 0 }, change), load());
  const load = loader(body, signal, async (own) => {
    const pack = await get("pack", { ...subject, offset: asked.offset, limit }, own);
    const label = ({ name, count: entries, stand_in }) =>
      asked.by === "folders"
        ? [`${name || "."}/ `, h("span.muted", plural(entries, "file"))]
        : h(
            "div.row",
            type_tag(name),
            asset_link(name, subject.platform),
            stand_in && h("span.pill.failed", `${stand_in} stands in`),
          );
    const most = pack[asked.by][0]?.stored_size;
    return [
      h(
        "div.padded",
        h(
          "div.row",
          h(
            "span.grow",
            h("b", plural(pack.total, "file")),
            h("span.muted", `, ${size(pack.size)} stored in ${size(pack.stored_size)}`),
          ),
          tabs(
            "Grouping",
            [
              ["entries", "Files"],
              ["folders", "Folders"],
            ],
            asked.by,
            (by) => ask({ by }),
          ),
        ),
        h(
          "div.bar",
          pack.extensions.map(({ name, stored_size }) =>
            h("span.hued", { style: { ...colour_of(name), width: percent(stored_size, pack.stored_size) } }),
          ),
        ),
        h(
          "div.legend",
          pack.extensions.map(({ name, count: entries, stored_size }) =>
            h(
              "span",
              { title: count(entries) },
              h("i.hued", { style: colour_of(name) }),
              h("b", name || "other"),
              size(stored_size),
            ),
          ),
        ),
      ),
      table(
        ["Name", "", ">In the pack", ">Unpacked"],
        pack[asked.by].map((item) => [
          label(item),
          meter(item.stored_size, most, asked.by === "entries" ? colour_of(item.name) : {}),
          size(item.stored_size),
          size(item.size),
        ]),
      ),
      asked.by === "entries" && pager(asked.offset, limit, pack.total, (offset) => ask({ offset })),
    ];
  });
  load();
  return body;
}
