#version 450
#include "fog.glsl"

layout(binding = 0) uniform Material { vec4 tint; };
layout(binding = 1) uniform sampler2D albedo;
layout(binding = 2) uniform sampler2D normals;

layout(location = 0) in vec2 uv;
layout(location = 1) in mat3 surface;
layout(location = 0) out vec4 colour;

void main() {
    vec3 normal = vec3(0, 0, 1);
#ifdef NORMAL_MAP
    normal.xy = texture(normals, uv).rg * 2 - 1;
    normal.z = sqrt(max(0, 1 - dot(normal.xy, normal.xy)));
#endif
    colour = tint * texture(albedo, uv);
    colour.rgb *= 0.6 + 0.4 * normalize(surface * normal).y;
#ifdef FOG
    colour.rgb = fogged(colour.rgb, 1 / gl_FragCoord.w);
#endif
}
