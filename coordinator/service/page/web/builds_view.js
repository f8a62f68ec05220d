// Past builds.
import { get, on_build_end } from "./api.js";
import { empty, h, loader } from "./dom.js";
import { build_table } from "./progress.js";

export function builds_view(parameters, signal) {
  const list = h("section.card");
  const load = loader(list, signal, async (own) => {
    const { builds } = await get("builds", {}, own);
    return builds.length > 0
      ? build_table(builds)
      : empty("No builds yet", "Builds from this page, the command line and engines all show here.");
  });
  load();
  on_build_end(signal, () => load());
  return h("div.stack", h("div.title", h("h1", "History")), list);
}
