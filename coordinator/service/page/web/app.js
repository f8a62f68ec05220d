// The frame: chooses the view from the address, and keeps the search box, the status and the theme going.
import { follow, get, pause, session, take_token } from "./api.js";
import { asset_view } from "./asset_view.js";
import { assets_view } from "./assets_view.js";
import { build_view } from "./build_view.js";
import { builds_view } from "./builds_view.js";
import { empty, failure, fill, h, icon, link_to, refill } from "./dom.js";
import { farm_view } from "./farm_view.js";
import { home_view } from "./home_view.js";
import { activity_badge } from "./progress.js";

// With the section that each belongs to.
const views = new Map([
  ["", [home_view, "#/"]],
  ["assets", [assets_view, "#/assets"]],
  ["asset", [asset_view, "#/assets"]],
  ["builds", [builds_view, "#/builds"]],
  ["build", [build_view, "#/builds"]],
  ["farm", [farm_view, "#/farm"]],
]);
const [main, search, offline, activity, theme] = ["view", "search", "offline", "activity", "theme"].map((id) =>
  document.getElementById(id),
);
let shown = new AbortController();

function route() {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash);
  return [path, new URLSearchParams(query)];
}

function show_locked() {
  fill(
    main,
    empty(
      "This page needs its token",
      "Open the whole address that ",
      h("code", "kiln serve"),
      " printed. It changes each time the service starts.",
    ),
  );
}

async function show() {
  if (take_token()) return location.reload();
  shown.abort();
  const { signal } = (shown = new AbortController());
  const [path, parameters] = route();
  const [view, section] = views.get(path) ?? [() => empty("There is no such page")];
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === section ? "page" : null;
  if (document.activeElement !== search) search.value = parameters.get("q") ?? "";
  try {
    session.project = await get("project", {}, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) return show_locked();
    fill(main, failure(error, "The project cannot be opened"));
    await pause(2000);
    return signal.aborted || show();
  }
  document.title = `${session.project.name} · Kiln`;
  fill(document.getElementById("project"), session.project.name);
  fill(main, view(parameters, signal));
  if (document.activeElement !== search) main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function take_status(status) {
  const has_ended = session.status && session.status.ended !== status.ended;
  session.status = status;
  offline.hidden = true;
  refill(activity, activity_badge(status));
  session.events.dispatchEvent(new Event("status"));
  if (has_ended) session.events.dispatchEvent(new Event("ended"));
}

function lose_status(error) {
  offline.hidden = error.status === 401;
  if (error.status === 401) {
    shown.abort();
    show_locked();
  }
}

function search_for(q) {
  const [path, parameters] = route();
  if (path !== "assets") return location.assign(link_to("assets", { q }));
  history.replaceState(null, "", link_to("assets", { ...Object.fromEntries(parameters), q }));
  session.events.dispatchEvent(new Event("search"));
}

// The arrow keys lead from the search box through its results.
function on_key(event) {
  const { key, target } = event;
  const results = [search, ...main.querySelectorAll(".results a.asset")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (key === "/" && !target.matches("input[type=search]")) {
    search.focus();
    search.select();
  } else if (key === "Enter" && target === search) {
    if (results[1]) results[1].click();
    else search_for(search.value);
  } else if (step && results.includes(target)) {
    results[results.indexOf(target) + step]?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

function set_theme(name) {
  if (name) document.documentElement.dataset.theme = name;
}

set_theme(localStorage.getItem("theme"));
fill(theme, icon("theme")).addEventListener("click", () => {
  const now =
    document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.setItem("theme", now === "dark" ? "light" : "dark");
  set_theme(localStorage.getItem("theme"));
});
search.addEventListener("input", () => search_for(search.value));
document.addEventListener("keydown", on_key);
addEventListener("hashchange", show);
take_token();
show();
follow("status", {}, new AbortController().signal, take_status, lose_status);
