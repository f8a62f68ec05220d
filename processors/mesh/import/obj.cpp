// OBJ. assimp skips a vertex that is indented, short or written ".5", which shifts every later index,
// and it gives unassigned faces the last material of the MTL file. So each statement is checked
// here, where its line is known, and assimp gets only plain geometry and `usemtl`.
#include "processors/mesh/import/find_file.hpp"
#include "processors/mesh/import/obj_lines.hpp"
#include "processors/mesh/import/source.hpp"

#include <assimp/material.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>
#include <unordered_map>

namespace kiln::processors::model {
namespace {

class ObjCleaner {
public:
    ObjCleaner(const sdk::Reader& context, bool with_materials)
        : context_(context), with_materials_(with_materials), where_{context.input()} {}

    void add(std::string_view keyword, std::string_view arguments, std::uint32_t line) {
        where_.line = line;
        if (keyword == "v") {
            add_vector(keyword, arguments, positions);
        } else if (keyword == "vt") {
            add_vector(keyword, arguments, uvs);
        } else if (keyword == "vn") {
            add_vector(keyword, arguments, normals);
        } else if (keyword == "f" || keyword == "l" || keyword == "p") {
            add_element(keyword, arguments);
        } else if (keyword == "s") {
            const std::string_view group = take_word(arguments);
            smoothing_group_ = group.empty() || group == "off" || group == "0"
                                   ? 0
                                   : groups_.emplace(group, groups_.size() + 1).first->second;
        } else if (keyword == "usemtl") {
            use_material(arguments);
        } else if (keyword == "mtllib") {
            read_libraries(arguments);
        } else if (keyword == "curv" || keyword == "surf") {
            context_.warn("free-form curves and surfaces are left out: export them as polygons", where_);
        }
    }

    Source finish() {
        if (counts_[positions] == 0) context_.fail("not an OBJ file, or one without vertices");
        if (!has_elements_) {
            context_.warn("the file has no faces, so its vertices become points");
            for (std::int64_t index = 1; index <= counts_[positions]; ++index)
                out_ += fmt::format("p {}\n", index);
        }
        for (const auto& [name, line] : used_) {
            if (has_library_ && !lacks_library_ && !defined_.contains(name)) {
                context_.warn(fmt::format("no material library defines '{}'", name), {where_.file, line});
            }
            defined_.try_emplace(name);
        }
        std::string text;
        for (const Vector& normal : normals_) {
            const aiVector3D unit = Vector(normal).NormalizeSafe();
            write_vector(text, "vn", std::array{unit.x, unit.y, unit.z});
        }
        return {.format = SourceFormat::obj,
                .bytes = std::move(out_.insert(0, text)),
                .materials = std::move(defined_)};
    }

private:
    // In the order of a corner's "v/vt/vn".
    enum List : std::size_t { positions, uvs, normals };
    using Corner = std::array<std::size_t, 3>;  // Counted from 1, with 0 for none

    template <class Number>
    Number parse(std::string_view word) const {
        Number number{};
        const char* end = word.data() + word.size();
        const auto result = std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, number);
        // assimp reads a whole part into 64 bits.
        if (result.ec != std::errc{} || result.ptr != end ||
            !(std::abs(static_cast<double>(number)) < 1e18)) {
            context_.fail(fmt::format("'{}' is not a valid number", word), where_);
        }
        return number;
    }

    void add_vector(std::string_view keyword, std::string_view arguments, List list) {
        std::array<float, 7> numbers{};
        std::size_t count = 0;
        for (std::string_view word; count < numbers.size() && !(word = take_word(arguments)).empty();) {
            // Exporters write "nan" for the normal of a face without area. Zero has it made anew.
            const bool is_undefined = list == normals && word.ends_with("nan");
            numbers[count++] = is_undefined ? 0 : static_cast<float>(parse<double>(word));
        }
        if (count < (list == uvs ? 1U : 3U) || (list == positions && count == 5)) {
            context_.fail(fmt::format("'{}' cannot have {} numbers", keyword, count), where_);
        }
        // A position may go on with a weight, which only curves use, or a colour.
        const bool has_colour = list == positions && count >= 6;
        if (list == positions && counts_[list] > 0 && has_colour != has_colours_) {
            context_.fail("either every vertex has a colour or none does", where_);
        }
        if (list == positions) has_colours_ = has_colour;

        ++counts_[list];
        if (list == normals) {
            given_normals_.push_back(normals_.size());
            normals_.emplace_back(numbers[0], numbers[1], numbers[2]);
            return;
        }
        if (list == positions) positions_.emplace_back(numbers[0], numbers[1], numbers[2]);
        write_vector(out_, keyword, std::span(numbers).first(has_colour ? 6 : list == uvs ? 2 : 3));
    }

    static void write_vector(std::string& out, std::string_view keyword, std::span<const float> numbers) {
        out += keyword;
        for (const float number : numbers) {
            // No exponent, for which assimp would call pow.
            std::array<char, 64> digits{' '};
            out.append(digits.data(),
                       std::to_chars(&digits[1], digits.end(), number, std::chars_format::fixed).ptr);
        }
        out += '\n';
    }

    void add_element(std::string_view keyword, std::string_view arguments) {
        corners_.clear();
        for (std::string_view corner; !(corner = take_word(arguments)).empty();)
            corners_.push_back(parse_corner(corner));
        if (corners_.size() < (keyword == "f" ? 3U : keyword == "l" ? 2U : 1U)) {
            context_.fail(fmt::format("'{}' has too few vertices", keyword), where_);
        }
        if (keyword == "f" && smoothing_group_ != 0 && corners_[0][normals] == 0) smooth_face();
        out_ += keyword;
        for (const Corner& corner : corners_) {
            for (const List list : {positions, uvs, normals}) {
                out_ += list == positions ? ' ' : '/';
                if (corner[list] != 0) out_ += fmt::format_int(corner[list]).c_str();
            }
        }
        out_ += '\n';
        has_elements_ = true;
    }

    Corner parse_corner(std::string_view text) const {
        constexpr std::array nouns{"vertex", "texture coordinate", "normal"};
        Corner corner{};
        for (const List list : {positions, uvs, normals}) {
            const std::string_view word = text.substr(0, text.find('/'));
            text.remove_prefix(std::min(word.size() + 1, text.size()));
            // Some exporters number attributes that they never write.
            if (list != positions && (word.empty() || counts_[list] == 0)) continue;
            const auto index = parse<std::int64_t>(word);
            if (index == 0 || std::abs(index) > counts_[list]) {
                context_.fail(fmt::format("there is no {} {}: {} come before this line", nouns[list], index,
                                          counts_[list]),
                              where_);
            }
            corner[list] = static_cast<std::size_t>(index < 0 ? counts_[list] + index + 1 : index);
        }
        if (corner[normals] != 0) corner[normals] = given_normals_[corner[normals] - 1] + 1;
        return corner;
    }

    // The faces of a smoothing group that meet at a vertex share a normal, and count in it by their area.
    void smooth_face() {
        const auto edge = [&](std::size_t to) {
            return positions_[corners_[to][positions] - 1] - positions_[corners_[0][positions] - 1];
        };
        Vector area;
        for (std::size_t i = 2; i < corners_.size(); ++i) area += edge(i - 1) ^ edge(i);
        for (Corner& corner : corners_) {
            const auto [slot, is_new] =
                smoothed_.try_emplace(smoothing_group_ << 32 | corner[positions], normals_.size());
            if (is_new) normals_.emplace_back();
            normals_[slot->second] += area;
            corner[normals] = slot->second + 1;
        }
    }

    void use_material(std::string_view name) {
        // Blender writes "(null)" for faces without a material.
        const bool is_none = name.empty() || name == "(null)";
        if (!is_none) used_.emplace(as_utf8(name), where_.line);
        out_ += fmt::format("usemtl {}\n", is_none ? AI_DEFAULT_MATERIAL_NAME : name);
    }

    // The format separates names with spaces, but exporters also write one name that holds spaces.
    void read_libraries(std::string_view names) {
        while (!names.empty()) {
            const std::size_t split = names.find(".mtl ");
            const std::string_view name =
                split == std::string_view::npos ? names : names.substr(0, split + 4);
            names = trim(names.substr(name.size()));
            if (!name.starts_with('#')) read_library(name);
        }
    }

    void read_library(std::string_view path) {
        // A search would make the action depend on listings, which only the materials themselves are worth.
        const std::optional<std::string> name = with_materials_
                                                    ? find_file(context_, std::string(path), where_.file)
                                                    : context_.resolve(path, where_);
        if (name && context_.exists(*name)) {
            has_library_ = true;
            return read_mtl(context_, *name, defined_);
        }
        context_.warn(
            fmt::format("the material library '{}' does not exist", name.value_or(std::string(path))),
            where_);
        lacks_library_ = true;
    }

    const sdk::Reader& context_;
    bool with_materials_;
    sdk::Location where_;
    // Without this, faces before the first `usemtl` would take its material.
    std::string out_ = "o model\nusemtl " AI_DEFAULT_MATERIAL_NAME "\n";
    std::array<std::int64_t, 3> counts_{};
    bool has_colours_ = false;
    bool has_elements_ = false;

    std::vector<Corner> corners_;  // Of the current element
    std::vector<Vector> positions_;
    std::vector<Vector> normals_;             // Given and smoothed ones, which are complete only at the end
    std::vector<std::size_t> given_normals_;  // Where those of the file are among them
    std::map<std::string, std::size_t> groups_;
    std::size_t smoothing_group_ = 0;
    std::unordered_map<std::size_t, std::size_t> smoothed_;  // From group and position to normal

    std::map<std::string, std::uint32_t> used_;  // With the line of the first use
    Materials defined_;
    bool has_library_ = false;
    bool lacks_library_ = false;
};

}  // namespace

Source read_obj(const sdk::Reader& context, bool with_materials) {
    const std::string text = context.read_text(context.input());
    if (text.find('\0') != std::string::npos) context.fail("not UTF-8 text: save the OBJ file as UTF-8");
    ObjCleaner cleaner(context, with_materials);
    for_each_statement(text, [&](auto... statement) { cleaner.add(statement...); });
    return cleaner.finish();
}

}  // namespace kiln::processors::model
