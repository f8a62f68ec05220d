// Writes indexed geometry in the format of mesh.fbs.
#pragma once

#include "processors/mesh/geometry.hpp"

#include <flatbuffers/flatbuffers.h>

namespace kiln::processors::mesh {

flatbuffers::DetachedBuffer serialise(const Geometry& geometry);

}  // namespace kiln::processors::mesh
