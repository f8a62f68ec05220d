// One asset: its preview, how it is made, its log, and its dependencies.
import { get, get_blob, on_build_end, platform_in, post, session } from "./api.js";
import {
  asset_link,
  card,
  duration,
  editor_link,
  empty,
  facts,
  failure,
  fill,
  h,
  icon,
  link_to,
  loader,
  moment,
  name_label,
  platform_tabs,
  plural,
  refill,
  size,
  type_tag,
} from "./dom.js";
import { graph_card } from "./graph.js";
import { preview_card } from "./preview.js";
import { is_active } from "./progress.js";

const states = { built: "built", failed: "failed", unbuilt: "not built yet", source: "source", absent: "missing" };

function about_card({ rule, run, size: bytes, explanation, platform, name }) {
  if (!rule)
    return card(
      "About",
      null,
      facts([
        ["Size", bytes !== undefined && size(bytes)],
        ["Rule", "None makes it"],
        ["Missing", explanation],
      ]),
    );
  const [, file, line] = /^(.*):(\d+)$/.exec(rule.place) ?? [];
  const others = rule.outputs.filter((output) => output !== name);
  return card(
    "How it is made",
    editor_link(file, line, "Rule"),
    facts([
      ["Input", rule.input && (rule.input === name ? name_label(name) : asset_link(rule.input, platform))],
      ["Processor", rule.processor],
      ["Command", rule.command.length > 0 && h("code", rule.command.join(" "))],
      ["Made with", others.length > 0 && others.map((output) => asset_link(output, platform))],
      run && ["Last ran", `${moment(run.finished_ms)}, in ${duration(run.duration_us)}`],
      run && ["Where", run.reused_from ? `Reused from ${run.reused_from}` : run.worker || "This machine"],
      run && ["Because", run.reason],
    ]),
  );
}

function settings_card(settings) {
  const text_of = (value) =>
    (Array.isArray(value)
      ? value.join(", ")
      : String(typeof value === "number" && value % 1 ? Number(value.toPrecision(7)) : value)) || "–";
  const list = (some) => facts(some.map(({ name, value, help }) => [h("span", { title: help }, name), text_of(value)]));
  const { given = [], usual = [] } = Object.groupBy(settings, (each) =>
    text_of(each.value) === text_of(each.default) ? "usual" : "given",
  );
  return (
    settings.length > 0 &&
    card(
      "Settings",
      null,
      h(
        "div.settings",
        given.length > 0 && list(given),
        usual.length > 0 &&
          h("details", { open: usual.length <= 8 }, h("summary", plural(usual.length, "default")), list(usual)),
      ),
    )
  );
}

function log_card({ log }) {
  const entry = ({ level, file, line, message }) =>
    h(
      "div.row",
      h(`pre.grow.${level}`, file && `${file}${line ? `:${line}` : ""}: `, message),
      editor_link(file, line, "Open"),
    );
  return log.length > 0 && card("Log", null, h("div.log", log.map(entry)));
}

function why_card(subject, signal) {
  const body = h("div.log");
  const load = loader(body, signal, async (own) => h("pre", (await get("why", subject, own)).text));
  return h(
    "details.card",
    { ontoggle: ({ target }) => target.open && load() },
    h("summary", "Why did it run, and would it now?"),
    body,
  );
}

async function download(subject) {
  const href = URL.createObjectURL(await get_blob("cooked", subject));
  h("a", { href, download: subject.name.split("/").pop() }).click();
  URL.revokeObjectURL(href);
}

async function build({ name, platform }) {
  location.hash = link_to("build", { id: (await post("build", {}, { targets: [name], platforms: [platform] })).id });
}

export function asset_view(parameters, signal) {
  const subject = { name: parameters.get("name") ?? "", platform: platform_in(parameters) };
  const [tools, notice, preview, log, side] = [h("div.row"), h("div"), h("div"), h("div"), h("div.stack")];
  const [state, graph] = [h("span"), graph_card(subject, signal)];
  const attempt = (work) => () =>
    work(subject).then(
      () => fill(notice),
      (error) => fill(notice, h("section.card", failure(error))),
    );

  const load = loader(side, signal, async (own) => {
    const asset = await get("asset", subject, own);
    const is_file = asset.rule && !subject.name.endsWith("/");
    fill(state, h(`span.pill.${asset.state}`, states[asset.state]));
    refill(
      tools,
      editor_link(asset.source, 0),
      is_file && h("button", { "data-key": "download", onclick: attempt(download) }, icon("download"), "Download"),
      asset.rule && h("button.primary", { "data-key": "build", onclick: attempt(build) }, icon("play"), "Build"),
    );
    if (is_file && !preview.firstChild)
      fill(
        preview,
        preview_card(subject, asset, signal, () => load()),
      );
    fill(
      log,
      asset.run && log_card(asset.run),
      asset.state === "absent" &&
        h("section.card", empty("There is no such asset", "No file has this name, and no rule builds it.")),
    );
    graph.load(asset);
    return [about_card(asset), settings_card(asset.rule?.settings ?? [])];
  });
  load();
  // Asking sets a running build aside, and small builds come in bursts.
  let timer = null;
  on_build_end(signal, () => {
    clearTimeout(timer);
    if (!session.status.builds.some(is_active)) timer = setTimeout(load, 500);
  });

  return h(
    "div.stack",
    h(
      "div.title",
      type_tag(subject.name),
      h("h1", name_label(subject.name)),
      state,
      h("span.grow"),
      platform_tabs(subject.platform, "asset", parameters),
      tools,
    ),
    notice,
    h("div.columns", h("div.stack", preview, log, graph, why_card(subject, signal)), side),
  );
}
