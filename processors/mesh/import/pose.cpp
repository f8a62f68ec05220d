#include "processors/mesh/import/pose.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace kiln::processors::model {

Pose operator*(const Pose& outer, const Pose& inner) {
    return {matrix_of(outer) * inner.translation, outer.rotation * inner.rotation,
            Vector(outer.scale).SymMul(inner.scale)};
}

Matrix matrix_of(const Pose& pose) {
    Matrix matrix(pose.rotation.GetMatrix());
    for (unsigned row = 0; row < 3; ++row) {
        for (unsigned axis = 0; axis < 3; ++axis) matrix[row][axis] *= pose.scale[axis];
        matrix[row][3] = pose.translation[row];
    }
    return matrix;
}

Pose pose_of(const Matrix& matrix) {
    Pose pose{.translation = column(matrix, 3)};
    const double sign = matrix.Determinant() < 0 ? -1 : 1;
    aiMatrix3x3t<double> axes;
    for (unsigned axis = 0; axis < 3; ++axis) {
        pose.scale[axis] = sign * column(matrix, axis).Length();
        if (pose.scale[axis] == 0) continue;
        for (unsigned row = 0; row < 3; ++row) axes[row][axis] = matrix[row][axis] / pose.scale[axis];
    }
    pose.rotation = Rotation(axes).Normalize();
    return pose;
}

Matrix in_units(Matrix matrix, double unit) {
    for (unsigned row = 0; row < 3; ++row) matrix[row][3] *= unit;
    return matrix;
}

Vector column(const Matrix& matrix, unsigned index) {
    return {matrix[0][index], matrix[1][index], matrix[2][index]};
}

std::optional<Matrix> inverse_of(const Matrix& matrix) {
    if (!std::isnormal(matrix.Determinant())) return std::nullopt;
    return Matrix(matrix).Inverse();
}

bool is_close(const Matrix& first, const Matrix& second) {
    constexpr double precision = 1e-4;
    const double size =
        std::max({column(first, 0).Length(), column(first, 1).Length(), column(first, 2).Length()});
    for (unsigned axis = 0; axis < 4; ++axis) {
        const double allowed = precision * (axis < 3 ? size : std::max(1.0, column(first, 3).Length()));
        if (!((column(first, axis) - column(second, axis)).Length() <= allowed)) return false;
    }
    return true;
}

double dot(const Rotation& first, const Rotation& second) {
    return first.w * second.w + first.x * second.x + first.y * second.y + first.z * second.z;
}

Rotation blend(const Rotation& from, const Rotation& to, double share) {
    const double near = 1 - share;
    const double far = dot(from, to) < 0 ? -share : share;
    return Rotation(near * from.w + far * to.w, near * from.x + far * to.x, near * from.y + far * to.y,
                    near * from.z + far * to.z)
        .Normalize();
}

// A blend is exact halfway, so halving the arc until it is nearly straight needs no sine.
Rotation slerp(Rotation from, Rotation to, double share) {
    for (int halvings = 0; halvings < 8 && std::abs(dot(from, to)) < 0.9999; ++halvings) {
        const Rotation middle = blend(from, to, 0.5);
        share *= 2;
        if (share < 1) {
            to = middle;
        } else {
            from = middle;
            share -= 1;
        }
    }
    return blend(from, to, share);
}

}  // namespace kiln::processors::model
