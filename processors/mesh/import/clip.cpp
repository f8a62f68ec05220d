#include "processors/mesh/import/clip.hpp"

#include <algorithm>

namespace kiln::processors::model {
namespace {

using Value = Curve::Value;

Rotation rotation_of(const Value& value) {
    return Rotation(value[3], value[0], value[1], value[2]).Normalize();
}

Value value_at(const Curve& curve, double time, bool is_rotation) {
    const bool is_cubic = curve.kind == Curve::Kind::cubic;
    const auto key = [&](std::size_t index) { return curve.values[is_cubic ? 3 * index + 1 : index]; };
    const auto next =
        static_cast<std::size_t>(std::ranges::upper_bound(curve.times, time) - curve.times.begin());
    if (next == 0) return key(0);
    const Value from = key(next - 1);
    if (next == curve.times.size() || curve.kind == Curve::Kind::step) return from;

    const Value to = key(next);
    const double span = curve.times[next] - curve.times[next - 1];
    const double t = (time - curve.times[next - 1]) / span;
    if (is_rotation && !is_cubic) {
        const Rotation between = slerp(rotation_of(from), rotation_of(to), t);
        return {between.x, between.y, between.z, between.w};
    }
    Value value{};
    for (std::size_t i = 0; i < value.size(); ++i) {
        value[i] = from[i] + (to[i] - from[i]) * (is_cubic ? t * t * (3 - 2 * t) : t);
        if (!is_cubic) continue;
        const double slope_out = curve.values[3 * next - 1][i];
        const double slope_in = curve.values[3 * next][i];
        value[i] += span * t * (1 - t) * ((1 - t) * slope_out - t * slope_in);
    }
    return value;
}

Pose pose_at(const Channel& channel, double time) {
    const auto vector_at = [&](const Curve& curve) {
        const Value value = value_at(curve, time, false);
        return Vector(value[0], value[1], value[2]);
    };
    Pose pose = channel.rest;
    if (!channel.translation.times.empty()) pose.translation = vector_at(channel.translation);
    if (!channel.rotation.times.empty()) pose.rotation = rotation_of(value_at(channel.rotation, time, true));
    if (!channel.scale.times.empty()) pose.scale = vector_at(channel.scale);
    return pose;
}

}  // namespace

Pose pose_at(const Motion& motion, double time) {
    Pose pose = pose_at(motion.front(), time);
    for (std::size_t i = 1; i < motion.size(); ++i) pose = pose * pose_at(motion[i], time);
    return pose;
}

std::vector<double> key_times(const Motion& motion, bool only_steps) {
    std::vector<double> times;
    for (const Channel& channel : motion) {
        for (const Curve* curve : {&channel.translation, &channel.rotation, &channel.scale}) {
            if (only_steps && curve->kind != Curve::Kind::step) continue;
            std::vector<double> merged;
            std::ranges::set_union(times, curve->times, std::back_inserter(merged));
            times = std::move(merged);
        }
    }
    return times;
}

}  // namespace kiln::processors::model
