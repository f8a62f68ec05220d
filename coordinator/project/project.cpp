#include "coordinator/project/project.hpp"

#include "common/file.hpp"
#include "common/name.hpp"
#include "coordinator/project/preferences_reader.hpp"
#include "coordinator/project/rule_reader.hpp"
#include "coordinator/project/source_tree.hpp"
#include "vfs/tool_paths.hpp"

#include <deque>
#include <filesystem>
#include <set>

namespace kiln::project {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view main_file = "kiln.toml";

class ProjectReader {
public:
    explicit ProjectReader(const std::string& root) { project_.root = root; }

    Project read() {
        const Fields main = parse(std::string(main_file));
        main.allow_only({"project", "platform", "pools", "rule", "farm", "cache"}, "the project file");
        project_.preferences = read_preferences(main, project_.root);
        read_settings(main.table("project"));
        std::vector<Fields> files = {main};
        for (const std::string& name : included_files(main.table("project"))) {
            files.push_back(parse(name));
            files.back().allow_only({"platform", "pools", "rule"}, "an included file");
        }

        for (const Fields& file : files) read_platforms_and_pools(file);
        if (project_.platforms.empty()) project_.platforms.push_back({.name = "default"});
        for (const Fields& file : files) {
            const toml::node* rules = file.find("rule");
            if (rules == nullptr) continue;
            if (!rules->is_array()) reject(*rules, "a rule starts with [[rule]], in double brackets");
            for (const toml::node& rule : *rules->as_array()) read_rule(rule, project_);
        }
        project_.text_digest = hasher_.finish();
        return std::move(project_);
    }

private:
    Fields parse(const std::string& name) {
        project_.files.push_back(name);
        return {tables_.emplace_back(parse_file(join_path(project_.root, name), name, &hasher_)), name};
    }

    static std::string checked_glob(const toml::node* node) {
        try {
            std::string glob = Glob::normalize(text_of(node));
            if (glob.empty()) throw Error("a name cannot be empty");
            return glob;
        } catch (const Error& error) {
            reject(*node, "{}", error.what());
        }
    }

    void read_settings(const Fields& fields) {
        fields.allow_only({"targets", "plugins", "unsafe_key_by_version", "tool_roots", "path", "sysroot",
                           "source_roots", "ignore", "include"},
                          "[project]");
        for (const toml::node* target : fields.texts("targets"))
            project_.targets.push_back(checked_glob(target));
        for (const toml::node* glob : fields.texts("ignore")) project_.ignore.push_back(checked_glob(glob));
        for (const toml::node* plugin : fields.texts("plugins")) {
            project_.plugins.push_back({text_of(plugin), place_of(plugin->source())});
        }
        for (const toml::node* plugin : fields.texts("unsafe_key_by_version")) {
            if (std::ranges::find(project_.plugins, text_of(plugin), &Placed::text) ==
                project_.plugins.end()) {
                reject(*plugin, "'{}' is not in project.plugins", text_of(plugin));
            }
            project_.plugins_keyed_by_version.push_back(text_of(plugin));
        }
        for (const toml::node* root : fields.texts("source_roots")) {
            std::error_code error;
            project_.source_roots.push_back(
                fs::weakly_canonical(fs::path(project_.root) / text_of(root), error));
            if (error) reject(*root, "source root '{}': {}", text_of(root), error.message());
        }
        if (const toml::node* sysroot = fields.text("sysroot")) {
            std::error_code error;
            project_.sysroot = fs::canonical(fs::path(project_.root) / text_of(sysroot), error);
            if (error || text_of(sysroot).empty() || !fs::is_directory(project_.sysroot, error))
                reject(*sysroot, "the sysroot '{}' is not a folder", text_of(sysroot));
            if (project_.sysroot == "/") project_.sysroot.clear();
        }
        for (const toml::node* root : fields.texts("tool_roots")) {
            if (!text_of(root).starts_with('/'))
                reject(*root, "a tool root must be an absolute path; tools can read the project already");
            project_.tool_roots.push_back(tool_path(root));
        }
        for (const toml::node* folder : fields.texts("path"))
            project_.tool_folders.push_back(tool_path(folder));
    }

    static std::string tool_path(const toml::node* node) {
        const std::string& text = text_of(node);
        if (text.empty() || text.starts_with('~') ||
            text.find_first_of(std::string_view(":$\0", 3)) != std::string::npos)
            reject(*node, "'{}' must be one plain path: '~', '$' and ':' mean nothing here", text);
        std::string path = (fs::path(vfs::project_path) / text).lexically_normal();
        if (path.size() > 1 && path.ends_with('/')) path.pop_back();
        if (!text.starts_with('/') && !is_within(path, vfs::project_path))
            reject(*node, "'{}' leaves the project; give an absolute path, within project.tool_roots", text);
        if (path == "/")
            reject(*node, "tools cannot be given the whole machine; name the folders that they need");
        return path;
    }

    std::vector<std::string> included_files(const Fields& fields) {
        const SourceTree tree(project_, {});
        std::vector<std::string> names;
        std::set<std::string> seen = {std::string(main_file)};
        for (const toml::node* include : fields.texts("include")) {
            const std::string& glob = project_.includes.emplace_back(checked_glob(include));
            std::vector<std::string> matches;
            try {
                matches = tree.files_matching(Glob(glob));
            } catch (const Error& error) {
                reject(*include, "{}", error.what());
            }
            if (matches.empty() && !Glob::is_glob(glob))
                reject(*include, "there is no file '{}' to include", glob);
            std::ranges::copy_if(matches, std::back_inserter(names),
                                 [&](const auto& name) { return seen.insert(name).second; });
        }
        return names;
    }

    void read_platforms_and_pools(const Fields& file) {
        const Fields platforms = file.table("platform");
        for (const std::string& name : platforms.keys()) {
            platforms.table(name).allow_only({}, fmt::format("[platform.{}], which takes no keys", name));
            if (!is_name(name) || name != leaf_of(name) || name.starts_with('.') || name == "all" ||
                name.size() > 100 || name.find('*') != std::string::npos) {
                reject(*platforms.find(name), "'{}' cannot be the name of a platform", name);
            }
            if (std::ranges::find(project_.platforms, name, &Platform::name) == project_.platforms.end()) {
                project_.platforms.push_back({.name = name});
            }
        }
        const Fields pools = file.table("pools");
        for (const std::string& name : pools.keys()) {
            if (!project_.pools.emplace(name, pools.count(name).value_or(1)).second) {
                reject(*pools.find(name), "the pool '{}' is declared twice", name);
            }
        }
    }

    Project project_;
    Hasher hasher_;
    std::deque<toml::table> tables_;
};

}  // namespace

std::string find_project_root(const std::optional<std::string>& folder) {
    std::error_code error;
    fs::path root = fs::canonical(folder.value_or("."), error);
    if (error) throw UsageError("{}: {}", folder.value_or("."), error.message());
    while (!status_of((root / main_file).c_str())) {
        if (folder) throw UsageError("{}: there is no {} in this folder", *folder, main_file);
        if (!root.has_relative_path())
            throw UsageError("there is no {} in this folder or above it", main_file);
        root = root.parent_path();
    }
    return root;
}

bool is_current(const Project& project) try {
    std::vector<std::string> files = {std::string(main_file)};
    for (const std::string& glob : project.includes) {
        for (std::string& name : SourceTree(project, {}).files_matching(Glob(glob))) {
            if (std::ranges::count(files, name) == 0) files.push_back(std::move(name));
        }
    }
    Hasher hasher;
    for (const std::string& name : files)
        hasher.field(name).field(File::open(join_path(project.root, name)).read_all());
    if (hasher.finish() != project.text_digest) return false;
    if (project.source_roots.empty() && project.sysroot.empty()) return true;
    // The links on the way to these may have changed.
    const Project now = load_project(project.root);
    return now.source_roots == project.source_roots && now.sysroot == project.sysroot;
} catch (const Error&) {
    return false;
}

Project load_project(const std::string& root) {
    return ProjectReader(root).read();
}

}  // namespace kiln::project
