#include "processors/mesh/import/find_file.hpp"

#include "processors/mesh/import/names.hpp"

#include <kiln/extension.hpp>

#include <filesystem>

namespace kiln::processors::model {
namespace {

using Path = std::filesystem::path;

bool is_image(std::string_view name) {
    constexpr std::array<std::string_view, 10> extensions{".png",  ".jpg", ".jpeg", ".tga", ".psd",
                                                          ".tiff", ".tif", ".bmp",  ".dds", ".hdr"};
    return std::ranges::find(extensions, sdk::extension_of(name)) != extensions.end();
}

// Higher is better, and 0 is no match.
int likeness(const std::string& entry, const std::string& wanted) {
    if (entry == wanted) return 3;
    if (entry.size() == wanted.size() && lower_case(entry) == lower_case(wanted)) return 2;
    return is_image(entry) && is_image(wanted) &&
           lower_case(sdk::without_extension(entry)) == lower_case(sdk::without_extension(wanted));
}

// Asking for a name in the wrong case fails an action, so this goes by listings.
class Search {
public:
    explicit Search(const sdk::Reader& context) : context_(context) {}

    std::optional<std::string> real_name(const Path& path) {
        std::string name;
        for (auto part = path.begin(); part != path.end(); ++part) {
            const std::string wanted = part->string() + (std::next(part) == path.end() ? "" : "/");
            const auto [listing, is_new] = listings_.try_emplace(name);
            if (is_new) listing->second = context_.list(name.substr(0, name.rfind('/')));
            const auto score = [&](const std::string& entry) { return likeness(entry, wanted); };
            const auto best = std::ranges::max_element(listing->second, {}, score);
            if (best == listing->second.end() || score(*best) == 0) return std::nullopt;
            name += *best;
        }
        return name;
    }

private:
    const sdk::Reader& context_;
    std::map<std::string, std::vector<std::string>> listings_;
};

}  // namespace

bool is_available(const sdk::Reader& context, const std::string& name) {
    return name.find('*') == std::string::npos && !context.glob(name).empty();
}

std::optional<std::string> find_file(const sdk::Reader& context, std::string path,
                                     std::string_view referrer) {
    std::ranges::replace(path, '\\', '/');
    const Path written = Path(as_utf8(path)).lexically_normal();
    if (!written.has_filename() || written == ".") return std::nullopt;
    const Path folder = Path(referrer).parent_path();
    Search search(context);

    Path direct = (folder / written).lexically_normal().relative_path();
    if (*direct.begin() != ".." && direct.has_filename() && direct != ".") {
        if (is_available(context, direct)) return direct;
        if (auto found = search.real_name(direct)) return found;
    }

    std::vector<Path> ends;
    for (const Path& part : written.relative_path()) {
        if (part == "..") continue;
        ends.emplace_back();
        for (Path& end : ends) end /= part;
    }
    ends.push_back(Path(context.input()).filename().replace_extension(".fbm") / written.filename());
    ends.push_back("textures" / written.filename());
    for (Path base = folder;; base = base.parent_path()) {
        for (const Path& end : ends) {
            if (auto found = search.real_name(base / end)) return found;
        }
        if (base.empty()) return std::nullopt;
    }
}

}  // namespace kiln::processors::model
