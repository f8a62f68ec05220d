#include "coordinator/project/pattern.hpp"

#include "common/error.hpp"
#include "coordinator/project/glob.hpp"

#include <algorithm>

namespace kiln::project {
namespace {

struct Matcher {
    std::span<const Placeholder> placeholders;
    const std::function<bool(const Bindings&)>& accept;
    Bindings bindings = Bindings(placeholders.size());

    bool match(std::span<const Pattern::Piece> pieces, std::string_view rest) {
        if (pieces.empty()) return rest.empty() && accept(bindings);
        const std::optional<std::size_t> placeholder = pieces.front().placeholder;
        const std::string& known = placeholder ? bindings[*placeholder] : pieces.front().text;
        const std::span<const Pattern::Piece> later = pieces.subspan(1);
        if (!placeholder || !known.empty())
            return rest.starts_with(known) && match(later, rest.substr(known.size()));

        const std::optional<std::vector<std::string>>& values = placeholders[*placeholder].values;
        const std::string_view next_text = later.empty() ? std::string_view() : later.front().text;
        for (std::size_t size = rest.size(); size > 0; --size) {
            const std::string_view value = rest.substr(0, size);
            if (!rest.substr(size).starts_with(next_text)) continue;
            if (!values || std::binary_search(values->begin(), values->end(), value)) {
                bindings[*placeholder] = value;
                if (match(later, rest.substr(size))) return true;
            }
            if (later.empty()) break;
        }
        bindings[*placeholder].clear();
        return false;
    }
};

}  // namespace

Pattern Pattern::parse(std::string_view text, const std::function<Piece(std::string_view)>& meaning) {
    Pattern pattern;
    const auto add = [&](Piece piece) {
        if (piece.placeholder || pattern.pieces_.empty() || pattern.pieces_.back().placeholder) {
            pattern.pieces_.push_back(std::move(piece));
        } else {
            pattern.pieces_.back().text += piece.text;
        }
    };
    for (std::string_view rest = text; !rest.empty();) {
        const std::size_t close = rest.front() == '{' ? rest.find('}') : std::string_view::npos;
        if (rest.starts_with("{{") || rest.starts_with("}}")) {
            add({.text = {rest.front()}});
            rest.remove_prefix(2);
        } else if (close != std::string_view::npos) {
            add(meaning(rest.substr(1, close - 1)));
            rest.remove_prefix(close + 1);
        } else if (rest.front() == '{' || rest.front() == '}') {
            throw Error("'{0}' has an unmatched '{1}'; write '{1}{1}' for a brace", text, rest.front());
        } else {
            add({.text = {rest.front()}});
            rest.remove_prefix(1);
        }
    }
    return pattern;
}

std::string_view Pattern::prefix() const {
    return pieces_.empty() ? std::string_view() : pieces_.front().text;
}

std::string_view Pattern::suffix() const {
    return pieces_.empty() ? std::string_view() : pieces_.back().text;
}

std::size_t Pattern::uses_of(std::size_t placeholder) const {
    return static_cast<std::size_t>(
        std::ranges::count_if(pieces_, [&](const Piece& piece) { return piece.placeholder == placeholder; }));
}

std::size_t Pattern::count(char letter) const {
    std::size_t total = 0;
    for (const Piece& piece : pieces_)
        total += static_cast<std::size_t>(std::ranges::count(piece.text, letter));
    return total;
}

std::string Pattern::expand(const Bindings& bindings) const {
    std::string text;
    for (const Piece& piece : pieces_) text += piece.placeholder ? bindings[*piece.placeholder] : piece.text;
    return text;
}

std::string Pattern::expand_as_glob(const Bindings& bindings) const {
    Bindings escaped = bindings;
    for (std::string& value : escaped) std::ranges::replace(value, '*', Glob::literal_star);
    return expand(escaped);
}

bool Pattern::match(std::string_view name, std::span<const Placeholder> placeholders,
                    const std::function<bool(const Bindings&)>& accept) const {
    return name.ends_with(suffix()) && name.starts_with(prefix()) &&
           Matcher{placeholders, accept}.match(pieces_, name);
}

}  // namespace kiln::project
