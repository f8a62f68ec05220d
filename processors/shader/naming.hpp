// Reads a shader's stage and variants from its names, such as lit.frag.hlsl and lit.frag+FOG+LIGHTS=4.spv.
#pragma once

#include <shaderc/shaderc.h>
#include <kiln/context.hpp>

#include <map>

namespace kiln::processors::shader {

// Each macro's value, by its name.
using Defines = std::map<std::string, std::string>;

// The input's, or the output's if the input is a file of several stages.
shaderc_shader_kind stage_of(const sdk::Context& context);

Defines variants_of(const sdk::Context& context);

// From "NAME", which means 1, and "NAME=VALUE".
Defines parse_defines(const sdk::Context& context, std::span<const std::string> definitions);

bool is_identifier_letter(char letter);

}  // namespace kiln::processors::shader
