#include "processors/font/characters.hpp"

#include <fmt/format.h>
#include <kiln/extension.hpp>
#include <kiln/json.hpp>

#include <algorithm>

namespace kiln::processors::font {
namespace {

constexpr char32_t code_point_count = 0x110000;
constexpr std::size_t most_reported = 20;

bool is_layout(char32_t code_point) {
    const auto category = hb_unicode_general_category(hb_unicode_funcs_get_default(), code_point);
    return category == HB_UNICODE_GENERAL_CATEGORY_CONTROL ||
           category == HB_UNICODE_GENERAL_CATEGORY_LINE_SEPARATOR ||
           category == HB_UNICODE_GENERAL_CATEGORY_PARAGRAPH_SEPARATOR || code_point == U'\uFEFF';
}

// Joiners, direction marks and variation selectors, which a font need not have.
bool is_invisible(char32_t code_point) {
    const auto category = hb_unicode_general_category(hb_unicode_funcs_get_default(), code_point);
    return category == HB_UNICODE_GENERAL_CATEGORY_FORMAT || (code_point >= 0xFE00 && code_point <= 0xFE0F) ||
           (code_point >= 0xE0100 && code_point <= 0xE01EF);
}

class Finder {
public:
    explicit Finder(std::span<const Typeface> typefaces) : typefaces_(typefaces) {}

    void add(char32_t code_point, std::uint32_t line) {
        if (seen_[code_point]) return;
        seen_[code_point] = true;
        if (is_layout(code_point)) return;
        for (const Typeface& typeface : typefaces_) {
            if (const auto glyph = typeface.find(code_point)) {
                found_.push_back({code_point, &typeface, *glyph});
                return;
            }
        }
        if (!is_invisible(code_point)) missing_.emplace_back(code_point, line);
    }

    // Covers what was added since the last report.
    void report_missing(const sdk::Context& context, std::string_view file, bool is_error) {
        if (missing_.empty()) return;
        std::string message = fmt::format("'{}' has no glyph for", context.input());
        const std::uint32_t first_line = missing_.front().second;
        for (std::size_t i = 0; i < std::min(missing_.size(), most_reported); ++i) {
            const auto [code_point, line] = missing_[i];
            message += fmt::format("{} U+{:04X}", i > 0 ? "," : "", std::uint32_t{code_point});
            if (line != first_line) message += fmt::format(" (line {})", line);
        }
        if (missing_.size() > most_reported)
            message += fmt::format(" and {} more", missing_.size() - most_reported);
        missing_.clear();
        if (is_error) {
            context.error(message + R"(: add a font to 'fallbacks', or set missing = "warn")",
                          {file, first_line});
        } else {
            context.warn(message, {file, first_line});
        }
    }

    std::vector<Character> sorted() && {
        std::ranges::sort(found_, {}, &Character::code_point);
        return std::move(found_);
    }

private:
    std::span<const Typeface> typefaces_;
    std::vector<bool> seen_ = std::vector<bool>(code_point_count);
    std::vector<Character> found_;
    std::vector<std::pair<char32_t, std::uint32_t>> missing_;  // With its line
};

void add_text(const sdk::Context& context, std::string_view text, sdk::Location where, Finder& finder) {
    const Owned<hb_buffer_t> buffer(hb_buffer_create(), hb_buffer_destroy);
    // NUL marks both bad UTF-8 and UTF-16 that lacks a byte order mark.
    hb_buffer_set_replacement_codepoint(buffer.get(), 0);
    hb_buffer_add_utf8(buffer.get(), text.data(), static_cast<int>(text.size()), 0, -1);
    if (hb_buffer_allocation_successful(buffer.get()) == 0) throw std::bad_alloc();
    unsigned count = 0;
    const hb_glyph_info_t* decoded = hb_buffer_get_glyph_infos(buffer.get(), &count);
    for (const hb_glyph_info_t& character : std::span(decoded, count)) {
        if (character.codepoint == 0) context.fail("not UTF-8 text: save it as UTF-8", where);
        finder.add(character.codepoint, where.line);
    }
}

// Many tools write all that is not ASCII as escapes, so JSON cannot be taken as plain text.
void add_json(const sdk::Context& context, const sdk::Json& value, Finder& finder) {
    using Kind = sdk::Json::Kind;
    if (value.kind() == Kind::object) {
        for (const sdk::Json& member : value.members()) {
            add_text(context, member.key(), member.where(), finder);
            add_json(context, member, finder);
        }
    } else if (value.kind() == Kind::array) {
        for (const sdk::Json& item : value.items()) add_json(context, item, finder);
    } else {
        add_text(context, value.spelling(), value.where(), finder);
    }
}

void add_file(const sdk::Reader& context, const std::string& name, Finder& finder) {
    if (sdk::extension_of(name) == ".json") return add_json(context, sdk::Json::read(context, name), finder);
    const std::string text = context.read_text(name);
    std::uint32_t line = 1;
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1, ++line) {
        end = std::min(text.find('\n', start), text.size());
        add_text(context, std::string_view(text).substr(start, end - start), {name, line}, finder);
    }
}

}  // namespace

std::vector<Character> find_characters(const sdk::Reader& context, const CharacterLists& lists,
                                       std::span<const Typeface> typefaces) {
    Finder finder(typefaces);
    for (const std::string& name : lists.files) {
        add_file(context, name, finder);
        finder.report_missing(context, name, lists.missing_is_error);
    }
    if (lists.ascii) {
        for (char32_t code_point = ' '; code_point <= '~'; ++code_point) finder.add(code_point, 0);
        // No text is known to need these, and many display fonts lack a few.
        finder.report_missing(context, context.input(), false);
    }
    return std::move(finder).sorted();
}

}  // namespace kiln::processors::font
