#include "coordinator/build/workspace.hpp"

#include "common/environment.hpp"
#include "common/machine.hpp"
#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/execute/local_executor.hpp"

#include <algorithm>
#include <cstdlib>

namespace kiln::build {
namespace {

unsigned thread_count() {
    const long count = std::strtol(user_variable("KILN_THREADS").value_or("").c_str(), nullptr, 10);
    return count > 0 && count <= 1024 ? static_cast<unsigned>(count) : core_count();
}

std::vector<std::string> joined(std::vector<std::string> first, const std::vector<std::string>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

std::string shared_note_in(const Layout& layout) {
    return layout.state() + "/shared";
}

}  // namespace

Workspace::Workspace(const Locations& locations, Layout::Use use, Observer& reported_to)
    : observer(reported_to),
      layout(locations, use, observer),
      project(project::load_project(layout.root())),
      preferences(project::settle_preferences(project.preferences, locations.preferences)),
      sources(project, joined(layout.own_folders(), caches_in_project(preferences))),
      system(project, {layout.root(), layout.out(), layout.state_root()}),
      pool(thread_count()),
      store(layout.state(),
            use == Layout::Use::write ? state::Store::Access::read_write : state::Store::Access::read_only,
            pool),
      out(layout.out(), Layout::out_ledger_in(layout.state())),
      intermediates(layout.state() + "/intermediate", layout.state() + "/intermediate-outputs") {
    if (use == Layout::Use::write) remove_sandboxes();
    if (store.was_damaged())
        observer.warn(fmt::format("{}: the state is damaged, so everything is built again", layout.state()));
    for (const project::Platform& platform : project.platforms) {
        if (is_within(layout.root(), out.path_of(platform.name))) {
            throw UsageError("--out: outputs for '{}' would land on the project itself", platform.name);
        }
    }
}

std::vector<const project::Platform*> Workspace::choose_platforms(
    const std::vector<std::string>& names) const {
    std::vector<std::string> known = {"all"};
    std::ranges::transform(project.platforms, std::back_inserter(known), &project::Platform::name);
    for (const std::string& name : names) {
        if (std::ranges::count(known, name) == 0)
            throw UsageError("unknown platform '{}'{}", name, suggest(name, known));
    }
    if (names.empty()) return {&project.platforms.front()};
    std::vector<const project::Platform*> chosen;
    for (const project::Platform& platform : project.platforms) {
        if (std::ranges::count(names, platform.name) + std::ranges::count(names, "all") > 0)
            chosen.push_back(&platform);
    }
    return chosen;
}

const project::Platform& Workspace::choose_platform(const std::vector<std::string>& names) const {
    const std::vector<const project::Platform*> chosen = choose_platforms(names);
    if (chosen.size() > 1) throw UsageError("this command takes one platform");
    return *chosen.front();
}

std::string Workspace::path_of(NodeId node) {
    if (nodes.kind(node) == Kind::system) return system.on_disk(nodes.text(node));
    if (!nodes.has(node, flag::derived)) return sources.path_of(nodes.text(node));
    return tree_for(nodes.has(node, flag::intermediate)).path_of(nodes.view(node).name());
}

OutputSet Workspace::outputs_of(NodeId action, bool with_files) const {
    OutputSet outputs{.platform = nodes.platform(action)};
    if (nodes.has(action, flag::several_outputs)) {
        for (const flatbuffers::String* name : *nodes.action(action)->declared())
            outputs.declared.push_back(name->str());
    } else {
        outputs.declared.emplace_back(nodes.text(action));
    }
    if (with_files) outputs.files = nodes.output_files(action);
    return outputs;
}

std::vector<std::string> Workspace::caches_in_project(const project::Preferences& chosen) const {
    std::vector<std::string> folders;
    for (const std::optional<std::string>& location : {chosen.local_cache, chosen.shared_cache}) {
        if (!location || !location->starts_with('/')) continue;
        // Without following links, so that a no-op never waits for a file server.
        if (*location == layout.root()) throw UsageError("a cache cannot be the project's own folder");
        if (is_within(*location, layout.root())) folders.push_back(real_path(*location));
    }
    return folders;
}

bool Workspace::has_shared(std::string_view request) const {
    const std::string path = shared_note_in(layout);
    // The cache may evict, so each night's build checks again.
    const auto long_ago = std::chrono::system_clock::now().time_since_epoch() - std::chrono::hours(12);
    const std::optional<FileStatus> status = status_of(path.c_str());
    return status && std::chrono::nanoseconds(status->modified_ns) > long_ago &&
           File::open(path).read_all() == request;
}

void Workspace::note_shared(std::string_view request) const {
    if (!has_shared(request))
        replace_file(shared_note_in(layout), [&](const File& file) { file.write(request); });
}

void Workspace::note_unshared_results() const {
    remove_file(shared_note_in(layout));
}

void Workspace::remove_sandboxes() const {
    remove_tree(execute::sandboxes_in(layout.state()));
}

void Workspace::tidy_up() {
    store.flush();
    out.remove_staging();
    intermediates.remove_staging();
}

}  // namespace kiln::build
