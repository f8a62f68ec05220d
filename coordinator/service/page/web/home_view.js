// Choosing what to build, beside the latest build.
import { get, on_status, post, recall, remember, session } from "./api.js";
import { build_report } from "./build_view.js";
import {
  card,
  empty,
  failure,
  fill,
  h,
  icon,
  link_to,
  loader,
  name_label,
  pager,
  plural,
  refill,
  tabs,
  type_tag,
} from "./dom.js";
import { build_table, foremost } from "./progress.js";

const names_per_page = 50;
const kinds = [
  ["target", "Targets"],
  ["level", "Levels"],
  ["pack", "Packs"],
  ["output", "All"],
];

function tick(set, value, changed) {
  const onchange = ({ target }) => {
    set[target.checked ? "add" : "delete"](value);
    changed();
  };
  return h("input", { type: "checkbox", value, checked: set.has(value), onchange });
}

function chooser(signal) {
  const known = session.project.platforms;
  const platforms = new Set(recall("platforms", known.slice(0, 1)).filter((name) => known.includes(name)));
  const targets = new Set(recall("targets", []));
  const asked = { kind: recall("kind", session.project.targets.length > 0 ? "target" : "output"), q: "", offset: 0 };
  const [kind_tabs, list, pages, refusal] = [h("div"), h("div.choices"), h("div"), h("div")];
  const button = h("button.primary", { id: "build", title: "Ctrl+Enter", onclick: build });
  const clear = h("button.link", { onclick: () => (targets.clear(), changed(), load()) }, "Clear");

  function changed() {
    remember("platforms", [...platforms]);
    remember("targets", [...targets]);
    const lacks_targets = targets.size === 0 && session.project.targets.length === 0;
    button.disabled = platforms.size === 0 || lacks_targets;
    clear.hidden = targets.size === 0;
    fill(
      button,
      icon("play"),
      platforms.size === 0
        ? "Tick a platform"
        : lacks_targets
          ? "Tick something to build"
          : targets.size > 0
            ? `Build ${plural(targets.size, "asset")}`
            : "Build everything",
    );
  }

  function build() {
    post("build", {}, { targets: [...targets], platforms: [...platforms] }).then(
      () => fill(refusal),
      (error) => fill(refusal, failure(error)),
    );
  }

  const ask = (change) => (Object.assign(asked, { offset: 0 }, change), load());
  const load = loader(list, signal, async (own) => {
    const platform = known.find((name) => platforms.has(name)) ?? known[0];
    const { assets, total, counts, stale } = await get("assets", { ...asked, platform, limit: names_per_page }, own);
    const offered = kinds
      .filter(([kind]) => counts[kind] > 0 || kind === asked.kind)
      .map((choice) => [...choice, counts[choice[0]]]);
    refill(
      kind_tabs,
      tabs("Kind", offered, asked.kind, (kind) => (remember("kind", kind), ask({ kind }))),
    );
    refill(
      pages,
      pager(asked.offset, names_per_page, total, (offset) => ask({ offset })),
    );
    if (stale) setTimeout(() => own.aborted || load(), 1000);
    if (total === 0)
      return asked.q
        ? empty("Nothing matches")
        : empty("Nothing to build here", "No rule in kiln.toml makes such an asset from the project's files.");
    return assets.map(({ name }) =>
      h(
        "label",
        tick(targets, name, changed),
        name_label(name),
        h(
          "a",
          { href: link_to("asset", { name, platform }), "aria-label": `Show ${name}`, tabindex: -1 },
          type_tag(name),
        ),
      ),
    );
  });

  document.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && button.click(),
    { signal },
  );
  changed();
  load();
  return h(
    "section.card.chooser",
    h("header", h("h2", "What to build"), clear),
    h(
      "div.filters",
      kind_tabs,
      h("input", {
        type: "search",
        placeholder: "Filter",
        "aria-label": "Filter",
        oninput: ({ target }) => ask({ q: target.value }),
      }),
    ),
    list,
    pages,
    h(
      "footer",
      h(
        "div.platforms",
        { role: "group", "aria-label": "Platforms" },
        known.map((name) =>
          h(
            "label",
            tick(platforms, name, () => (changed(), load())),
            name,
          ),
        ),
      ),
      button,
      refusal,
    ),
  );
}

export function home_view(parameters, signal) {
  const [latest, recent] = [h("div"), h("div")];
  let shown = null;
  let listed = null;
  on_status(signal, (status) => {
    const build = foremost(status);
    if (!build)
      return fill(
        latest,
        h(
          "section.card",
          empty(
            "Nothing has been built yet",
            "Tick what you want and press Build. With nothing ticked, the whole project is built.",
          ),
        ),
      );
    if (shown?.id !== build.id) {
      shown?.ended.abort();
      const ended = new AbortController();
      shown = { id: build.id, ended, report: build_report(build.id, AbortSignal.any([signal, ended.signal])) };
      fill(latest, shown.report);
    }
    shown.report.update(build);
    const others = status.builds.filter((other) => other !== build).slice(0, 5);
    const key = others.map((other) => [other.id, other.state]).join();
    if (key !== listed)
      refill(
        recent,
        others.length > 0 && card("Other builds", h("a.link", { href: "#/builds" }, "All"), build_table(others)),
      );
    listed = key;
  });
  return h("div.home", chooser(signal), h("div.stack", latest, recent));
}
