// OBJ. assimp skips a vertex that is indented, short or written ".5", which shifts every later index,
// and it gives unassigned faces the last material of the MTL file. So each statement is checked
// here, where its line is known, and assimp gets only plain geometry and `usemtl`.
#include "processors/mesh/obj_lines.hpp"
#include "processors/mesh/source.hpp"

#include <assimp/material.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>
#include <set>

namespace kiln::processors::mesh {
namespace {

class ObjCleaner {
public:
    explicit ObjCleaner(const sdk::Reader& context) : context_(context), where_{context.input()} {}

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
        } else if (keyword == "usemtl") {
            use_material(arguments);
        } else if (keyword == "mtllib") {
            read_libraries(arguments);
        } else if (keyword == "curv" || keyword == "surf") {
            context_.warn("free-form curves and surfaces are left out: export them as polygons", where_);
        }
    }

    std::string finish() {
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
        }
        return std::move(out_);
    }

private:
    // In the order of a corner's "v/vt/vn".
    enum List : std::size_t { positions, uvs, normals };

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

        out_ += keyword;
        for (const float number : std::span(numbers).first(has_colour ? 6 : list == uvs ? 2 : 3)) {
            // No exponent, for which assimp would call pow.
            std::array<char, 64> digits{' '};
            out_.append(digits.data(),
                        std::to_chars(&digits[1], digits.end(), number, std::chars_format::fixed).ptr);
        }
        out_ += '\n';
        ++counts_[list];
    }

    void add_element(std::string_view keyword, std::string_view arguments) {
        out_ += keyword;
        std::size_t corners = 0;
        for (std::string_view corner; !(corner = take_word(arguments)).empty(); ++corners) add_corner(corner);
        out_ += '\n';
        if (corners < (keyword == "f" ? 3U : keyword == "l" ? 2U : 1U)) {
            context_.fail(fmt::format("'{}' has too few vertices", keyword), where_);
        }
        has_elements_ = true;
    }

    void add_corner(std::string_view corner) {
        constexpr std::array nouns{"vertex", "texture coordinate", "normal"};
        for (const List list : {positions, uvs, normals}) {
            const std::string_view word = corner.substr(0, corner.find('/'));
            corner.remove_prefix(std::min(word.size() + 1, corner.size()));
            out_ += list == positions ? ' ' : '/';
            // Some exporters number attributes that they never write.
            if (list != positions && (word.empty() || counts_[list] == 0)) continue;
            const auto index = parse<std::int64_t>(word);
            if (index == 0 || std::abs(index) > counts_[list]) {
                context_.fail(fmt::format("there is no {} {}: {} come before this line", nouns[list], index,
                                          counts_[list]),
                              where_);
            }
            out_ += fmt::format_int(index).c_str();
        }
    }

    void use_material(std::string_view name) {
        // Blender writes "(null)" for faces without a material.
        const bool is_none = name.empty() || name == "(null)";
        if (!is_none) used_.emplace(name, where_.line);
        out_ += fmt::format("usemtl {}\n", is_none ? AI_DEFAULT_MATERIAL_NAME : name);
    }

    // The format separates names with spaces, but exporters also write one name that holds spaces.
    void read_libraries(std::string_view names) {
        while (!names.empty()) {
            const std::size_t split = names.find(".mtl ");
            const std::string_view name =
                split == std::string_view::npos ? names : names.substr(0, split + 4);
            names = trim(names.substr(name.size()));
            if (!name.starts_with('#')) read_library(context_.resolve(name, where_));
        }
    }

    void read_library(const std::string& name) {
        if (!context_.exists(name)) {
            context_.warn(fmt::format("the material library '{}' does not exist", name), where_);
            lacks_library_ = true;
            return;
        }
        has_library_ = true;
        for_each_statement(context_.read_text(name),
                           [&](std::string_view keyword, std::string_view material, auto) {
                               if (keyword == "newmtl") defined_.emplace(material);
                           });
    }

    const sdk::Reader& context_;
    sdk::Location where_;
    // Without this, faces before the first `usemtl` would take its material.
    std::string out_ = "o model\nusemtl " AI_DEFAULT_MATERIAL_NAME "\n";
    std::array<std::int64_t, 3> counts_{};
    bool has_colours_ = false;
    bool has_elements_ = false;

    std::map<std::string, std::uint32_t> used_;  // With the line of the first use
    std::set<std::string> defined_;
    bool has_library_ = false;
    bool lacks_library_ = false;
};

}  // namespace

Source read_obj(const sdk::Reader& context) {
    const std::string text = context.read_text(context.input());
    if (text.find('\0') != std::string::npos) context.fail("not UTF-8 text: save the OBJ file as UTF-8");
    ObjCleaner cleaner(context);
    for_each_statement(text, [&](auto... statement) { cleaner.add(statement...); });
    return {SourceFormat::obj, cleaner.finish()};
}

}  // namespace kiln::processors::mesh
