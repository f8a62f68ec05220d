// Transforms in doubles, worked out with arithmetic and square roots alone, so every CPU agrees on them.
#pragma once

#include <assimp/types.h>

#include <optional>

namespace kiln::processors::model {

using Vector = aiVector3t<double>;
using Rotation = aiQuaterniont<double>;
using Matrix = aiMatrix4x4t<double>;

// Scales, then rotates, then translates.
struct Pose {
    Vector translation;
    Rotation rotation;
    Vector scale{1, 1, 1};
};

// Exact unless `outer` scales unevenly and `inner` rotates, which would shear.
Pose operator*(const Pose& outer, const Pose& inner);

Matrix matrix_of(const Pose& pose);
// Leaves out any shear. A mirror negates all three scales.
Pose pose_of(const Matrix& matrix);

// The same transform for lengths that are all `unit` times as large.
Matrix in_units(Matrix matrix, double unit);

Vector column(const Matrix& matrix, unsigned index);
std::optional<Matrix> inverse_of(const Matrix& matrix);
// Equal but for the rounding that files have.
bool is_close(const Matrix& first, const Matrix& second);

double dot(const Rotation& first, const Rotation& second);
// Both go the shorter way round. `blend` is the normalised linear one that games use.
Rotation blend(const Rotation& from, const Rotation& to, double share);
Rotation slerp(Rotation from, Rotation to, double share);

}  // namespace kiln::processors::model
