// How a build is shown: its state, its progress, its problems, and its row in a list.
import { get, post } from "./api.js";
import {
  asset_link,
  count,
  duration,
  editor_link,
  failure,
  h,
  icon,
  link_to,
  moment,
  pager,
  percent,
  plural,
  table,
  type_tag,
} from "./dom.js";

const origins = { page: "from this page", command_line: "from the command line", assets: "for an engine or a preview" };
const headlines = {
  waiting: "Waiting to start",
  running: "Building",
  succeeded: "Built",
  failed: "Build failed",
  cancelled: "Cancelled",
};
const problems_per_page = 20;

export const is_active = (build) => build.state === "waiting" || build.state === "running";
export const done_in = ({ actions }) => actions.ran + actions.cached + actions.failed + actions.skipped;
const state_mark = (state) => h(`span.mark.${state}`, { role: "img", "aria-label": state }, icon(state));

// The build that someone would look for: previews and engines make many small ones.
export function foremost({ builds }) {
  const ordered = builds.filter((build) => build.origin !== "assets");
  return ordered.findLast(is_active) ?? ordered[0] ?? builds[0];
}

const platforms_of = ({ platforms }) => (platforms.includes("all") ? "all platforms" : platforms.join(", "));

function subject_of({ origin, targets, target_count }) {
  if (target_count === 0) return origin === "assets" ? "Requested assets" : "Everything";
  return targets.slice(0, 2).join(", ") + (target_count > 2 ? ` and ${count(target_count - 2)} more` : "");
}

export function activity_badge(status) {
  const build = status.builds.findLast(is_active) ?? foremost(status);
  if (!build) return null;
  const text =
    build.state === "running"
      ? `${count(done_in(build))} of ${count(done_in(build) + build.actions.pending)}`
      : build.problem_count > 0
        ? plural(build.problem_count, "problem")
        : headlines[build.state];
  return h(
    "a.activity",
    { href: link_to("build", { id: build.id }), "data-key": "activity" },
    state_mark(build.state),
    text,
  );
}

function progress_bar({ actions, state }) {
  const parts = [
    ["ran", "cooked"],
    ["cached", "from the cache"],
    ["up_to_date", "up to date"],
    ["failed", "failed"],
    ["skipped", "skipped"],
    ["pending", "to go"],
  ].filter(([key]) => actions[key] > 0);
  const total = parts.reduce((sum, [key]) => sum + actions[key], 0);
  if (total === 0 && state !== "running") return null;
  return [
    h(
      "div.bar",
      { role: "progressbar", "aria-valuemax": total, "aria-valuenow": total - actions.pending },
      parts.map(([key]) => h(`span.${key}`, { style: { width: percent(actions[key], total) } })),
    ),
    h(
      "div.legend",
      total === 0 && "Looking for changes…",
      parts.map(([key, label]) =>
        h(
          "span",
          h(`i.${key}`),
          h("b", count(actions[key])),
          label,
          key === "ran" && actions.remote > 0 && `, ${count(actions.remote)} on the farm`,
        ),
      ),
    ),
  ];
}

// Kept for as long as the build is shown, so that its button is not replaced under a click.
export function progress_panel(signal) {
  const [heading, body, clock] = [h("div.heading"), h("div"), h("span.clock")];
  let ticker = null;
  signal.addEventListener("abort", () => clearInterval(ticker));
  const cancel = h(
    "button",
    {
      id: "cancel",
      onclick: () => post("cancel", { id: panel.dataset.id }).catch((error) => body.append(failure(error))),
    },
    "Cancel",
  );
  const panel = h("section.card.progress", h("div.row", heading, cancel), body);
  panel.update = (build) => {
    Object.assign(panel.dataset, { id: build.id, state: build.state });
    cancel.hidden = !is_active(build) || build.origin !== "page";
    const headline = build.state === "succeeded" && done_in(build) === 0 ? "Up to date" : headlines[build.state];
    const about = [subject_of(build), platforms_of(build), origins[build.origin], moment(build.started_ms)];
    heading.replaceChildren(
      state_mark(build.state),
      h("div.grow", h("h2", headline), h("p.muted", about.filter(Boolean).join(" · "))),
      clock,
    );
    // No news comes while one long action runs.
    const heard = performance.now();
    clock.textContent = build.state === "waiting" ? "" : duration(build.duration_us);
    clearInterval(ticker);
    if (build.state === "running")
      ticker = setInterval(
        () => (clock.textContent = duration(build.duration_us + 1000 * (performance.now() - heard))),
        500,
      );
    body.replaceChildren(
      h(
        "div",
        progress_bar(build),
        build.error && h("pre.message", build.error),
        build.state === "running" &&
          h(
            "ul.running",
            build.running
              .slice(0, 4)
              .map((run) =>
                h(
                  "li",
                  type_tag(run.name),
                  asset_link(run.name, run.platform),
                  h("span.muted", `${run.platform} · ${run.worker || "this machine"}`),
                ),
              ),
          ),
      ),
    );
  };
  return panel;
}

// One asset that failed in one way, on each of these platforms.
function problem_item(alike) {
  const { name, platform, message, file, line } = alike[0];
  const [{ wanted_by }] = alike.toSorted((a, b) => b.wanted_by.length - a.wanted_by.length);
  const user = (text) => (text.includes("*") || text === "..." ? h("code", text) : asset_link(text, platform));
  return h(
    "li.problem",
    h(
      "div.row",
      type_tag(name),
      asset_link(name, platform),
      alike.map((each) => h("span.pill", each.platform)),
      h("span.grow"),
      editor_link(file, line),
    ),
    h("pre.message", message),
    wanted_by.length > 0 &&
      h(
        "p.chain",
        h("span.muted", "Needed by"),
        wanted_by.map((text, i) => [i > 0 && h("span.muted", "←"), user(text)]),
      ),
  );
}

// A page of the build's problems, and its warnings.
export async function problem_cards(signal, id, offset, go) {
  const build = await get("build", { id, offset, limit: problems_per_page }, signal);
  const left_out = build.problem_count - build.problems_kept;
  return [
    build.problem_count > 0 &&
      h(
        "section.card.problems",
        h(
          "header",
          h("h2", plural(build.problem_count, "problem")),
          left_out > 0 && h("span.muted", `The first ${count(build.problems_kept)} are kept`),
          pager(offset, problems_per_page, build.problems_kept, go),
        ),
        h(
          "ul",
          [...Map.groupBy(build.problems, ({ name, message }) => `${name}\0${message}`).values()].map(problem_item),
        ),
      ),
    build.messages.length > 0 &&
      h(
        "details.card",
        h(
          "summary",
          build.warning_count > 0 ? plural(build.warning_count, "warning") : plural(build.messages.length, "note"),
        ),
        h(
          "div.log",
          build.messages.map(({ level, message }) => h(`pre.${level}`, message)),
        ),
      ),
  ];
}

export function build_table(builds) {
  const outcome = ({ actions, problem_count, error }) =>
    [
      actions.ran > 0 && `${count(actions.ran)} cooked`,
      actions.cached > 0 && `${count(actions.cached)} cached`,
      problem_count > 0 && plural(problem_count, "problem"),
      error && "could not run",
    ]
      .filter(Boolean)
      .join(", ") || "Nothing cooked";
  return h(
    "div.builds",
    table(
      ["Build", "Platforms", "Outcome", ">Took", ">Started"],
      builds.map((build) => [
        h(
          "a.row",
          { href: link_to("build", { id: build.id }), title: origins[build.origin], "data-key": `build ${build.id}` },
          state_mark(build.state),
          h("span.muted", `#${build.id}`),
          h("span.cut", subject_of(build)),
        ),
        platforms_of(build),
        is_active(build) ? headlines[build.state] : outcome(build),
        !is_active(build) && duration(build.duration_us),
        moment(build.started_ms),
      ]),
    ),
  );
}
