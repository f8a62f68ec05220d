// A rule's strings: text with {placeholders}, which can be filled in or matched against a name.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::project {

// A value for each of a rule's placeholders, by number. Empty while unbound.
using Bindings = std::vector<std::string>;

struct Placeholder {
    std::string name;
    std::optional<std::vector<std::string>> values;  // From `each`, sorted
};

class Pattern {
public:
    struct Piece {
        std::string text;
        std::optional<std::size_t> placeholder;  // In place of the text

        bool operator==(const Piece&) const = default;
    };

    // `meaning` turns what stands between braces into a piece. Throws an Error for a stray brace.
    static Pattern parse(std::string_view text, const std::function<Piece(std::string_view)>& meaning);

    std::span<const Piece> pieces() const { return pieces_; }
    // The text before the first placeholder and after the last.
    std::string_view prefix() const;
    std::string_view suffix() const;
    std::size_t uses_of(std::size_t placeholder) const;
    // How often the letter stands in the text between placeholders.
    std::size_t count(char letter) const;
    // A folder stands for all that is in it.
    bool is_glob() const { return count('*') > 0 || suffix().ends_with('/'); }

    std::string expand(const Bindings& bindings) const;
    // Stars in the values stay text.
    std::string expand_as_glob(const Bindings& bindings) const;

    // Offers each way that the name matches until `accept` takes one, and returns whether it did.
    // Earlier placeholders take their longest values first.
    bool match(std::string_view name, std::span<const Placeholder> placeholders,
               const std::function<bool(const Bindings&)>& accept) const;

private:
    std::vector<Piece> pieces_;
};

}  // namespace kiln::project
