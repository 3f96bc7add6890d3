// Every material, under a portrait studio's lights. The lens is long, so the view is along Z.
// Light is added in sRGB squared: close to linear, exact for unlit colours, and free of pow().
// The defines are made in avatar/rigs/model/render/shader.py.
#define LOOK_UP(map, window, uv) texture(map, (uv) * window.xy + window.zw)
#define PLACED(transform, uv) (transform * vec3(uv, 1.0)).xy

const vec3 KEY = normalize(vec3(-0.42, 0.42, 0.8));
const vec3 KEY_LIGHT = vec3(0.9, 0.87, 0.83);
const vec3 FILL = normalize(vec3(0.75, 0.05, 0.65));
const vec3 FILL_LIGHT = vec3(0.2, 0.23, 0.27);
const vec3 BACK = normalize(vec3(0.75, 0.45, -0.5));
const vec3 BACK_LIGHT = vec3(0.5, 0.52, 0.58);
const vec3 SKY = vec3(0.38, 0.4, 0.44), GROUND = vec3(0.26, 0.24, 0.23);
const vec3 TOON_KEY = normalize(vec3(-0.25, 0.3, 0.92));

uniform sampler2D map0, map1, map2, map3, map4, map5, map6, map7, map8;
uniform vec4 window0, window1, window2, window3, window4, window5, window6, window7, window8;
uniform mat3 place0, place1, place2, place3, place4, place5, place6, place7, place8;
uniform vec4 flat_base, flat_emissive, flat_metal, flat_occlusion;
uniform vec4 flat_shade, flat_shift, flat_matcap, flat_rim, flat_scroll;
uniform vec4 base_colour;
uniform vec3 emissive_colour, shade_colour, matcap_colour, rim_colour, outline_colour, uv_speed;
uniform vec2 shading_shift, rim_shape;
uniform float cutoff, normal_scale, metallic, roughness, specular, occlusion_strength;
uniform float toony, equalisation, outline_mix, time;

in vec3 place, facing;
in vec2 uv0, uv1;
in vec4 tint;
in float ink;
out vec4 pixel;

vec3 decode(vec4 texel) { return texel.rgb * texel.rgb; }
float saturate(float x) { return clamp(x, 0.0, 1.0); }

vec2 scrolled(vec2 uv) {
#ifdef SCROLLS
    vec3 moved = uv_speed * time * SCROLL.b;
    mat2 turn = mat2(cos(moved.z), -sin(moved.z), sin(moved.z), cos(moved.z));
    uv = turn * (uv - 0.5) + 0.5 + moved.xy;
#endif
    return uv;
}

vec3 surface_normal() {
    vec3 n = facing * inversesqrt(max(dot(facing, facing), 1e-12));
#ifdef NORMAL_UV
    // The tangents come from how position and coordinates change across the screen.
    vec2 uv = NORMAL_UV;
    vec3 across = cross(dFdy(place), n), along = cross(n, dFdx(place));
    vec3 tangent = across * dFdx(uv.x) + along * dFdy(uv.x);
    vec3 bitangent = across * dFdx(uv.y) + along * dFdy(uv.y);
    float size = inversesqrt(max(max(dot(tangent, tangent), dot(bitangent, bitangent)), 1e-36));
    vec3 bump = NORMAL.xyz * 2.0 - 1.0;
    size *= dot(dFdx(place), across) < 0.0 ? -normal_scale : normal_scale;
    n = normalize(n * max(bump.z, 0.05) + (tangent * bump.x - bitangent * bump.y) * size);
#endif
#ifndef OUTLINE
    n = gl_FrontFacing ? n : -n;
#endif
    return n;
}

vec3 lit(vec3 base, vec3 n) {
    vec4 finish = METAL;
    float metal = saturate(metallic * finish.b), rough = clamp(roughness * finish.g, 0.12, 1.0);
    float open = mix(1.0, OCCLUSION.r, occlusion_strength);
    // A soft key, whose light wraps furthest in red as it does in skin.
    const vec3 WRAP = vec3(0.26, 0.21, 0.2);
    float towards = dot(n, KEY);
    vec3 light = KEY_LIGHT * max((towards + WRAP) / (1.0 + WRAP), 0.0)
        + (mix(GROUND, SKY, 0.5 + 0.5 * n.y) + FILL_LIGHT * saturate(dot(n, FILL))) * open
        + BACK_LIGHT * saturate(dot(n, BACK));
    // GGX for the key, and the studio as a gradient for all other reflections.
    float a2 = rough * rough * rough * rough, peak = dot(n, normalize(KEY + vec3(0.0, 0.0, 1.0)));
    float d = peak * peak * (a2 - 1.0) + 1.0;
    float highlight = min(0.25 * a2 / (d * d), 30.0) * saturate(towards);
    float edge = 1.0 - saturate(n.z);
    edge *= edge;
    vec3 room = mix(GROUND, 2.4 * SKY, saturate(0.5 + n.y * n.z * (2.0 - 1.5 * rough))) * open;
    vec3 reflectance = mix(vec3(0.04 * specular), base, metal);
    vec3 shine = reflectance * (KEY_LIGHT * highlight + room * mix(0.3, 1.0, metal))
        + room * edge * edge * specular * 0.25 * (1.0 - rough)
        + BACK_LIGHT * edge * specular * 0.22 * saturate(dot(n, BACK));
#ifdef COLOURED
    shine *= max(tint.r, max(tint.g, tint.b));  // dark vertices are in shadow, as in a mouth
#endif
    vec3 colour = base * (1.0 - metal) * light + shine;
    colour += emissive_colour * decode(EMISSIVE);
    // Roll the highlights off, so that pale skin and white cloth keep their shape.
    vec3 over = max(colour - 0.62, 0.0);
    return colour - over + over / (1.0 + 1.9 * over);
}

vec3 toon(vec3 base, vec3 n) {
    float shading = dot(n, TOON_KEY) + shading_shift.x + SHIFT.r * shading_shift.y;
    shading = saturate(0.5 + 0.5 * shading / max(1.0 - toony, 0.01));
    // The key and the surroundings sum to white, so a lit surface has the colour it was painted.
    float around = 0.15 * (1.0 + 0.5 * n.y * (1.0 - equalisation));
    vec3 colour = 0.85 * mix(shade_colour * decode(SHADE), base, shading) + around * base;
    vec2 matcap_uv = 0.5 + vec2(0.495, -0.495) * n.xy;
    vec3 rim = matcap_colour * decode(MATCAP);
    rim += rim_colour * pow(max(saturate(1.0 - n.z + rim_shape.y), 1e-5), max(rim_shape.x, 1e-5));
    return colour + rim * decode(RIM) + emissive_colour * decode(EMISSIVE);
}

void main() {
    vec4 texel = BASE;
    vec4 base = base_colour * vec4(decode(texel), texel.a);
#ifdef COLOURED
    base *= tint;
#endif

#if defined(UNLIT)
    vec3 colour = base.rgb;
#elif defined(TOON)
    vec3 colour = toon(base.rgb, surface_normal());
#else
    vec3 colour = lit(base.rgb, surface_normal());
#endif
#if defined(OUTLINE)
    colour = mix(colour, outline_colour * mix(vec3(1.0), colour, outline_mix), ink);
#endif
    colour = sqrt(clamp(colour, 0.0, 1.0));

#if defined(MASK) && defined(SAMPLED)
    // Alpha becomes the share of samples covered, which smooths the cut's edge.
    float covered = saturate((base.a - cutoff) / max(fwidth(base.a), 1e-4) + 1.0);
    if (covered < 0.1) discard;
    pixel = vec4(colour, covered);
#elif defined(MASK)
    if (base.a < cutoff) discard;
    pixel = vec4(colour, 1.0);
#elif defined(FRINGE)
    pixel = vec4(colour, 1.0) * saturate((base.a - cutoff) / max(fwidth(base.a), 1e-4) + 1.0);
#elif defined(BLEND)
    if (base.a < 0.004) discard;
    pixel = vec4(colour, 1.0) * saturate(base.a);
#else
    pixel = vec4(colour, 1.0);
#endif
}
