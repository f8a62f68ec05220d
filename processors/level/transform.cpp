#include "processors/level/transform.hpp"

#include <array>
#include <cmath>
#include <numbers>

namespace kiln::processors::level {
namespace {

using Quaternion = std::array<double, 4>;

// A series, since the C library's sine differs in its last bit between processors.
double sine(double degrees) {
    degrees = std::remainder(degrees, 360);
    if (std::abs(degrees) > 90) degrees = std::copysign(180, degrees) - degrees;
    const double angle = degrees * std::numbers::pi / 180;
    double sum = 1;
    for (int power = 21; power > 1; power -= 2) sum = 1 - sum * angle * angle / (power * (power - 1));
    return angle * sum;
}

Quaternion about(std::size_t axis, double degrees) {
    const double half = std::remainder(degrees, 360) / 2;
    Quaternion turn{0, 0, 0, sine(90 - half)};
    turn[axis] = sine(half);
    return turn;
}

Quaternion operator*(const Quaternion& a, const Quaternion& b) {
    return {a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
            a[3] * b[1] - a[0] * b[2] + a[1] * b[3] + a[2] * b[0],
            a[3] * b[2] + a[0] * b[1] - a[1] * b[0] + a[2] * b[3],
            a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]};
}

std::array<float, 4> read_rotation(const sdk::Json& value) {
    const std::vector<float> list = value.numbers(3, 4);
    const Quaternion turn = list.size() == 3 ? about(1, list[1]) * about(0, list[0]) * about(2, list[2])
                                             : Quaternion{list[0], list[1], list[2], list[3]};
    double squared = 0;
    for (const double part : turn) squared += part * part;
    const double length = std::sqrt(squared);
    // Rounded digits are forgiven; an axis with an angle is not mistaken for a quaternion.
    if (std::abs(length - 1) > 0.02)
        value.fail("must be a quaternion of unit length, or three angles in degrees");
    std::array<float, 4> unit{};
    for (std::size_t i = 0; i < unit.size(); ++i) unit[i] = static_cast<float>(turn[i] / length);
    return unit;
}

// One number stands for all three where `fewest` allows it.
std::array<float, 3> read_vector(const sdk::Json* value, std::size_t fewest, float otherwise) {
    if (value == nullptr) return {otherwise, otherwise, otherwise};
    const std::vector<float> list = value->numbers(fewest, 3);
    if (list.size() == 2) value->fail("must be one number or a list of 3");
    return {list.front(), list[list.size() / 2], list.back()};
}

}  // namespace

cooked::LevelTransform read_transform(const sdk::Json& prop) {
    const std::array position = read_vector(prop.find("position"), 3, 0);
    const sdk::Json* turn = prop.find("rotation");
    const std::array rotation = turn != nullptr ? read_rotation(*turn) : std::array<float, 4>{0, 0, 0, 1};
    const std::array scale = read_vector(prop.find("scale"), 1, 1);
    return {position, rotation, scale};
}

}  // namespace kiln::processors::level
