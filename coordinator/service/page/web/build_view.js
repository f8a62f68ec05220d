// One build, followed as it goes: progress, problems and timeline.
import { get, on_status } from "./api.js";
import { failure, fill, h, loader } from "./dom.js";
import { done_in, is_active, problem_cards, progress_panel } from "./progress.js";
import { timeline_card } from "./timeline.js";

const detail_interval_ms = 1000;

// `update` takes each summary of the build.
export function build_report(id, signal) {
  const [panel, problems, timeline] = [progress_panel(signal), h("div.stack"), timeline_card(id, signal)];
  let offset = 0;
  const load_problems = loader(problems, signal, (own) =>
    problem_cards(own, id, offset, (to) => ((offset = to), load_problems())),
  );
  let [latest, timer, seen] = [null, null, {}];

  function load_details() {
    clearTimeout(timer);
    timer = null;
    const now = {
      problems: [latest.state, latest.problem_count, latest.warning_count].join(),
      work: [latest.state, done_in(latest)].join(),
    };
    if (now.problems !== seen.problems) load_problems();
    if (now.work !== seen.work) timeline.load();
    seen = now;
  }

  const report = h("div.stack", panel, problems, timeline);
  report.update = (build) => {
    if (latest && !is_active(latest)) return;
    const is_urgent = !latest || !is_active(build);
    panel.update((latest = build));
    if (is_urgent) load_details();
    else timer ??= setTimeout(load_details, detail_interval_ms);
  };
  return report;
}

export function build_view(parameters, signal) {
  const id = Number(parameters.get("id"));
  const report = build_report(id, signal);
  const view = h("div.stack");
  get("build", { id, limit: 0 }, signal).then(
    (build) => {
      fill(view, h("div.title", h("h1", `Build #${id}`)), report);
      report.update(build);
      if (!is_active(build)) return;
      on_status(signal, async ({ builds }) =>
        report.update(builds.find((each) => each.id === id) ?? (await get("build", { id, limit: 0 }))),
      );
    },
    (error) => fill(view, failure(error, "This build cannot be shown")),
  );
  return view;
}
