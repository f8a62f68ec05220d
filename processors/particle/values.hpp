// Reads the kinds of value that an emitter has from JSON.
#pragma once

#include "processors/particle/particle_generated.h"

#include <kiln/json.hpp>

#include <vector>

namespace kiln::processors::particle {

// The limit of every number: far past real use, and safe to multiply.
constexpr double largest = 1e6;

// A null `value` stands for a key that is absent.
float number(const sdk::Json* value, float fallback, double minimum = 0, double maximum = largest);
// One number, or [least, most].
cooked::ParticleRange range(const sdk::Json* value, float fallback, double minimum);
cooked::ParticleVector vector(const sdk::Json* value, double minimum = -largest);
// Scaled to unit length; up by default.
cooked::ParticleVector direction(const sdk::Json* value);

// A curve is one value, a list of evenly spaced values, or a list of {"at": time, "value": value}.
std::vector<cooked::SizeKey> size_curve(const sdk::Json* curve);
std::vector<cooked::ColourKey> colour_curve(const sdk::Json* curve);

}  // namespace kiln::processors::particle
