// assimp spreads an FBX node with pivots over a chain of nodes, which differs from file to file and which
// its own animations do not always match. Here each chain becomes one node again.
#include "processors/mesh/import/scene.hpp"

#include <fmt/core.h>

#include <cmath>

namespace kiln::processors::model {
namespace {

constexpr std::string_view link_marker = "_$AssimpFbx$_";

// Outermost first.
constexpr std::array<std::string_view, 11> link_order{
    "Translation",  "RotationOffset", "RotationPivot",        "PreRotation",
    "Rotation",     "PostRotation",   "RotationPivotInverse", "ScalingOffset",
    "ScalingPivot", "Scaling",        "ScalingPivotInverse"};

// By kind.
using Links = std::map<std::string_view, Pose>;

void check(const SourceClip& clip) {
    const auto is_finite = [](double number) { return std::isfinite(number); };
    for (const auto& [key, channel] : clip.channels) {
        for (const Curve* curve : {&channel.translation, &channel.rotation, &channel.scale}) {
            const bool is_sound = std::ranges::all_of(curve->times, is_finite) &&
                                  std::ranges::is_sorted(curve->times) &&
                                  std::ranges::all_of(curve->values, [&](const Curve::Value& value) {
                                      return std::ranges::all_of(value, is_finite);
                                  });
            if (!is_sound)
                throw std::runtime_error(
                    fmt::format("the clip '{}' has keys that are out of order or not finite", clip.name));
        }
    }
}

class NodeReader {
public:
    NodeReader(Model& model, const Source& source, const Space& space)
        : model_(model), source_(source), space_(space) {
        Matrix::Scaling(Vector(space.unit), unit_);
    }

    void read_nodes() {
        const aiNode* root = model_.scene->mRootNode;
        if (root == nullptr) return;
        // In the other formats the root is only a container.
        if (source_.format == SourceFormat::gltf1)
            pending_.push_back({root});
        else
            push_children(*root, {});
        while (!pending_.empty()) {
            Pending next = std::move(pending_.back());
            pending_.pop_back();
            const std::string_view key = next.source->mName.C_Str();
            const std::size_t marker =
                source_.format == SourceFormat::fbx ? key.find(link_marker) : std::string_view::npos;
            if (marker == std::string_view::npos)
                add_node(next);
            else
                add_link(key.substr(marker + link_marker.size()), next);
        }
    }

    Clip read_clip(SourceClip& source) {
        check(source);
        Clip clip{clip_names_.take(source.name.empty() ? "clip" : as_utf8(source.name)), source.duration};
        for (const auto& [key, index] : model_.node_by_key) {
            Motion motion = motion_of(source, key, index);
            if (motion.empty()) continue;
            for (Channel& channel : motion) {
                for (Curve::Value& value : channel.translation.values) {
                    for (double& number : value) number *= space_.unit;
                }
            }
            if (!model_.nodes[index].parent) motion.insert(motion.begin(), {pose_of(space_.axes)});
            clip.motions[index] = std::move(motion);
        }
        return clip;
    }

private:
    struct Pending {
        const aiNode* source = nullptr;
        std::optional<std::size_t> parent;
        Matrix local;
        Matrix geometry;
        Links links;
    };

    void push_children(const aiNode& source, Pending above) {
        for (unsigned i = source.mNumChildren; i-- > 0;) {
            above.source = source.mChildren[i];
            if (above.source != nullptr) pending_.push_back(above);
        }
    }

    // A geometric transform moves a node's meshes but not its children, so its inverse is not needed.
    void add_link(std::string_view kind, Pending& chain) {
        const Matrix matrix = in_units(chain.source->mTransformation, space_.unit);
        if (!kind.starts_with("Geometric")) {
            chain.local *= matrix;
            chain.links[kind] = pose_of(matrix);
        } else if (!kind.ends_with("Inverse")) {
            chain.geometry *= matrix;
        }
        push_children(*chain.source, chain);
    }

    void add_node(const Pending& chain) {
        const aiNode& source = *chain.source;
        const std::string key = source.mName.C_Str();
        Node node{.name = key.empty() ? "node" : key,
                  .parent = chain.parent,
                  .local = chain.local * in_units(source.mTransformation, space_.unit),
                  .geometry = chain.geometry * unit_};
        node.rest = pose_of(node.local);
        if (source_.format == SourceFormat::gltf2) {
            const GltfNode& given = source_.nodes.at(std::stoul(key));
            node.name = given.name;
            if (given.rest)
                node.rest = {given.rest->translation * space_.unit, given.rest->rotation, given.rest->scale};
        }
        node.name = node_names_.take(as_utf8(node.name));
        own_.push_back({node.rest, chain.links});
        if (!node.parent) {
            node.local = space_.axes * node.local;
            node.rest = pose_of(space_.axes) * node.rest;
        }
        for (const unsigned index : std::span(source.mMeshes, source.mNumMeshes)) {
            if (index >= model_.scene->mNumMeshes) throw std::runtime_error("a node's mesh does not exist");
            node.meshes.push_back(model_.scene->mMeshes[index]);
        }
        // A mesh often has the name of the bone that moves it.
        const std::size_t index = model_.nodes.size();
        const auto [known, is_new] = model_.node_by_key.emplace(key, index);
        if (!is_new && node.meshes.empty() && !model_.nodes[known->second].meshes.empty())
            known->second = index;
        model_.nodes.push_back(std::move(node));
        push_children(source, {.parent = index});
    }

    // Empty if the clip leaves the node alone.
    Motion motion_of(SourceClip& clip, const std::string& key, std::size_t index) const {
        const Links& links = own_[index].links;
        if (auto whole = clip.channels.extract(key)) {
            Channel& channel = whole.mapped();
            channel.rest = own_[index].rest;
            // assimp has multiplied by the post-rotation, where FBX takes its inverse, which the link holds.
            if (const auto post = links.find("PostRotation"); post != links.end()) {
                for (Curve::Value& value : channel.rotation.values) {
                    const Rotation right = Rotation(value[3], value[0], value[1], value[2]) *
                                           post->second.rotation * post->second.rotation;
                    value = {right.x, right.y, right.z, right.w};
                }
            }
            return {std::move(channel)};
        }
        const std::string prefix = key + std::string(link_marker);
        const auto first = clip.channels.lower_bound(prefix);
        if (first == clip.channels.end() || !first->first.starts_with(prefix)) return {};
        Motion motion;
        for (const std::string_view kind : link_order) {
            if (auto link = clip.channels.extract(prefix + std::string(kind))) {
                motion.push_back(std::move(link.mapped()));
            } else if (links.contains(kind)) {
                motion.push_back({links.at(kind)});
            }
        }
        return motion;
    }

    // A node's transform before the change of axes.
    struct Own {
        Pose rest;
        Links links;
    };

    Model& model_;
    const Source& source_;
    const Space& space_;
    Matrix unit_;
    std::vector<Pending> pending_;
    std::vector<Own> own_;
    UniqueNames node_names_;
    UniqueNames clip_names_;
};

Curve::Value value_of(const aiVector3D& vector) {
    return {vector.x, vector.y, vector.z, 0};
}

Curve::Value value_of(const aiQuaternion& rotation) {
    return {rotation.x, rotation.y, rotation.z, rotation.w};
}

Curve curve_of(const auto* keys, unsigned count, double ticks_a_second) {
    Curve curve;
    for (const auto& key : std::span(keys, count)) {
        curve.times.push_back(key.mTime / ticks_a_second);
        curve.values.push_back(value_of(key.mValue));
    }
    return curve;
}

}  // namespace

std::vector<SourceClip> read_assimp_clips(const aiScene& scene) {
    std::vector<SourceClip> clips;
    for (const aiAnimation* animation : std::span(scene.mAnimations, scene.mNumAnimations)) {
        const double ticks = animation->mTicksPerSecond > 0 ? animation->mTicksPerSecond : 1;
        SourceClip& clip = clips.emplace_back(
            SourceClip{animation->mName.C_Str(), std::max(animation->mDuration / ticks, 0.0)});
        for (const aiNodeAnim* keys : std::span(animation->mChannels, animation->mNumChannels)) {
            clip.channels[keys->mNodeName.C_Str()] = {
                .translation = curve_of(keys->mPositionKeys, keys->mNumPositionKeys, ticks),
                .rotation = curve_of(keys->mRotationKeys, keys->mNumRotationKeys, ticks),
                .scale = curve_of(keys->mScalingKeys, keys->mNumScalingKeys, ticks)};
        }
    }
    return clips;
}

void read_nodes_and_clips(Model& model, Source& source, const Space& space) {
    model.unit = space.unit;
    NodeReader reader(model, source, space);
    reader.read_nodes();
    for (SourceClip& clip : source.clips) model.clips.push_back(reader.read_clip(clip));
}

}  // namespace kiln::processors::model
