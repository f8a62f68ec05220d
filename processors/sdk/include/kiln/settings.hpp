// Binds a processor's members to settings in kiln.toml. A member's initial value is the default.
#pragma once

#include <kiln/abi.h>
#include <kiln/context.hpp>

#include <concepts>
#include <forward_list>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::sdk {

// A processor's `settings` function is called once to describe the settings, and again before each
// callback to fill them in. Kiln checks types, choices and ranges before any action runs.
class Settings {
public:
    Settings() = default;
    explicit Settings(const kiln_value* values) : values_(values) {}

    // T is bool, an integer, a floating-point number, std::string or std::vector<std::string>.
    template <class T>
    Settings& add(std::string_view name, T& member, std::string_view help) {
        if (values_ != nullptr) {
            assign(member, *values_++);
        } else {
            declared_.push_back({.name = keep(name), .help = keep(help)});
            describe(member, declared_.back());
        }
        return *this;
    }

    // These two restrict the setting added last.
    Settings& one_of(std::initializer_list<std::string_view> choices) {
        if (values_ != nullptr) return *this;
        declared_.back().choices = keep_all(choices);
        declared_.back().choice_count = choices.size();
        return *this;
    }
    Settings& between(double minimum, double maximum) {
        if (values_ != nullptr) return *this;
        declared_.back().minimum = minimum;
        declared_.back().maximum = maximum;
        return *this;
    }

    const std::vector<kiln_setting>& declared() const { return declared_; }

private:
    template <class T>
    static void assign(T& member, const kiln_value& value) {
        if constexpr (std::integral<T>) {
            member = static_cast<T>(value.integer);
        } else if constexpr (std::floating_point<T>) {
            member = static_cast<T>(value.real);
        } else if constexpr (std::same_as<T, std::string>) {
            member = detail::from_c(value.texts[0]);
        } else {
            member = detail::from_c(value.texts, value.text_count);
        }
    }

    template <class T>
    void describe(const T& member, kiln_setting& setting) {
        kiln_value& value = setting.default_value;
        if constexpr (std::is_arithmetic_v<T>) {
            setting.minimum = static_cast<double>(std::numeric_limits<T>::lowest());
            setting.maximum = static_cast<double>(std::numeric_limits<T>::max());
        }
        if constexpr (std::integral<T>) {
            setting.type = std::same_as<T, bool> ? KILN_BOOLEAN : KILN_INTEGER;
            value.integer = static_cast<std::int64_t>(member);
        } else if constexpr (std::floating_point<T>) {
            setting.type = KILN_REAL;
            value.real = member;
        } else if constexpr (std::same_as<T, std::string>) {
            setting.type = KILN_TEXT;
            value.texts = keep_all(std::span(&member, 1));
            value.text_count = 1;
        } else {
            static_assert(std::same_as<T, std::vector<std::string>>, "not a type that a setting can have");
            setting.type = KILN_TEXT_LIST;
            value.texts = keep_all(member);
            value.text_count = member.size();
        }
    }

    kiln_text keep(std::string_view text) { return detail::to_c(texts_.emplace_front(text)); }

    const kiln_text* keep_all(const auto& texts) {
        std::vector<kiln_text>& list = lists_.emplace_front();
        for (const auto& text : texts) list.push_back(keep(text));
        return list.data();
    }

    const kiln_value* values_ = nullptr;
    std::vector<kiln_setting> declared_;
    std::forward_list<std::string> texts_;
    std::forward_list<std::vector<kiln_text>> lists_;
};

}  // namespace kiln::sdk
