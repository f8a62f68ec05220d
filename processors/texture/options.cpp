#include "processors/texture/options.hpp"

#include "processors/texture/format.hpp"

#include <fmt/format.h>
#include <kiln/extension.hpp>
#include <kiln/json.hpp>

#include <algorithm>

namespace kiln::processors::texture {

void Options::declare(sdk::Settings& settings) {
    settings.add("format", format, "The GPU format")
        .one_of({"rgba8", "rgba16f", "bc1", "bc3", "bc4", "bc5", "bc7", "astc4x4", "astc5x4", "astc5x5",
                 "astc6x5", "astc6x6", "astc8x5", "astc8x6", "astc8x8"});
    settings.add("quality", quality, "How hard the BC7 and ASTC encoders search")
        .one_of({"fast", "normal", "best"});
    settings.add("mips", mips, "Whether to add every smaller level, down to 1x1");
    settings.add("max_size", max_size, "A larger image is halved until neither side is over this")
        .between(1, largest_side);
    settings.add("srgb", srgb,
                 "Whether the image is colour rather than data; normal maps, bc4 and bc5 are always data");
    settings.add("alpha", alpha, "What the image's alpha channel means")
        .one_of({"opacity", "data", "ignore"});
    settings
        .add("alpha_cutoff", alpha_cutoff,
             "The shader's alpha test, whose coverage mips then keep; 0 for none")
        .between(0, 1);
    settings.add("normal_map", normal_map, "Whether the image holds normals, which are kept at unit length");
    settings.add("normal_format", normal_format, "The GPU format of normal maps, if it is not the same")
        .one_of({"same", "rgba8", "rgba16f", "bc1", "bc3", "bc5", "bc7", "astc4x4", "astc5x4", "astc5x5",
                 "astc6x5", "astc6x6", "astc8x5", "astc8x6", "astc8x8"});
    settings.add("flip_green", flip_green,
                 "Whether to negate a normal map's Y, between OpenGL's and Direct3D's conventions");
    settings.add("pack_normals", pack_normals,
                 "Whether to store a normal map's Y as grey and its X as alpha, which compresses better");
    settings.add("keep_hdr", keep_hdr,
                 "Whether an HDR image becomes rgba16f whatever the format, or is cut off at 1 to fit it");
}

namespace {

using sdk::Json;

std::optional<std::string> find_profile(const sdk::Reader& context, std::string_view profile_name) {
    std::string name = fmt::format("{}.{}", sdk::without_extension(context.input()), profile_name);
    for (std::string_view folder = context.input(); !context.exists(name);) {
        if (folder.empty()) return std::nullopt;
        folder.remove_suffix(1);
        folder = folder.substr(0, folder.rfind('/') + 1);
        name = fmt::format("{}{}", folder, profile_name);
    }
    return name;
}

std::string_view text_of(kiln_text text) {
    return {text.data, text.size};
}

kiln_value value_of(const Json& json, const kiln_setting& setting) {
    if (setting.type == KILN_BOOLEAN) return {.integer = json.boolean() ? 1 : 0};
    if (setting.type == KILN_REAL) return {.real = json.number(setting.minimum, setting.maximum)};
    if (setting.type == KILN_INTEGER) {
        return {.integer = json.integer(static_cast<std::int64_t>(setting.minimum),
                                        static_cast<std::int64_t>(setting.maximum))};
    }
    std::vector<std::string_view> choices;
    for (const kiln_text& choice : std::span(setting.choices, setting.choice_count)) {
        if (text_of(choice) == json.text()) return {.texts = &choice, .text_count = 1};
        choices.push_back(text_of(choice));
    }
    json.fail(fmt::format("must be one of: {}", fmt::join(choices, ", ")));
}

// Goes through the declarations that kiln.toml does, so that the two cannot disagree.
Options overridden(Options options, const Json& object, std::string_view other_key = {}) {
    // Whoever names one format for these images means it.
    if (object.find("format") != nullptr) options.normal_format = "same";
    sdk::Settings current;
    options.declare(current);
    std::vector<std::string_view> names;
    std::vector<kiln_value> values;
    for (const kiln_setting& setting : current.declared()) {
        names.push_back(text_of(setting.name));
        values.push_back(setting.default_value);
    }
    sdk::check_each(object.members(), [&](const Json& member) {
        if (member.key() == "$schema" || (!other_key.empty() && member.key() == other_key)) return;
        const auto index = static_cast<std::size_t>(std::ranges::find(names, member.key()) - names.begin());
        if (index == names.size()) {
            member.fail(fmt::format("is not a key of a texture profile: use {}{}{}", fmt::join(names, ", "),
                                    other_key.empty() ? "" : ", ", other_key));
        }
        values[index] = value_of(member, current.declared()[index]);
    });
    sdk::Settings changed(values.data());
    options.declare(changed);
    return options;
}

// GPUs that read BC seldom read ASTC, and the other way round.
void check_portable(const Json* choice, const std::string& chosen, const Options& rule) {
    if (choice == nullptr || choice->spelling() != chosen || chosen == "same") return;
    const Format& ours = format_named(chosen);
    const Format& theirs = format_named(rule.format);
    if (ours.is_compressed() && theirs.is_compressed() && ours.is_astc() != theirs.is_astc()) {
        choice->fail(fmt::format(
            R"(would force {} on a platform that uses {}: move it into "platform": {{"NAME": {{...}}}})",
            ours.name, theirs.name));
    }
}

}  // namespace

Options with_profile(const sdk::Reader& context, const Options& rule, std::string_view profile_name,
                     std::string_view platform) {
    const std::optional<std::string> name =
        profile_name.empty() ? std::nullopt : find_profile(context, profile_name);
    if (!name) return rule;
    const Json profile = Json::read(context, *name);
    const Options general = overridden(rule, profile, "platform");
    Options result = general;
    if (const Json* sections = profile.find("platform")) {
        if (platform.empty())
            sections->fail(R"(needs the rule to have settings = { platform = "{platform}" })");
        // All are read, so that a mistake shows whichever platform is built.
        for (const Json& section : sections->members()) {
            Options particular = overridden(general, section);
            if (sdk::lower_case(section.key()) != sdk::lower_case(platform)) continue;
            if (section.key() != platform)
                section.fail(fmt::format("differs only in case from the platform '{}'", platform));
            result = std::move(particular);
        }
    }
    check_portable(profile.find("format"), result.format, rule);
    check_portable(profile.find("normal_format"), result.normal_format, rule);
    return result;
}

}  // namespace kiln::processors::texture
