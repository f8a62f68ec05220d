// Stores vertex streams in fewer bits.
#pragma once

#include "processors/mesh/geometry.hpp"
#include "processors/mesh/mesh_generated.h"

namespace kiln::processors::mesh {

// 65,536 even steps over the range of an attribute.
template <std::size_t Width>
struct Grid {
    std::array<float, Width> offset{};
    std::array<float, Width> step{};

    std::array<float, Width> value_of(const std::array<std::uint16_t, Width>& stored) const {
        std::array<float, Width> value{};
        for (std::size_t i = 0; i < Width; ++i)
            value[i] = offset[i] + step[i] * static_cast<float>(stored[i]);
        return value;
    }
};

// Also moves the positions to where they will be read, so that bounds taken afterwards hold them.
flatbuffers::Offset<cooked::QuantisedStreams> write_quantised(flatbuffers::FlatBufferBuilder& builder,
                                                              Geometry& geometry);

}  // namespace kiln::processors::mesh
