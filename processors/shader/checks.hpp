// Refuses SPIR-V that the compiler lets through but a driver could not use.
#pragma once

#include <spirv-tools/libspirv.h>
#include <kiln/context.hpp>

namespace kiln::processors::shader {

void validate(const sdk::Context& context, std::span<const std::uint32_t> module, spv_target_env environment);

// HLSL numbers its b, t, s and u registers apart, but SPIR-V has one range of bindings for all.
// The module must be valid.
void check_bindings(const sdk::Context& context, std::span<const std::uint32_t> module);

}  // namespace kiln::processors::shader
