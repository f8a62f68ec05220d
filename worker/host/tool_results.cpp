#include "worker/host/tool_results.hpp"

#include "common/file.hpp"
#include "common/name.hpp"
#include "common/text.hpp"
#include "vfs/output_files.hpp"
#include "vfs/tool_paths.hpp"

#include <algorithm>

namespace kiln::worker {
namespace {

using vfs::Place;
using wire::EntryType;

std::string_view without_slash(std::string_view output) {
    return output.substr(0, output.size() - (output.ends_with('/') ? 1 : 0));
}

bool is_plain_file(const Place& place) {
    return place.error == 0 && place.type == EntryType::file && !is_within(place.path, "/proc");
}

class Collector {
public:
    Collector(vfs::Overlay& overlay, const vfs::Root& root) : overlay_(overlay), root_(root) {}

    void add(const std::string& output) {
        const std::string name(without_slash(output));
        const Place place = overlay_.resolve(vfs::project_path, name, {});
        if (place.error != 0 || place.type == EntryType::none)
            throw Error("the tool exited with status 0, but did not write its output '{}'", output);
        if (place.type == EntryType::folder && !output.ends_with('/'))
            throw Error("its output '{0}' is a folder; for that, the rule must say '{0}/'", output);
        if (place.type != EntryType::folder && output.ends_with('/'))
            throw Error("its output '{}' is not a folder", output);
        add(name, place);
    }

    std::vector<wire::OutputT> stage(const std::string& staging, unsigned umask) {
        std::vector<wire::OutputT> outputs;
        for (const auto& [name, path] : paths_) {
            wire::OutputT& output = outputs.emplace_back();
            output.name = name;
            output.path = staging + std::to_string(outputs.size());
            struct stat raw{};
            if (stat(path.c_str(), &raw) != 0) throw_system_error(name, "examine");
            const unsigned mode = (raw.st_mode & S_IXUSR) != 0 ? 0777 : 0666;
            const bool is_only_ours = raw.st_nlink == 1 && movable_uses_[path] == 1;
            if (!is_only_ours || chmod(path.c_str(), mode & ~umask) != 0 ||
                rename(path.c_str(), output.path.c_str()) != 0) {
                copy_file(path, output.path, mode);
                chmod(output.path.c_str(), mode & ~umask);
            }
            const Content content = hash_file(output.path).content;
            output.digest = content.digest;
            output.size = content.size;
            output.executable = content.executable;
        }
        return outputs;
    }

private:
    void add(const std::string& name, const Place& place) {
        if (!is_name(name)) throw Error("the tool wrote '{}', which cannot be a name", name);
        if (is_plain_file(place)) {
            overlay_.open(place);
            const bool is_own = place.entry == nullptr;
            const std::string& path = paths_[name] =
                is_own ? root_.on_disk(place.path) : overlay_.for_kernel(place);
            if (is_own) ++movable_uses_[path];
            return;
        }
        if (place.error != 0 || place.type != EntryType::folder || is_within(place.path, "/proc") ||
            !entered_.insert(place.path).second) {
            throw Error("its output '{}' is not a file, a folder, or a link that leads to one", name);
        }
        for (const vfs::FolderEntry& entry : overlay_.list(place))
            add(join_path(name, entry.name), overlay_.resolve(place.path, entry.name, {}));
        entered_.erase(place.path);
    }

    vfs::Overlay& overlay_;
    const vfs::Root& root_;
    std::map<std::string, std::string> paths_;  // By name
    std::map<std::string, unsigned> movable_uses_;
    std::set<std::string> entered_;
};

}  // namespace

void prepare_outputs(const wire::JobT& job, vfs::Overlay& overlay, const vfs::Root& root) {
    for (const std::string& output : job.outputs) {
        const bool is_input = output == job.input;
        Place place = overlay.resolve(vfs::project_path, without_slash(output), {.replaces = !is_input});
        // A folder output is implied, and has nothing in it worth keeping.
        if (!is_input) place.type = EntryType::none;
        if (const int error = is_input ? overlay.give(place) : overlay.give_empty(place))
            throw_system_error(output, "make room for it", error);
        if (output.ends_with('/')) make_folders(root.on_disk(place.path));
    }
}

std::vector<wire::OutputT> take_outputs(const wire::JobT& job, vfs::Overlay& overlay, const vfs::Root& root,
                                        const std::string& staging, unsigned umask) {
    Collector collector(overlay, root);
    for (const std::string& output : job.outputs) collector.add(output);
    return collector.stage(staging, umask);
}

std::vector<std::string> read_runtime_dependencies(vfs::Overlay& overlay) {
    constexpr std::uint64_t max_size = 256 << 20;
    const Place place = overlay.resolve("/", vfs::runtime_dependencies_path, {});
    if (!is_plain_file(place) || (place.entry != nullptr && place.entry->size == 0)) return {};
    overlay.open(place);
    const File file = File::open(overlay.for_kernel(place));
    if (file.status().size > max_size) throw Error("$KILN_RUNTIME_DEPS is larger than 256 MiB");
    const std::string bytes = file.read_all();
    if (bytes.find('\0') != std::string::npos)
        throw Error("$KILN_RUNTIME_DEPS is not UTF-8 text with one name a line");
    std::set<std::string> names;
    for (std::size_t number = 0; const std::string_view raw : trimmed_lines(bytes)) {
        ++number;
        if (raw.empty()) continue;
        std::string line(raw);
        std::ranges::replace(line, '\\', '/');
        try {
            const std::string name = normalize_name(vfs::name_at(line).value_or(line));
            if (name.empty()) throw Error("'{}' is not the name of a file", line);
            names.insert(name);
        } catch (const Error& error) {
            throw Error("$KILN_RUNTIME_DEPS:{}: {}", number, error.what());
        }
    }
    return {names.begin(), names.end()};
}

std::vector<std::string> discarded_writes(const wire::JobT& job, const vfs::Overlay& overlay) {
    constexpr std::size_t enough = 4;
    std::vector<std::string> names;
    for (const std::string& path : overlay.changes()) {
        const std::optional<std::string_view> name = vfs::name_at(path);
        if (name && names.size() < enough && std::ranges::count(job.outputs, *name, without_slash) == 0)
            names.emplace_back(*name);
    }
    return names;
}

}  // namespace kiln::worker
