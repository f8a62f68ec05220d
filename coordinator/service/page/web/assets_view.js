// Search results, a page at a time.
import { get, on_build_end, platform_in, session } from "./api.js";
import { asset_link, empty, h, loader, pager, platform_tabs, refill, size, table, tabs, type_tag } from "./dom.js";

const limit = 50;
const kinds = [
  ["all", "All"],
  ["output", "Outputs"],
  ["source", "Sources"],
  ["level", "Levels"],
  ["pack", "Packs"],
];

export function assets_view(parameters, signal) {
  const platform = platform_in(parameters);
  const [results, kind_tabs, platforms] = [h("section.card.results"), h("div"), h("div")];
  const asked = { kind: "all", offset: 0 };
  const ask = (change) => (Object.assign(asked, { offset: 0 }, change), load());

  const row = ({ name, kinds: own, state, size: bytes }) => [
    h("div.row", type_tag(name), asset_link(name, platform)),
    h(
      "span.muted",
      ["pack", "level", "output", "source"].find((kind) => own.includes(kind)),
    ),
    state && h(`span.pill.${state}`, state),
    bytes !== undefined && size(bytes),
  ];

  const load = loader(results, signal, async (own) => {
    const q = document.getElementById("search").value;
    const { assets, total, counts, stale } = await get("assets", { ...asked, q, platform, limit }, own);
    const offered = kinds
      .filter(([kind]) => counts[kind] !== 0 || kind === asked.kind)
      .map((choice) => [...choice, counts[choice[0]]]);
    refill(
      kind_tabs,
      tabs("Kind", offered, asked.kind, (kind) => ask({ kind })),
    );
    refill(platforms, platform_tabs(platform, "assets", new Map([["q", q]])));
    if (stale) setTimeout(() => own.aborted || load(), 1000);
    if (total === 0)
      return empty(
        q ? `Nothing matches “${q}”` : "The project has no such assets",
        q && "Type parts of a name in any order, or a pattern such as *.png.",
      );
    return [
      table(["Name", "Kind", "Last build", ">Size"], assets.map(row)),
      pager(asked.offset, limit, total, (offset) => ask({ offset })),
    ];
  });
  load();
  session.events.addEventListener("search", () => ask({}), { signal });
  on_build_end(signal, () => load());
  return h("div.stack", h("div.title", h("h1", "Assets"), kind_tabs, h("span.grow"), platforms), results);
}
