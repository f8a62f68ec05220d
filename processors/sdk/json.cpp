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
    const std::string last = fmt::format("'{}'", *std::rbegin(words));
    if (words.size() == 1) return last;
    return fmt::format("'{}' or {}", fmt::join(words.begin(), words.end() - 1, "', '"), last);
}

}  // namespace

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
    return replace_extension(file_->context.resolve(spelling_, where()), extension);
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
