// Writes the rules that a survey calls for. In the texts here, <...> is filled in.
#include "common/text.hpp"
#include "coordinator/starter/survey.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::starter {
namespace {

using Texts = std::vector<std::string>;

constexpr std::string_view heading =
    R"(# Written by `kiln init`. Change it as you like; `kiln processors` lists every setting.
#   kiln build           cooks for the first platform, into out/
#   kiln build -p all    cooks for all three
[project]
targets = [<targets>]
<more>
[platform.pc]
[platform.console]
[platform.mobile]
)";

constexpr std::string_view formats =
    R"(settings = { format = "bc7", normal_format = "bc5", platform = "{platform}"<own> }
platform.mobile.settings = { format = "astc6x6", normal_format = "astc4x4", max_size = 1024, quality = "fast" }
)";

constexpr std::string_view models = R"(
# A model gives its mesh, and a folder with its skeleton, clips, materials and embedded images.
# A material of your own beside it, such as oak.mat.json, wins over the model's.
[[rule]]
output = ["{path}.mesh", "{path}.model/"]
input = <models>
<exclude>processor = "mesh"
settings = { texture_extension = ".ktx2" }
platform.mobile.settings = { quantise = true }

# Shows those materials and images where other rules can cook them.
[[rule]]
output = "imported/{path}/{file}"
input = "{path}.model/{file}.source"
processor = "copy"
intermediate = true

# Images that a model uses as normals or other data. Only those that are named get built.
[[rule]]
output = "{path}.as-{use}.{container}"
input = <images>
each.use = { normal = { normal_map = true }, data = { srgb = false, alpha = "data" } }
processor = "texture"
<formats>
# Skeletons and clips on their own, for whatever names them.
[[rule]]
output = "{path}.skel"
input = <rigs>
processor = "skeleton"
<clips>
[[rule]]
output = "{path}.anim"
input = <rigs>
processor = "animation"
settings = { texture_extension = ".ktx2" }
)";

constexpr std::string_view clips = R"(
# hero@walk.fbx holds a clip for the rig in hero.fbx.
[[rule]]
output = "{rig}@{move}.anim"
input = <inputs>
processor = "animation"
settings = { skeleton = "/{rig}.skel", texture_extension = ".ktx2" }
)";

constexpr std::string_view normal_maps = R"(
# Normal maps, told by their names; for any other, put "normal_map": true in a profile (see below).
# The first rule that matches wins.
[[rule]]
output = "{path}{suffix}.ktx2"
input = <inputs>
each.suffix = <suffixes>
processor = "texture"
<formats>)";

constexpr std::string_view textures = R"(
# Textures. A texture.json in a folder, or a rock.texture.json beside rock.png, overrides these settings.
[[rule]]
output = "{path}.ktx2"
input = <inputs>
processor = "texture"
<formats>)";

constexpr std::string_view from_json = R"(
# <comment>
[[rule]]
output = "{path}.<extension>"
input = "{path}.<extension>.json"
processor = "<processor>"
settings = { texture_extension = ".ktx2"<own> }
)";

constexpr std::string_view shaders = R"(
# <comment>
[[rule]]
output = "{path}.{stage}<variants>.spv"
input = ["{path}.{stage}", "{path}.{stage}.glsl", "{path}.{stage}.hlsl"]
each.stage = <stages>
processor = "shader"
<settings>)";

constexpr std::string_view sounds = R"(
# Sounds. `loudness = -18` in the settings would even them out.
[[rule]]
output = "{path}.opus"
input = <inputs>
processor = "sound"
)";

constexpr std::string_view fonts = R"(
# Fonts, with ASCII and every character in the files listed.
[[rule]]
output = "{path}.font"
input = <inputs>
processor = "font"
settings = { characters = <lists>, missing = "warn" }
)";

constexpr std::string_view positions = R"(
# A model's shape alone, for particles to be born on.
[[rule]]
output = "{path}.positions"
input = "{path}.mesh"
processor = "mesh"
settings = { positions_only = true }
intermediate = true
)";

constexpr std::string_view levels = R"(
[[rule]]
output = "{path}.{lang}.dialogue"
input = "{path}.level.json"
each.lang = <languages>
processor = "level"
settings = { language = "{lang}" }

# A pack for each level and language, with all that the level refers to. What no level refers to does not ship.
[[rule]]
output = "{path}.{lang}.pak"
input = "{path}.level"
each.lang = <languages>
processor = "pack"
<without>)";

constexpr std::string_view pack = R"(
# <comment>
[[rule]]
output = "<name>"
closure = <roots>
bind.lang = <languages>
processor = "pack"
# platform.mobile.settings = { budget = 500 }    # MiB past which the build fails
)";

constexpr std::string_view other_files = R"(
# No rule cooks these: <counts>.
# To ship some as they are, add a glob for them to a pack's `closure`, and a rule such as:
# [[rule]]
# output = "{path}.txt"
# input = "{path}.txt"
# processor = "copy"
)";

std::string fill(std::string_view text, const std::map<std::string_view, std::string>& values) {
    std::string result;
    for (std::size_t open = 0; (open = text.find('<')) != std::string_view::npos;) {
        const std::size_t close = text.find('>', open);
        result.append(text.substr(0, open)).append(values.at(text.substr(open + 1, close - open - 1)));
        text.remove_prefix(close + 1);
    }
    return result.append(text);
}

std::string replaced(std::string_view text, char letter, std::string_view by) {
    return fmt::format("{}", fmt::join(split(text, letter), by));
}

// TOML is UTF-8, and a glob has no way to mean a star.
bool can_write(std::string_view name) {
    return printable(name) == name && name.find_first_of("*\n\t") == std::string_view::npos;
}

std::string list_of(const auto& texts) {
    Texts quoted;
    for (const std::string& text : texts) {
        if (printable(text) == text)
            quoted.push_back(
                '"' + replaced(replaced(replaced(text, '\\', "\\\\"), '"', "\\\""), '\n', "\\n") + '"');
    }
    const std::string line = fmt::format("[{}]", fmt::join(quoted, ", "));
    return line.size() <= 110 ? line : fmt::format("[\n  {},\n]", fmt::join(quoted, ",\n  "));
}

// For a rule's strings, in which a brace starts a placeholder.
std::string with_plain_braces(std::string_view text) {
    return replaced(replaced(text, '{', "{{"), '}', "}}");
}

class Writer {
public:
    explicit Writer(const Survey& survey) : survey_(survey) {}

    std::string write() {
        add_heading();
        if (survey_.has(Kind::model)) add_models();
        if (survey_.has(Kind::image) || survey_.has(Kind::model)) add_textures();
        if (survey_.has(Kind::material) || survey_.has(Kind::model))
            add_from_json("material", "mat", "Materials, which pull in their textures and shaders.");
        if (survey_.has(Kind::shader)) add_shaders();
        if (survey_.has(Kind::sound)) text_ += fill(sounds, {{"inputs", inputs(Kind::sound)}});
        if (survey_.has(Kind::font)) add_fonts();
        if (survey_.has(Kind::particle))
            add_from_json("particle", "particle", "Particle effects."), text_ += positions;
        if (survey_.has(Kind::settings)) add_settings();
        add_packs();
        add_other_files();
        return std::move(text_);
    }

private:
    static std::string inputs(Kind kind, std::string_view stem = "{path}") {
        Texts patterns = source_extensions(kind);
        for (std::string& pattern : patterns) pattern.insert(0, stem);
        return list_of(patterns);
    }

    void add_heading() {
        std::string more;
        if (!survey_.source_roots.empty())
            more += fmt::format("# Links in the project lead here.\nsource_roots = {}\n",
                                list_of(survey_.source_roots));
        std::set<std::string> ignored = survey_.broken_links;
        ignored.insert(survey_.cooked_already.begin(), survey_.cooked_already.end());
        ignored.insert("**/.*");
        more += fmt::format("# Hidden files{}.\nignore = {}\n",
                            ignored.size() > 1 ? ", broken links, and files in the place of outputs" : "",
                            list_of(ignored));
        text_ = fill(heading, {{"targets", survey_.has(Kind::level) ? R"("**/*.pak")" : R"("game.pak")"},
                               {"more", more}});
    }

    void add_models() {
        const bool has_clips = survey_.has(Kind::clip);
        text_ +=
            fill(models,
                 {{"models", inputs(Kind::model)},
                  {"images", inputs(Kind::image)},
                  {"rigs", inputs(Kind::clip)},
                  {"formats", fill(formats, {{"own", ""}})},
                  {"exclude",
                   has_clips ? "exclude = " + list_of(Texts{"**/*@*.glb", "**/*@*.gltf", "**/*@*.fbx"}) + '\n'
                             : ""},
                  {"clips", has_clips ? fill(clips, {{"inputs", inputs(Kind::clip, "{rig}@{move}")}}) : ""}});
    }

    void add_textures() {
        text_ += fill(normal_maps, {{"inputs", inputs(Kind::image, "{path}{suffix}")},
                                    {"suffixes", list_of(survey_.normal_suffixes)},
                                    {"formats", fill(formats, {{"own", ", normal_map = true"}})}});
        text_ += fill(textures, {{"inputs", inputs(Kind::image)}, {"formats", fill(formats, {{"own", ""}})}});
    }

    void add_from_json(const std::string& processor, const std::string& extension, const std::string& comment,
                       const std::string& own = "") {
        text_ +=
            fill(from_json,
                 {{"comment", comment}, {"extension", extension}, {"processor", processor}, {"own", own}});
    }

    void add_fonts() {
        Texts lists;
        if (survey_.has(Kind::level)) lists.emplace_back("**/*.level.json");
        if (survey_.has(Kind::settings)) lists.emplace_back("**/*.settings.json");
        std::ranges::transform(survey_.dialogue_files, std::back_inserter(lists), with_plain_braces);
        text_ += fill(fonts, {{"inputs", inputs(Kind::font)}, {"lists", list_of(lists)}});
    }

    void add_shaders() {
        const bool has_hlsl =
            std::ranges::any_of(survey_.assets.at(Kind::shader),
                                [](const std::string& name) { return fold_case(name).ends_with(".hlsl"); });
        const std::string settings = has_hlsl ? "settings = { t_shift = 16, s_shift = 32, u_shift = 48 }    "
                                                "# Keeps HLSL's registers apart\n"
                                              : "";
        for (const auto& [comment, variants] :
             {std::pair("Shaders.", ""),
              {"Their variants, which are built when a material names them.", "+{variants}"}})
            text_ += fill(shaders, {{"comment", comment},
                                    {"variants", variants},
                                    {"stages", list_of(survey_.shader_stages)},
                                    {"settings", settings}});
    }

    void add_settings() {
        const Texts schemas = survey_.has(Kind::schema) ? survey_.assets.at(Kind::schema) : Texts();
        const std::string list = schemas.size() == 1 && can_write(schemas.front())
                                     ? list_of(Texts{with_plain_braces(schemas.front())})
                                     : "";
        add_from_json("settings", "settings",
                      R"(The game's settings. A file can name its own schema, as "$schema": "game.fbs".)",
                      list.starts_with("[\"") ? ", schema = " + list.substr(1, list.size() - 2) : "");
    }

    // By top folder, so that a model's embedded images are cooked only as its materials use them.
    Texts globs_for(std::initializer_list<Kind> kinds) const {
        constexpr std::size_t most_folders = 12;
        Texts globs;
        for (const Kind kind : kinds) {
            std::set<std::string> folders;
            for (const std::string& name : survey_.has(kind) ? survey_.assets.at(kind) : Texts()) {
                const std::size_t slash = name.find('/');
                folders.insert(slash == std::string::npos ? ""
                                                          : with_plain_braces(name.substr(0, slash + 1)));
            }
            if (!folders.empty() && (kind != Kind::image || folders.size() > most_folders ||
                                     !std::ranges::all_of(folders, can_write))) {
                globs.push_back(
                    fmt::format("**/*{}{}", kind == Kind::clip ? "@*" : "", cooked_extension(kind)));
                continue;
            }
            for (const std::string& folder : folders)
                globs.push_back(
                    fmt::format("{}{}*{}", folder, folder.empty() ? "" : "**/", cooked_extension(kind)));
        }
        return globs;
    }

    void add_packs() {
        const std::string languages =
            list_of(survey_.languages.empty() ? std::set<std::string>{"en"} : survey_.languages);
        const auto add_pack = [&](const std::string& name, const std::string& comment, const Texts& roots) {
            text_ += fill(
                pack,
                {{"name", name}, {"comment", comment}, {"roots", list_of(roots)}, {"languages", languages}});
        };
        if (!survey_.has(Kind::level)) {
            return add_pack("game.pak",
                            "One file for the game to load, with these and all that they refer to.",
                            globs_for({Kind::image, Kind::model, Kind::clip, Kind::material, Kind::shader,
                                       Kind::sound, Kind::font, Kind::particle, Kind::settings}));
        }
        const Texts common = globs_for({Kind::font, Kind::settings});
        add_from_json("level", "level", "Levels, and their dialogue in each language.");
        text_ += fill(levels, {{"languages", languages},
                               {"without", common.empty() ? "" : "without = [\"common.pak\"]\n"}});
        if (!common.empty()) add_pack("common.pak", "What the game needs whatever the level.", common);
    }

    void add_other_files() {
        constexpr std::size_t most_shown = 8;
        std::vector<std::pair<std::string, std::size_t>> kinds(survey_.unknown.begin(),
                                                               survey_.unknown.end());
        std::ranges::sort(kinds, {}, [](const auto& kind) { return std::pair(~kind.second, kind.first); });
        Texts counts;
        for (const auto& [extension, count] : kinds) {
            if (counts.size() < most_shown && can_write(extension))
                counts.push_back(
                    fmt::format("{} {}", count, extension.empty() ? "without an extension" : extension));
        }
        if (counts.size() < kinds.size()) counts.emplace_back("others");
        if (!counts.empty())
            text_ += fill(other_files, {{"counts", fmt::format("{}", fmt::join(counts, ", "))}});
    }

    const Survey& survey_;
    std::string text_;
};

}  // namespace

std::string first_project_file(const Survey& survey) {
    return Writer(survey).write();
}

}  // namespace kiln::starter
