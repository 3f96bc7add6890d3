// Vertices arrive already morphed and skinned, in world space.
// The defines are made in avatar/rigs/model/render/brush.py.
#define LOOK_UP(map, uv) textureLod(map, uv, 0.0)

uniform mat4 to_clip;
uniform mat3 first_transform, second_transform;
uniform float first_set, second_set;
uniform float outline_width, outline_on_screen, frame_height;
uniform sampler2D map0, map1, map2;
uniform vec4 flat_width;

in vec3 position, normal;
in vec4 uvs, colour;
out vec3 place, facing;
out vec2 first_uv, second_uv;
out vec4 tint;

void main() {
    first_uv = (first_transform * vec3(mix(uvs.xy, uvs.zw, first_set), 1.0)).xy;
    second_uv = (second_transform * vec3(mix(uvs.xy, uvs.zw, second_set), 1.0)).xy;
    tint = colour;
    facing = normal;
    place = position;
#ifdef OUTLINE
    float width = outline_width * WIDTH(first_uv).g * mix(1.0, frame_height, outline_on_screen);
    vec3 outward = normalize(normal);
    // On screen the line only spreads sideways, so that it does not come through the face.
    place += width * outward * vec3(1.0, 1.0, 1.0 - outline_on_screen);
    place.z -= 2e-4 * frame_height;
#endif
    gl_Position = to_clip * vec4(place, 1.0);
}
