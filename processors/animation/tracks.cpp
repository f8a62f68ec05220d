#include "processors/animation/tracks.hpp"

#include "processors/skeleton/rig.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

namespace kiln::processors::animation {
namespace {

using model::Motion;
using model::Pose;
using model::Rotation;
using model::Vector;

// Over an hour at 240 a second.
constexpr double max_samples = 1'000'000;
constexpr unsigned max_halvings = 4;

Vector mix(const Vector& from, const Vector& to, double share) {
    return from + (to - from) * share;
}

Rotation mix(const Rotation& from, const Rotation& to, double share) {
    return model::blend(from, to, share);
}

bool is_near(const Vector& first, const Vector& second, double distance) {
    return (first - second).SquareLength() <= distance * distance;
}

// For small angles, in radians.
bool is_near(const Rotation& first, const Rotation& second, double angle) {
    return 8 * (1 - std::abs(model::dot(first, second))) <= angle * angle;
}

// Each key reaches as far as it can. Doubling and then halving the reach keeps long straight runs cheap.
template <class Value>
Keys<Value> reduced(const std::vector<float>& times, const std::vector<Value>& values, const Value& rest,
                    double tolerance) {
    const auto stays_at = [&](const Value& place) {
        return std::ranges::all_of(values,
                                   [&](const Value& value) { return is_near(value, place, tolerance); });
    };
    if (stays_at(rest)) return {};
    Keys<Value> keys{{times[0]}, {values[0]}};
    if (stays_at(values[0])) return keys;

    for (std::size_t from = 0; from + 1 < values.size();) {
        const auto reaches = [&](std::size_t to) {
            const double span = double{times[to]} - times[from];
            for (std::size_t i = from + 1; i < to; ++i) {
                if (!is_near(values[i],
                             mix(values[from], values[to], (double{times[i]} - times[from]) / span),
                             tolerance))
                    return false;
            }
            return true;
        };
        std::size_t to = from + 1;
        std::size_t step = 1;
        for (; to + step < values.size() && reaches(to + step); step *= 2) to += step;
        for (step /= 2; step > 0; step /= 2) {
            if (to + step < values.size() && reaches(to + step)) to += step;
        }
        keys.times.push_back(times[to]);
        keys.values.push_back(values[to]);
        from = to;
    }
    return keys;
}

struct Tolerances {
    double translation = 0;
    double turn = 0;  // Radians
    double scale = 0;
};

// Errors add up along a chain of joints, and a turn counts by the length of what hangs from it.
std::vector<Tolerances> tolerances_of(const skeleton::JointTable& table, const Sampling& sampling) {
    const std::vector<model::Matrix> rests = table.rest_matrices();
    const std::size_t count = rests.size();
    std::vector<double> reach(count);
    std::vector<unsigned> below(count);
    for (std::size_t i = count; i-- > 0;) {
        const std::optional<std::size_t> parent = table.joints[i].parent;
        if (!parent) continue;
        const double length = (model::column(rests[i], 3) - model::column(rests[*parent], 3)).Length();
        reach[*parent] = std::max(reach[*parent], reach[i] + length);
        below[*parent] = std::max(below[*parent], below[i] + 1);
    }
    std::vector<unsigned> above(count);
    std::vector<Tolerances> tolerances(count);
    for (std::size_t i = 0; i < count; ++i) {
        double parent_scale = 0;
        if (const std::optional<std::size_t> parent = table.joints[i].parent) {
            above[i] = above[*parent] + 1;
            for (unsigned axis = 0; axis < 3; ++axis)
                parent_scale = std::max(parent_scale, model::column(rests[*parent], axis).Length());
        }
        // A third each for translation, rotation and scale.
        const double share = sampling.tolerance / (above[i] + 1 + below[i]) / 3;
        const double angle = sampling.angle_tolerance * std::numbers::pi / 180;
        const double turn = reach[i] > 0 ? std::min(angle, share / reach[i]) : angle;
        const Vector& scale = table.joints[i].rest.scale;
        tolerances[i] = {parent_scale > 0 ? share / parent_scale : share, turn,
                         turn * std::min({std::abs(scale.x), std::abs(scale.y), std::abs(scale.z)})};
    }
    return tolerances;
}

// A key's time, and the time to evaluate it at, which for the first key of a jump is just before.
using Moment = std::pair<float, double>;

std::vector<Moment> sample_times(const Motion& motion, double duration, const Sampling& sampling) {
    if (key_times(motion, false).empty()) return {{0.0F, 0.0}};
    std::vector<double> grid(static_cast<std::size_t>(std::ceil(duration * sampling.rate)) + 1, duration);
    for (unsigned frame = 0; frame + 1 < grid.size(); ++frame) grid[frame] = frame / sampling.rate;
    std::vector<double> all;
    std::ranges::set_union(grid, key_times(motion, !sampling.refine), std::back_inserter(all));

    const std::vector<double> steps = key_times(motion, true);
    std::vector<Moment> moments;
    for (const double time : all) {
        if (time < 0 || time > duration) continue;
        const auto stored = static_cast<float>(time);
        // Of times that are one as floats, the latest stays, so that it is after any step there.
        if (!moments.empty() && moments.back().first == stored) moments.pop_back();
        if (time > 0 && std::ranges::binary_search(steps, time))
            moments.emplace_back(stored, std::nextafter(time, 0.0));
        moments.emplace_back(stored, time);
    }
    return moments;
}

struct Samples {
    std::vector<float> times;
    std::vector<Vector> translations;
    std::vector<Rotation> rotations;
    std::vector<Vector> scales;

    void add(float time, const Pose& pose) {
        times.push_back(time);
        translations.push_back(pose.translation);
        rotations.push_back(pose.rotation);
        scales.push_back(pose.scale);
    }

    // First adds samples on the way, where the source strays from a straight line.
    void refine_to(float time, const Pose& pose, const Motion& motion, const Tolerances& tolerances,
                   unsigned depth) {
        const float middle = times.empty() ? time : (times.back() + time) / 2;
        if (depth == 0 || middle == time || middle == times.back()) return add(time, pose);
        const Pose between = pose_at(motion, middle);
        const double share = (double{middle} - times.back()) / (double{time} - times.back());
        if (is_near(between.translation, mix(translations.back(), pose.translation, share),
                    tolerances.translation) &&
            is_near(between.rotation, mix(rotations.back(), pose.rotation, share), tolerances.turn) &&
            is_near(between.scale, mix(scales.back(), pose.scale, share), tolerances.scale))
            return add(time, pose);
        refine_to(middle, between, motion, tolerances, depth - 1);
        refine_to(time, pose, motion, tolerances, depth - 1);
    }
};

Track track_of(const Motion& motion, double duration, const Pose& rest, const Tolerances& tolerances,
               const Sampling& sampling) {
    Samples samples;
    for (const auto& [time, exact_time] : sample_times(motion, duration, sampling))
        samples.refine_to(time, pose_at(motion, exact_time), motion, tolerances,
                          sampling.refine ? max_halvings : 0);
    Track track{
        reduced(samples.times, samples.translations, rest.translation, tolerances.translation),
        reduced(samples.times, samples.rotations, Rotation(rest.rotation).Normalize(), tolerances.turn),
        reduced(samples.times, samples.scales, rest.scale, tolerances.scale)};
    Rotation last = rest.rotation;
    for (Rotation& key : track.rotation.values) {
        if (model::dot(last, key) < 0) key = {-key.w, -key.x, -key.y, -key.z};
        last = key;
    }
    return track;
}

// A joint's motion is that of all nodes from below its parent's down to its own, so the clip's file may
// have more nodes than the skeleton's. Empty if the file lacks the joint.
std::vector<Motion> joint_motions(const sdk::Context& context, const model::Model& model,
                                  const model::Clip& clip, const skeleton::JointTable& table) {
    const std::map<std::string, std::size_t> joints = table.by_name();
    const std::vector<model::Matrix> rests = table.rest_matrices();
    std::vector<Motion> motions(table.joints.size());
    std::vector<bool> is_used(model.nodes.size());
    for (std::size_t index = 0; index < model.nodes.size(); ++index) {
        const auto joint = joints.find(model.nodes[index].name);
        if (joint == joints.end()) continue;
        const std::optional<std::size_t> parent = table.joints[joint->second].parent;
        Motion& motion = motions[joint->second];
        std::optional<std::size_t> node = index;
        for (; node && !(parent && model.nodes[*node].name == table.joints[*parent].name);
             node = model.nodes[*node].parent) {
            if (*node != index && joints.contains(model.nodes[*node].name)) {
                context.fail(fmt::format("'{}' hangs from '{}' here, but not in the skeleton", joint->first,
                                         model.nodes[*node].name));
            }
            const auto moving = clip.motions.find(*node);
            const Motion outer =
                moving != clip.motions.end() ? moving->second : Motion{{model.nodes[*node].rest}};
            motion.insert(motion.begin(), outer.begin(), outer.end());
            is_used[*node] = true;
        }
        // The skeleton has joints above that this file lacks, such as an armature's own node.
        if (parent && !node)
            motion.insert(motion.begin(),
                          {model::pose_of(model::inverse_of(rests[*parent]).value_or(model::Matrix()))});
    }

    std::vector<std::string> lost;
    bool fits = false;
    for (const auto& [node, motion] : clip.motions) {
        fits |= is_used[node];
        if (!is_used[node] && skeleton::is_moved(model.nodes[node], motion))
            lost.push_back(model.nodes[node].name);
    }
    if (clip.motions.empty())
        context.warn(fmt::format("'{}' moves no node; morph targets are left out", clip.name));
    if (lost.empty()) return motions;
    const std::string message =
        fmt::format("'{}' moves nodes that the skeleton lacks: {}", clip.name, fmt::join(lost, ", "));
    if (!fits) context.fail(message);
    context.warn(message);
    return motions;
}

}  // namespace

std::vector<Track> tracks_of(const sdk::Context& context, const model::Model& model, const model::Clip& clip,
                             const skeleton::JointTable& table, const Sampling& sampling) {
    if (!(clip.duration * sampling.rate <= max_samples))
        context.fail(fmt::format("'{}' lasts {:g} s, which is over {} samples", clip.name, clip.duration,
                                 max_samples));
    const std::vector<Motion> motions = joint_motions(context, model, clip, table);
    const std::vector<Tolerances> tolerances = tolerances_of(table, sampling);
    std::vector<Track> tracks(motions.size());
    context.spread(tracks.size(), [&](std::size_t joint) {
        if (motions[joint].empty()) return;
        tracks[joint] =
            track_of(motions[joint], clip.duration, table.joints[joint].rest, tolerances[joint], sampling);
    });
    return tracks;
}

}  // namespace kiln::processors::animation
