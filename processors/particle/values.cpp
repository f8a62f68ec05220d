#include "processors/particle/values.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace kiln::processors::particle {
namespace {

using sdk::Json;

cooked::SizeKey size_key(float at, const Json& value) {
    return {at, number(&value, 0)};
}

cooked::ColourKey colour_key(float at, const Json& value) {
    std::array<float, 4> channels{1, 1, 1, 1};
    const auto refuse = [&] {
        value.fail(R"(must be a colour: "#rrggbb", "#rrggbbaa", [r, g, b] or [r, g, b, a])");
    };
    if (value.kind() == Json::Kind::string) {
        const std::string& text = value.text();
        if (!text.starts_with('#') || (text.size() != 7 && text.size() != 9)) refuse();
        for (std::size_t i = 0; i < text.size() / 2; ++i) {
            const char* digits = &text[1 + 2 * i];
            unsigned byte = 0;
            if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) refuse();
            channels[i] = static_cast<float>(byte) / 255;
        }
    } else {
        if (value.kind() != Json::Kind::array || value.items().size() < 3 || value.items().size() > 4)
            refuse();
        // Colours may be brighter than white, but not so far that 0 to 255 would pass unnoticed.
        for (std::size_t i = 0; i < value.items().size(); ++i)
            channels[i] = number(&value.items()[i], 0, 0, i < 3 ? 16 : 1);
    }
    return {at, channels[0], channels[1], channels[2], channels[3]};
}

template <class Key>
std::vector<Key> keys_of(const Json& curve, Key (*key)(float, const Json&)) {
    const std::span<const Json> items = curve.items();
    if (items.empty()) curve.fail("needs at least one value");
    const bool timed = items.front().kind() == Json::Kind::object;
    std::vector<Key> keys;
    for (const Json& item : items) {
        if (timed) {
            item.allow_only({"at", "value"}, "a point on a curve");
            const float at = number(&item.at("at"), 0, 0, 1);
            if (!keys.empty() && at < keys.back().at())
                item.at("at").fail("must not be less than the one before");
            keys.push_back(key(at, item.at("value")));
        } else {
            const std::size_t steps = std::max<std::size_t>(items.size() - 1, 1);
            keys.push_back(key(static_cast<float>(keys.size()) / static_cast<float>(steps), item));
        }
    }
    return keys;
}

}  // namespace

float number(const Json* value, float fallback, double minimum, double maximum) {
    return value != nullptr ? static_cast<float>(value->number(minimum, maximum)) : fallback;
}

cooked::ParticleRange range(const Json* value, float fallback, double minimum) {
    if (value == nullptr || value->kind() == Json::Kind::number) {
        const float only = number(value, fallback, minimum);
        return {only, only};
    }
    if (value->kind() != Json::Kind::array || value->items().size() != 2)
        value->fail("must be a number, or [least, most]");
    const float least = number(&value->items().front(), 0, minimum),
                most = number(&value->items().back(), 0, minimum);
    if (least > most) value->fail("must have its lesser number first");
    return {least, most};
}

cooked::ParticleVector vector(const Json* value, double minimum) {
    if (value == nullptr) return {};
    if (value->kind() != Json::Kind::array || value->items().size() != 3) value->fail("must be [x, y, z]");
    const auto along = [&](std::size_t axis) { return number(&value->items()[axis], 0, minimum); };
    return {along(0), along(1), along(2)};
}

cooked::ParticleVector direction(const Json* value) {
    if (value == nullptr) return {0, 1, 0};
    const cooked::ParticleVector given = vector(value);
    const double x = given.x(), y = given.y(), z = given.z(), length = std::sqrt(x * x + y * y + z * z);
    if (length == 0) value->fail(R"(must not be zero: for every direction, set "cone" to 180)");
    return {static_cast<float>(x / length), static_cast<float>(y / length), static_cast<float>(z / length)};
}

std::vector<cooked::SizeKey> size_curve(const Json* curve) {
    if (curve == nullptr) return {{0, 1}};
    return curve->kind() == Json::Kind::array ? keys_of(*curve, size_key) : std::vector{size_key(0, *curve)};
}

std::vector<cooked::ColourKey> colour_curve(const Json* curve) {
    if (curve == nullptr) return {{0, 1, 1, 1, 1}};
    const bool single = curve->kind() != Json::Kind::array ||
                        (!curve->items().empty() && curve->items().front().kind() == Json::Kind::number);
    return single ? std::vector{colour_key(0, *curve)} : keys_of(*curve, colour_key);
}

}  // namespace kiln::processors::particle
