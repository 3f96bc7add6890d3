// Vertices arrive already morphed and skinned, in world space.
// The defines are made in avatar/rigs/model/render/brush.py.
uniform mat4 to_clip;
uniform mat3 first_transform, second_transform;
uniform float first_set, second_set;

invariant gl_Position;  // a fringe must land exactly on its mask
in vec3 position, normal;
in vec4 uvs, colour;
in vec2 outline;  // its width, and its strength where it had to be widened to a pixel
out vec3 place, facing;
out vec2 first_uv, second_uv;
out vec4 tint;
out float ink;

void main() {
    first_uv = (first_transform * vec3(mix(uvs.xy, uvs.zw, first_set), 1.0)).xy;
    second_uv = (second_transform * vec3(mix(uvs.xy, uvs.zw, second_set), 1.0)).xy;
    tint = colour;
    facing = normal;
    place = position;
    ink = outline.y;
#ifdef OUTLINE
    place += outline.x * normal;
#endif
    gl_Position = to_clip * vec4(place, 1.0);
}
