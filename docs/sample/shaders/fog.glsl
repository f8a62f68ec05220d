vec3 fogged(vec3 colour, float depth) {
    return mix(vec3(0.8, 0.9, 1.0), colour, exp(-0.05 * depth));
}
