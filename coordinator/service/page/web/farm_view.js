// The farm's workers and the builds that use them, asked again while the view is in sight.
import { get, pause } from "./api.js";
import { card, count, empty, h, loader, meter, size, table } from "./dom.js";

const sum = (items, key) => items.reduce((total, item) => total + (item[key] ?? 0), 0);
const figure = (value, label) => h("section.card.figure", h("b", value), h("span.muted", label));

function worker_row({
  worker,
  problem,
  slots,
  busy_slots,
  labels,
  why_idle,
  why_no_tools,
  store_bytes,
  available_memory_bytes,
}) {
  if (problem !== undefined)
    return [h("b", worker), h("span.pill.failed", "no answer"), "", h("span.muted", problem), "", ""];
  return [
    h("b", worker),
    h("div.row", meter(busy_slots, slots), `${busy_slots}/${slots}`),
    labels.map((label) => h("span.pill", label)),
    h("span.muted", why_no_tools && "Runs no tools. ", why_idle),
    size(available_memory_bytes),
    size(store_bytes),
  ];
}

function build_rows(builds) {
  const groups = Map.groupBy(builds, ({ user, project, priority }) => JSON.stringify([user, project, priority]));
  return [...groups].map(([key, parts]) => [
    ...JSON.parse(key),
    count(sum(parts, "busy_slots")),
    count(sum(parts, "waiting")),
  ]);
}

function farm_cards({ configured, workers, problems }) {
  if (!configured) {
    return h(
      "section.card",
      empty(
        "This project has no farm",
        "Everything is cooked on this machine. To share the work, list workers under ",
        h("code", "[farm]"),
        " in kiln.toml, or start ",
        h("code", "kiln serve"),
        " with ",
        h("code", "--worker"),
        ".",
      ),
    );
  }
  const answering = workers.filter((worker) => worker.problem === undefined);
  const builds = answering.flatMap((worker) => worker.builds);
  return [
    h(
      "div.figures",
      figure(`${answering.length} of ${workers.length}`, "workers answer"),
      figure(`${count(sum(workers, "busy_slots"))} of ${count(sum(workers, "slots"))}`, "slots busy"),
      figure(count(sum(builds, "waiting")), "actions waiting"),
    ),
    problems.length > 0 &&
      h(
        "section.card",
        h(
          "div.log",
          problems.map((problem) => h("pre.warning", problem)),
        ),
      ),
    builds.length > 0 &&
      card("Builds", null, table(["User", "Project", "Priority", ">Slots", ">Waiting"], build_rows(builds))),
    card(
      "Workers",
      null,
      table(["Worker", "Busy", "Labels", "Notes", ">Memory free", ">Store"], workers.map(worker_row)),
    ),
  ];
}

export function farm_view(parameters, signal) {
  const body = h("div.stack.farm");
  const load = loader(body, signal, async (own) => farm_cards(await get("farm", {}, own)));
  (async () => {
    for (await load(); !signal.aborted; document.hidden || (await load())) await pause(2000);
  })();
  return h("div.stack", h("div.title", h("h1", "Farm")), body);
}
