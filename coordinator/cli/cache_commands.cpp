// kiln cache stats, gc, verify and forget.
#include "common/machine.hpp"
#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/build/forget.hpp"
#include "coordinator/cache/server.hpp"
#include "coordinator/cli/commands.hpp"
#include "coordinator/cli/console.hpp"

#include <fmt/format.h>

#include <numeric>

namespace kiln::cli {
namespace {

using cache::FolderStore;

// The folder that --cache names, or else the local cache.
struct ChosenFolder {
    std::string path;
    std::optional<std::uint64_t> limit;
    bool is_local = true;
    bool is_writable = true;
};

ChosenFolder choose_folder(const Options& options) {
    const project::Preferences& asked = options.locations.preferences;
    const project::Preferences settled = options.settled_preferences();
    if (!asked.shared_cache) {
        if (!settled.local_cache)
            throw Error("there is no local cache, since neither $XDG_CACHE_HOME nor $HOME is set");
        return {*settled.local_cache, settled.local_cache_size};
    }
    if (project::is_url(*asked.shared_cache)) {
        throw UsageError("{} cannot list its files; run this on the server, with --cache and its folder",
                         cache::Server(*asked.shared_cache, settled).label);
    }
    if (!status_of(join_path(*asked.shared_cache, "ac").c_str()))
        throw_system_error(*asked.shared_cache, "find a cache there");
    return {*asked.shared_cache, std::nullopt, false, asked.writes_shared_cache.value_or(false)};
}

std::uint64_t size_of(const std::vector<FolderStore::Item>& items) {
    return std::transform_reduce(items.begin(), items.end(), std::uint64_t{0}, std::plus(),
                                 std::mem_fn(&FolderStore::Item::size));
}

}  // namespace

int cache_stats_command(const Options& options) {
    const ChosenFolder folder = choose_folder(options);
    const FolderStore store(folder.path, FolderStore::Use::read_only);
    const std::vector<FolderStore::Item> items = store.items();
    fmt::print("folder   {}\nfiles    {}\nsize     {}\n", printable(folder.path), items.size(),
               format_size(size_of(items)));
    if (!folder.is_local) return 0;
    const FolderStore::Usage usage = store.usage();
    fmt::print("limit    {}\nhits     {}\nmisses   {}\n", format_size(folder.limit.value_or(0)), usage.hits,
               usage.misses);
    return 0;
}

int cache_gc_command(const Options& options) {
    ChosenFolder folder = choose_folder(options);
    try {
        if (options.max_size) folder.limit = parse_size(*options.max_size);
    } catch (const Error& error) {
        throw UsageError("--max-size: {}", error.what());
    }
    if (!folder.limit) throw UsageError("a shared cache has no limit of its own, so give --max-size");
    FolderStore store(folder.path, folder.is_local ? FolderStore::Use::own : FolderStore::Use::shared);
    const std::vector<FolderStore::Item> evicted = store.shrink_to(*folder.limit);
    fmt::print("removed {} files, {}; {} is left\n", evicted.size(), format_size(size_of(evicted)),
               format_size(store.usage().bytes));
    return 0;
}

int cache_verify_command(const Options& options) {
    const ChosenFolder folder = choose_folder(options);
    // Reading must not count as use.
    FolderStore store(folder.path, FolderStore::Use::read_only);
    const std::vector<FolderStore::Item> items = store.items();
    std::atomic<std::size_t> damaged = 0;
    graph::TaskPool pool(core_count());
    for (const FolderStore::Item& item : items) {
        pool.spawn([&] {
            const cache::ObjectName name = cache::ObjectName::parse(item.path).value_or(cache::ObjectName());
            const std::optional<std::string> file = store.get(name);
            if (!file || cache::unseal(name, *file)) return;
            ++damaged;
            fmt::print("damaged: {}\n", item.path);
            if (folder.is_writable) remove_file(join_path(folder.path, item.path));
        });
    }
    pool.wait();
    fmt::print("checked {} files: {} damaged{}\n", items.size(), damaged.load(),
               damaged == 0         ? ""
               : folder.is_writable ? ", and removed"
                                    : "; add --cache-write to remove them");
    return damaged == 0 ? 0 : 1;
}

int cache_forget_command(const Options& options) {
    const std::string name = options.single_name();
    Console console;
    build::Workspace workspace(options.locations, build::Layout::Use::write, console);
    cache::Cache cache(workspace.preferences, 1, [&](const std::string& message) { console.warn(message); });
    int status = 0;
    for (const project::Platform* platform : workspace.choose_platforms(options.platforms)) {
        const build::Forgotten forgotten = build::forget(workspace, cache, *platform, name);
        const std::string subject = printable(fmt::format("'{}' ({})", name, platform->name));
        if (!forgotten.from.empty())
            fmt::print("forgot {} in {}\n", subject, fmt::join(forgotten.from, " and "));
        if (forgotten.from.empty() && forgotten.still_in.empty())
            fmt::print("nothing is kept for {}\n", subject);
        for (const std::string& tier : forgotten.still_in) {
            console.note(fmt::format(
                "{} may still have {}; forgetting it needs access, and for a shared cache --cache-write",
                tier, subject));
            status = 1;
        }
    }
    return status;
}

}  // namespace kiln::cli
