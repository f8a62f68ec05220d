#include <kiln/extension.hpp>
#include <kiln/json.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace kiln::sdk {
namespace {

// 'a', 'b' or 'c'
std::string list_of(std::initializer_list<std::string_view> words) {
    std::string last = fmt::format("'{}'", *std::rbegin(words));
    if (words.size() == 1) return last;
    return fmt::format("'{}' or {}", fmt::join(words.begin(), words.end() - 1, "', '"), last);
}

bool has_extension(std::string_view name, std::initializer_list<std::string_view> extensions) {
    return std::ranges::find(extensions, extension_of(name)) != extensions.end();
}

// The member that names the cooked form of an image, a model, a recording or a typeface. Otherwise null.
std::string CookedExtensions::* kind_of(std::string_view name) {
    if (has_extension(name, {".png", ".jpg", ".jpeg", ".tga", ".psd", ".hdr", ".exr", ".bmp"}))
        return &CookedExtensions::texture;
    if (has_extension(name, {".gltf", ".glb", ".fbx", ".obj"})) return &CookedExtensions::mesh;
    if (has_extension(name, {".wav", ".flac", ".ogg"})) return &CookedExtensions::sound;
    if (has_extension(name, {".ttf", ".otf"})) return &CookedExtensions::font;
    return nullptr;
}

// Whether what follows the last dot is a file's type. In oak.001 it is not, and dropping it would name
// another asset. Only a type that Kiln does not know makes the file's existence a dependency.
bool ends_in_type(const Reader& context, std::string_view name) {
    if (extension_of(name).empty()) return false;
    return kind_of(name) != nullptr || has_extension(name, {".json", ".dds", ".ktx2", ".mesh"}) ||
           name.find("{lang}") != std::string_view::npos || context.exists(name);
}

std::string cooked_name(const Reader& context, std::string_view source, std::string_view extension) {
    if (extension.empty()) return std::string(source);
    const std::string suffix = add_extension("", extension);
    const std::string_view stem = without_extension(source);
    for (const std::string_view name : {source, has_extension(source, {".json"}) ? stem : source}) {
        if (name.ends_with(suffix)) return std::string(name);
        if (extension_of(name) == suffix) return replace_extension(name, suffix);
    }
    return add_extension(ends_in_type(context, source) ? stem : source, suffix);
}

}  // namespace

void CookedExtensions::settings(Settings& settings) {
    settings.add("texture_extension", texture, "Replaces an image's extension to name its cooked texture")
        .add("mesh_extension", mesh, "Replaces a model's extension to name its cooked mesh")
        .add("sound_extension", sound, "Replaces a recording's extension to name its cooked sound")
        .add("font_extension", font, "Replaces a typeface's extension to name its cooked font")
        .add("shader_extension", shader, "Follows a shader's stage to name its cooked form");
}

// Boost's own conversion is not exact, so 0.1 and 1e-1 could differ.
std::optional<double> parse_number(std::string_view text) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number))
        return std::nullopt;
    return number;
}

std::string Json::about(std::string_view complaint) const {
    return key_.empty() ? fmt::format("this {}", complaint) : fmt::format("'{}' {}", key_, complaint);
}

void Json::fail(std::string_view complaint) const {
    file_->context.fail(about(complaint), where());
}

void Json::require(Kind kind, std::string_view complaint) const {
    if (kind_ != kind) fail(complaint);
}

bool Json::boolean() const {
    require(Kind::boolean, "must be true or false");
    return spelling_ == "true";
}

double Json::number(double minimum, double maximum) const {
    require(Kind::number, "must be a number");
    const std::optional<double> value = parse_number(spelling_);
    if (value && *value >= minimum && *value <= maximum) return *value;
    constexpr double largest_float = std::numeric_limits<float>::max();
    if (maximum != largest_float) fail(fmt::format("must be from {} to {}", minimum, maximum));
    if (value && std::abs(*value) <= largest_float) fail(fmt::format("must be at least {}", minimum));
    fail(fmt::format("holds {}, which does not fit a 32-bit float", spelling_));
}

std::int64_t Json::integer(std::int64_t minimum, std::int64_t maximum) const {
    // Editors and spreadsheets write 3.0 for 3. Past 2^53, a double would no longer be exact.
    constexpr double exact_limit = 9007199254740992.0;
    const std::optional<double> value = kind_ == Kind::number ? parse_number(spelling_) : std::nullopt;
    if (value && *value == std::floor(*value) && std::abs(*value) < exact_limit) {
        if (const auto whole = static_cast<std::int64_t>(*value); whole >= minimum && whole <= maximum)
            return whole;
    }
    fail(fmt::format("must be a whole number from {} to {}", minimum, maximum));
}

std::vector<float> Json::numbers(std::size_t fewest, std::size_t most) const {
    const std::span<const Json> values = kind_ == Kind::array ? children_ : std::span(this, 1);
    if (values.size() < fewest || values.size() > most ||
        std::ranges::any_of(values, [](const Json& value) { return value.kind_ != Kind::number; })) {
        fail(fewest == most ? fmt::format("must be a list of {} numbers", most)
                            : fmt::format("must be {}a list of {} to {} numbers",
                                          fewest == 1 ? "a number or " : "", fewest, most));
    }
    std::vector<float> list;
    for (const Json& value : values) list.push_back(static_cast<float>(value.number()));
    return list;
}

const std::string& Json::text() const {
    require(Kind::string, "must be a text in quotes");
    return spelling_;
}

std::size_t Json::one_of(std::initializer_list<std::string_view> choices) const {
    const auto* const found = std::ranges::find(choices, spelling_);
    if (kind_ != Kind::string || found == choices.end()) fail("must be " + list_of(choices));
    return static_cast<std::size_t>(found - choices.begin());
}

std::string Json::reference(std::string_view extension) const {
    if (kind_ != Kind::string || spelling_.empty() || spelling_.ends_with('/') || spelling_.ends_with('\\'))
        fail("must be the path of a file");
    // "art\rock.png" is valid JSON, but holds a carriage return.
    if (std::ranges::any_of(spelling_, [](unsigned char letter) { return letter < ' '; }))
        fail(R"(holds a control character: write a backslash as \\, or use /)");
    return cooked_name(file_->context, file_->context.resolve(spelling_, where()), extension);
}

std::string Json::asset(const CookedExtensions& extensions) const {
    std::string name = reference();
    if (const auto kind = kind_of(name)) return cooked_name(file_->context, name, extensions.*kind);

    const std::string_view stem = without_extension(name);
    if (has_extension(name, {".json"}) &&
        has_extension(stem, {".mat", ".skel", ".anim", ".font", ".particle", ".settings", ".level"}))
        return std::string(stem);

    const std::string_view shader = has_extension(name, {".glsl", ".hlsl"}) ? stem : name;
    if (!extensions.shader.empty() &&
        has_extension(shader, {".vert", ".tesc", ".tese", ".geom", ".frag", ".comp", ".task", ".mesh",
                               ".rgen", ".rint", ".rahit", ".rchit", ".rmiss", ".rcall"}) &&
        !has_extension(name, {".mesh"}))
        return add_extension(replace_extension(shader, extension_of(shader)), extensions.shader);
    return name;
}

std::span<const Json> Json::items() const {
    require(Kind::array, "must be a list in [ ]");
    return children_;
}

std::span<const Json> Json::members() const {
    require(Kind::object, "must be an object in { }");
    return children_;
}

const Json* Json::find(std::string_view key) const {
    const std::span<const Json> all = members();
    const auto found = std::ranges::lower_bound(all, key, {}, &Json::key_);
    return found != all.end() && found->key_ == key ? &*found : nullptr;
}

const Json& Json::at(std::string_view key) const {
    const Json* member = find(key);
    if (member == nullptr) fail(fmt::format("needs '{}'", key));
    return *member;
}

void Json::allow_only(std::initializer_list<std::string_view> keys, std::string_view subject) const {
    for (const Json& member : members()) {
        if (member.key_ == "$schema" || std::ranges::find(keys, member.key_) != keys.end()) continue;
        file_->context.error(member.about(fmt::format("is not a key of {}: use {}", subject, list_of(keys))),
                             member.where());
    }
}

}  // namespace kiln::sdk
