#include "processors/skeleton/joint_table.hpp"

#include <fmt/core.h>

#include <cmath>

namespace kiln::processors::skeleton {
namespace {

constexpr auto current_version = static_cast<std::uint32_t>(cooked::SkeletonVersion::Current);

// Also turns -0 into 0.
float narrowed(double number) {
    if (!(std::abs(number) <= std::numeric_limits<float>::max()))
        throw std::runtime_error("a joint's transform is not a finite number");
    return static_cast<float>(number) + 0.0F;
}

model::Vector widened(const cooked::Vec3& vector) {
    return {vector.x(), vector.y(), vector.z()};
}

Joint widened(const cooked::Joint& stored) {
    const cooked::JointRotation& turn = *stored.rotation();
    Joint joint{.name = stored.name()->str(),
                .rest = {widened(*stored.translation()),
                         {turn.w(), turn.x(), turn.y(), turn.z()},
                         widened(*stored.scale())}};
    if (stored.parent() >= 0) joint.parent = stored.parent();
    for (unsigned i = 0; i < 12; ++i)
        joint.inverse_bind[i / 4][i % 4] = stored.inverse_bind()->rows()->Get(i);
    return joint;
}

}  // namespace

std::map<std::string, std::size_t> JointTable::by_name() const {
    std::map<std::string, std::size_t> indices;
    for (std::size_t index = 0; index < joints.size(); ++index) indices.emplace(joints[index].name, index);
    return indices;
}

std::vector<model::Matrix> JointTable::rest_matrices() const {
    std::vector<model::Matrix> matrices;
    matrices.reserve(joints.size());
    for (const Joint& joint : joints)
        matrices.push_back((joint.parent ? matrices[*joint.parent] : model::Matrix()) *
                           matrix_of(joint.rest));
    return matrices;
}

cooked::Vec3 to_cooked(const model::Vector& vector) {
    return {narrowed(vector.x), narrowed(vector.y), narrowed(vector.z)};
}

cooked::JointRotation to_cooked(const model::Rotation& rotation) {
    return {narrowed(rotation.x), narrowed(rotation.y), narrowed(rotation.z), narrowed(rotation.w)};
}

cooked::JointMatrix to_cooked(const model::Matrix& matrix) {
    std::array<float, 12> rows{};
    for (unsigned i = 0; i < rows.size(); ++i) rows[i] = narrowed(matrix[i / 4][i % 4]);
    return {flatbuffers::span<const float, 12>(rows)};
}

void write_skeleton(const sdk::BuildContext& context, std::string_view name, const JointTable& table) {
    flatbuffers::FlatBufferBuilder builder;
    std::vector<flatbuffers::Offset<cooked::Joint>> joints;
    for (const Joint& joint : table.joints) {
        const cooked::Vec3 translation = to_cooked(joint.rest.translation);
        const cooked::JointRotation rotation = to_cooked(joint.rest.rotation);
        const cooked::Vec3 scale = to_cooked(joint.rest.scale);
        const cooked::JointMatrix inverse_bind = to_cooked(joint.inverse_bind);
        joints.push_back(cooked::CreateJointDirect(builder, joint.name.c_str(),
                                                   joint.parent ? static_cast<int>(*joint.parent) : -1,
                                                   &translation, &rotation, &scale, &inverse_bind));
    }
    cooked::FinishSkeletonBuffer(
        builder, cooked::CreateSkeletonDirect(builder, current_version, &joints, table.scale));
    context.write(name, builder);
}

JointTable read_skeleton(const sdk::Reader& context, const std::string& name, sdk::Location referrer) {
    const std::string bytes = context.read(name, referrer);
    const auto refuse = [&] {
        context.fail(fmt::format("'{}' is not a cooked skeleton of this version", name), referrer);
    };
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    if (!cooked::VerifySkeletonBuffer(verifier)) refuse();
    const cooked::Skeleton& stored = *cooked::GetSkeleton(bytes.data());
    if (stored.version() != current_version || stored.joints()->size() > max_joints) refuse();
    JointTable table{.scale = stored.source_scale()};
    for (const cooked::Joint* joint : *stored.joints()) {
        if (joint->parent() >= std::ssize(table.joints)) refuse();
        table.joints.push_back(widened(*joint));
    }
    return table;
}

}  // namespace kiln::processors::skeleton
