#include "common/text.hpp"

#include "common/error.hpp"

#include <fmt/core.h>
#include <boost/locale/utf.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cwctype>
#include <iterator>
#include <numeric>

namespace kiln {
namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

// Calls `visit` with each character's code point and bytes; a stray byte comes alone, as utf::illegal.
template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
    while (!text.empty()) {
        const char* next = text.data();
        const utf::code_point point = Utf8::decode(next, text.data() + text.size());
        const bool valid = point != utf::illegal && point != utf::incomplete;
        const std::size_t size = valid ? static_cast<std::size_t>(next - text.data()) : 1;
        visit(valid ? point : utf::illegal, text.substr(0, size));
        text.remove_prefix(size);
    }
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
        end = std::min(text.find(separator, start), text.size());
        parts.push_back(text.substr(start, end - start));
    }
    return parts;
}

std::vector<std::string_view> trimmed_lines(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    std::vector<std::string_view> lines;
    for (std::string_view piece : split(text, '\n')) {
        if (piece.ends_with('\r')) piece.remove_suffix(1);
        for (std::string_view line : split(piece, '\r')) {
            line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
            lines.push_back(line.substr(0, line.find_last_not_of(" \t") + 1));
        }
    }
    return lines;
}

std::string fold_case(std::string_view text) {
    std::string folded;
    folded.reserve(text.size());
    for_each_character(text, [&](utf::code_point point, std::string_view bytes) {
        if (point < 0x80) {
            folded += static_cast<char>(point >= 'A' && point <= 'Z' ? point + ('a' - 'A') : point);
            return;
        }
        static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        if (point == utf::illegal || unicode == nullptr) {
            folded += bytes;
        } else {
            Utf8::encode(towlower_l(point, unicode), std::back_inserter(folded));
        }
    });
    return folded;
}

std::string printable(std::string_view text) {
    std::string result;
    for_each_character(text, [&](utf::code_point point, std::string_view bytes) {
        const bool control =
            (point < 0x20 && point != '\n' && point != '\t') || (point >= 0x7F && point < 0xA0);
        if (!control && point != utf::illegal) {
            result += bytes;
            return;
        }
        for (const char byte : bytes) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    });
    return result;
}

std::string format_size(std::uint64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    const auto power = static_cast<std::size_t>(std::bit_width(bytes) - 1) / 10;
    return fmt::format("{:.1f} {}iB", std::ldexp(static_cast<double>(bytes), -10 * static_cast<int>(power)),
                       "BKMGTPE"[power]);
}

std::uint64_t parse_size(std::string_view text) {
    double number = -1;
    const char* rest = std::from_chars(text.begin(), text.end(), number).ptr;
    std::string unit = fold_case({rest, text.end()});
    std::erase(unit, ' ');
    if (number == 0 && unit.empty()) return 0;
    const std::size_t power =
        unit.empty() ? std::string_view::npos : std::string_view("bkmgt").find(unit.front());
    const bool has_unit =
        power != std::string_view::npos &&
        (unit.size() == 1 || unit.substr(1) == "b" || unit.substr(1) == "i" || unit.substr(1) == "ib");
    if (!has_unit || std::isnan(number) || number < 0 || number > 1e6)
        throw Error("'{}' is not a size such as \"500 MiB\" or \"20 GiB\"", text);
    return static_cast<std::uint64_t>(std::ldexp(number, 10 * static_cast<int>(power)));
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates) {
    const std::string folded = fold_case(word.substr(0, 200));
    const auto nearest = std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
        return edit_distance(folded, fold_case(candidate));
    });
    return nearest == candidates.end() ? "" : fmt::format("; did you mean '{}'?", *nearest);
}

}  // namespace kiln
