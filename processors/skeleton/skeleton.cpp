// The `skeleton` processor: a model's joints to a table. See docs/processors/skeleton.md.
#include "processors/skeleton/rig.hpp"

#include <fmt/core.h>
#include <kiln/processor.hpp>

namespace kiln::processors::skeleton {
namespace {

struct Skeleton {
    static constexpr std::string_view name = "skeleton";
    static constexpr unsigned version = 1;
    // assimp can crash on a corrupt file, and its log is global.
    static constexpr bool isolate = true;

    float scale = 1;
    std::size_t joint_limit = max_joints;

    void settings(sdk::Settings& settings) {
        settings.add("scale", scale, "Multiplies every position; the same as for the mesh")
            .between(1e-6, 1e6);
        settings.add("joint_limit", joint_limit, "A skeleton with more joints fails").between(1, max_joints);
    }

    void build(sdk::BuildContext& context) const {
        const JointTable table = rig_of(model::import_model(context, scale)).table;
        if (table.joints.empty()) context.warn("the model has no nodes");
        if (table.joints.size() > joint_limit)
            context.fail(fmt::format("the skeleton has {} joints, and joint_limit is {}", table.joints.size(),
                                     joint_limit));
        write_skeleton(context, context.output(), table);
    }
};

}  // namespace
}  // namespace kiln::processors::skeleton

KILN_PLUGIN(kiln::processors::skeleton::Skeleton)
