#version 450

layout(push_constant) uniform Camera { mat4 to_screen; };

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec2 uv0;

layout(location = 0) out vec2 uv;
layout(location = 1) out mat3 surface;

void main() {
    uv = uv0;
    surface = mat3(tangent.xyz, cross(normal, tangent.xyz) * tangent.w, normal);
    gl_Position = to_screen * vec4(position, 1);
}
