#include "coordinator/starter/survey.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/project/source_tree.hpp"

#include <fmt/format.h>
#include <boost/json/parse.hpp>

#include <algorithm>
#include <filesystem>

namespace kiln::starter {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

struct Family {
    Kind kind;
    std::string_view cooked;
    std::vector<std::string> sources;
};

const std::vector<Family>& families() {
    static const std::vector<Family> all = {
        {Kind::image, ".ktx2", {".png", ".jpg", ".jpeg", ".tga", ".psd", ".hdr"}},
        {Kind::model, ".mesh", {".glb", ".gltf", ".fbx", ".obj"}},
        {Kind::clip, ".anim", {".glb", ".gltf", ".fbx"}},
        {Kind::sound, ".opus", {".wav", ".flac", ".ogg"}},
        {Kind::font, ".font", {".ttf", ".otf"}},
        {Kind::shader, ".spv", {}},
        {Kind::material, ".mat", {".mat.json"}},
        {Kind::particle, ".particle", {".particle.json"}},
        {Kind::settings, ".settings", {".settings.json"}},
        {Kind::level, ".level", {".level.json"}},
        {Kind::schema, "", {".fbs"}}};
    return all;
}

// Other assets read these.
bool is_companion(std::string_view folded) {
    constexpr std::array endings = {".mtl", ".bin", ".glsl", ".hlsl", ".hlsli", ".anim.json", "texture.json"};
    return std::ranges::any_of(endings, [&](const char* ending) { return folded.ends_with(ending); });
}

// "lit.frag" and "lit.frag.hlsl" give "frag".
std::optional<std::string> stage_of(std::string_view folded) {
    if (folded.ends_with(".glsl") || folded.ends_with(".hlsl")) folded.remove_suffix(5);
    for (const char* stage : {"vert", "tesc", "tese", "geom", "frag", "comp"}) {
        if (extension_of(folded) == std::string(".") + stage) return stage;
    }
    return std::nullopt;
}

// Null if it cannot be read: the build will say why.
json::value read_json(const fs::path& path) try {
    json::parse_options options;
    options.allow_comments = options.allow_trailing_commas = true;
    json::error_code ignored;
    return json::parse(fmt::format("{}\n", fmt::join(trimmed_lines(File::open(path).read_all()), "\n")),
                       ignored, {}, options);
} catch (const Error&) {
    return {};
}

const json::value* member_of(const json::value& value, std::string_view key) {
    return value.is_object() ? value.get_object().if_contains(key) : nullptr;
}

class Surveyor {
public:
    explicit Surveyor(std::string root) : root_(std::move(root)) {}

    Survey take() {
        walk("");
        std::ranges::sort(files_);
        for (const std::string& name : files_) classify(name);
        for (const std::string& name : unknown_) {
            if (!survey_.cooked_already.contains(name) && !survey_.dialogue_files.contains(name))
                ++survey_.unknown[fold_case(extension_of(name))];
        }
        return std::move(survey_);
    }

private:
    void walk(const std::string& folder) {
        std::error_code error;
        const fs::path path = fs::path(root_) / folder;
        // A link may lead to a folder above itself.
        if (!open_folders_.insert(fs::canonical(path, error)).second) return;
        for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
            const std::string name = join_path(folder, entry.path().filename().native());
            if (leaf_of(name).starts_with('.') || project::is_reserved(name) || !follow(entry, name))
                continue;
            if (entry.is_directory()) walk(name);
            if (entry.is_regular_file()) files_.push_back(name);
        }
        if (error) throw Error("{}: cannot list: {}", path.string(), error.message());
        open_folders_.erase(fs::canonical(path, error));
    }

    bool follow(const fs::directory_entry& entry, const std::string& name) {
        if (!entry.is_symlink()) return true;
        std::error_code error;
        const fs::path target = fs::canonical(entry.path(), error);
        if (error) survey_.broken_links.insert(name);
        if (!error && !is_within(target.native(), root_))
            survey_.source_roots.insert(entry.is_directory() ? target : target.parent_path());
        return !error;
    }

    void classify(const std::string& name) {
        const std::string folded = fold_case(name);
        if (const std::optional<std::string> stage = stage_of(folded)) {
            survey_.shader_stages.insert(*stage);
            return add(Kind::shader, name, name.substr(0, name.size() - (folded.ends_with(*stage) ? 0 : 5)));
        }
        for (const Family& family : families()) {
            const auto ending = std::ranges::find_if(
                family.sources, [&](const std::string& source) { return folded.ends_with(source); });
            if (ending == family.sources.end()) continue;
            const std::string stem = name.substr(0, name.size() - ending->size());
            if (family.kind == Kind::model && is_clip_of_a_rig(stem, *ending)) continue;
            return add(family.kind, name, stem);
        }
        if (!is_companion(folded) && name != "kiln.toml") unknown_.push_back(name);
    }

    // As "hero@walk.fbx" is, beside "hero.fbx".
    bool is_clip_of_a_rig(const std::string& stem, const std::string& ending) const {
        return ending != ".obj" && leaf_of(stem).find('@') != std::string_view::npos &&
               std::ranges::any_of(source_extensions(Kind::clip), [&](const std::string& extension) {
                   return std::ranges::binary_search(files_, stem.substr(0, stem.rfind('@')) + extension);
               });
    }

    void add(Kind kind, const std::string& name, const std::string& stem) {
        survey_.assets[kind].push_back(name);
        if (kind == Kind::schema) return;
        const std::string output = stem + std::string(cooked_extension(kind));
        if (std::ranges::binary_search(files_, output)) survey_.cooked_already.insert(output);
        if (const auto [first, is_first] = makers_.emplace(output, name); !is_first) {
            if (rank_of(kind, name) < rank_of(kind, first->second)) {
                survey_.passed_over.insert(std::exchange(first->second, name));
            } else {
                survey_.passed_over.insert(name);
            }
        }
        if (kind == Kind::level) find_languages(name);
        for (const std::string_view suffix : {"_normal", "-normal", "_nrm", "_n"}) {
            if (kind == Kind::image && fold_case(stem).ends_with(suffix))
                survey_.normal_suffixes.insert(stem.substr(stem.size() - suffix.size()));
        }
    }

    static std::ptrdiff_t rank_of(Kind kind, const std::string& name) {
        const std::vector<std::string> extensions = source_extensions(kind);
        return std::ranges::find(extensions, fold_case(extension_of(name))) - extensions.begin();
    }

    void find_languages(const std::string& level) {
        const json::value root = read_json(fs::path(root_) / level);
        const json::value* dialogue = member_of(root, "dialogue");
        json::value separate;
        if (dialogue != nullptr && dialogue->is_string()) {
            const fs::path path = fs::path("/") / folder_of(level) / std::string_view(dialogue->get_string());
            const std::string name = path.lexically_normal().relative_path();
            separate = read_json(join_path(root_, name));
            if (!separate.is_null()) survey_.dialogue_files.insert(name);
            dialogue = &separate;
        }
        if (dialogue == nullptr || !dialogue->is_object()) return;
        for (const auto& line : dialogue->get_object()) {
            const json::value* text = member_of(line.value(), "text");
            if (text == nullptr || !text->is_object()) continue;
            for (const auto& version : text->get_object()) survey_.languages.emplace(version.key());
        }
    }

    const std::string root_;
    std::set<fs::path> open_folders_;
    std::vector<std::string> files_, unknown_;
    std::map<std::string, std::string> makers_;
    Survey survey_;
};

}  // namespace

std::vector<std::string> source_extensions(Kind kind) {
    return std::ranges::find(families(), kind, &Family::kind)->sources;
}

std::string_view cooked_extension(Kind kind) {
    return std::ranges::find(families(), kind, &Family::kind)->cooked;
}

Survey survey(const std::string& root) {
    return Surveyor(root).take();
}

}  // namespace kiln::starter
