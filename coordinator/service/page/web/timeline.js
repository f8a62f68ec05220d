// What ran where and when. A large build shows each machine's load, and only its longest actions.
import { get } from "./api.js";
import { card, colour_of, duration, h, link_to, loader, percent, plural, svg, tabs } from "./dom.js";

const max_rows = 8;

// Actions that overlap go in different rows. Where there are too many, the shortest are left out.
function rows_of(spans) {
  const overlap = (a, b) => a.start_us < b.start_us + b.duration_us && b.start_us < a.start_us + a.duration_us;
  const fit = (ordered) => {
    const rows = Array.from({ length: max_rows }, () => []);
    for (const span of ordered) rows.find((row) => !row.some((other) => overlap(span, other)))?.push(span);
    return rows.filter((row) => row.length > 0);
  };
  // In order of starting takes the fewest rows.
  const rows = fit(spans.toSorted((a, b) => a.start_us - b.start_us));
  if (rows.flat().length === spans.length) return rows;
  return fit(spans.toSorted((a, b) => b.failed - a.failed || b.duration_us - a.duration_us));
}

function bar({ name, platform, start_us, duration_us, failed }, end_us, zoom) {
  return h(
    failed ? "a.span.failed" : "a.span",
    {
      href: link_to("asset", { name, platform }),
      title: `${name} (${platform})\n${duration(duration_us)}${failed ? ", failed" : ""}`,
      tabindex: -1,
      style: { ...colour_of(name), left: percent(start_us, end_us), width: percent(duration_us, end_us) },
    },
    (zoom * duration_us) / end_us > 0.05 && h("span", name.split("/").pop()),
  );
}

function load_chart(busy_us, { step_us, end_us }) {
  const most = Math.max(...busy_us, step_us);
  const steps = busy_us.map((time) => `V${1 - time / most}h1`).join("");
  return svg(
    "svg.load",
    { viewBox: `0 0 ${end_us / step_us} 1`, preserveAspectRatio: "none" },
    svg("title", `Actions running at once: up to ${Math.round(most / step_us)}`),
    svg("path", { d: `M0 1${steps}V1z` }),
  );
}

function axis(end_us, zoom) {
  const rough = end_us / (7 * zoom);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= rough);
  return Array.from({ length: Math.floor(end_us / step - 0.3 / zoom) + 1 }, (_, i) =>
    h("span", { style: { left: percent(i * step, end_us) } }, i === 0 ? "0" : duration(i * step)),
  );
}

function chart(timeline, zoom) {
  const end_us = Math.max(timeline.end_us, 1);
  const lane = ({ worker, actions, busy_us, spans }) => {
    const rows = rows_of(spans);
    return h(
      "div.lane",
      h(
        "div.machine",
        h("b.cut", { title: worker }, worker || "This machine"),
        h("span.muted", plural(actions, "action")),
      ),
      h(
        "div.tracks",
        { style: { "--row": rows.length > 4 ? "14px" : "22px" } },
        rows.flat().length < actions && load_chart(busy_us, timeline),
        rows.map((row) =>
          h(
            "div.track",
            row.map((span) => bar(span, end_us, zoom)),
          ),
        ),
      ),
    );
  };
  return h(
    "div.lanes",
    { style: { width: `${100 * zoom}%` } },
    h("div.lane.axis", h("div.machine"), h("div.tracks", axis(end_us, zoom))),
    timeline.machines.map(lane),
  );
}

// Hidden until an action has run.
export function timeline_card(id, signal) {
  const [body, note] = [h("div.timeline"), h("span.muted.grow")];
  let zoom = 1;
  const load = loader(body, signal, async (own) => {
    const timeline = await get("timeline", { id }, own);
    const total = (key) => timeline.machines.reduce((sum, machine) => sum + key(machine), 0);
    const [all, kept] = [total((machine) => machine.actions), total((machine) => machine.spans.length)];
    element.hidden = all === 0;
    note.textContent = kept < all ? `The load, and the longest of ${plural(all, "action")}` : "";
    return chart(timeline, zoom);
  });
  const zooms = tabs(
    "Zoom",
    [1, 4, 16].map((factor) => [factor, `${factor}×`]),
    zoom,
    (factor) => ((zoom = factor), load()),
  );
  const element = card("Timeline", [note, zooms], body);
  return Object.assign(element, { load, hidden: true });
}
