// Vertices arrive already morphed and skinned, in world space.
// The defines are made in avatar/rigs/model/render/shader.py.
uniform mat4 to_clip;

invariant gl_Position;  // a fringe must land exactly on its mask
in vec3 position, normal;
in vec4 uvs, colour;
in vec2 outline;  // its width, and its strength where it had to be widened to a pixel
out vec3 place, facing;
out vec2 uv0, uv1;
out vec4 tint;
out float ink;

void main() {
    uv0 = uvs.xy;
    uv1 = uvs.zw;
    tint = colour;
    facing = normal;
    place = position;
    ink = outline.y;
#ifdef OUTLINE
    place += outline.x * normal;
#endif
    gl_Position = to_clip * vec4(place, 1.0);
}
