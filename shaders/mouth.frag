// The inside of a portrait's mouth, from the back: throat, tongue, lower teeth, upper teeth.
// The atlas is made in avatar/rigs/portrait/mouth.py.
uniform sampler2D atlas;
uniform float softness, seam;
uniform vec2 jaw, tongue;
uniform vec2 opening;  // how rounded it is, and how high
uniform vec3 flesh;
noperspective in vec2 place;  // from the middle of the upper teeth's edge
noperspective in float below, above, across, drop;
out vec4 pixel;

const float OVERBITE = 0.1;

vec4 layer(float index, vec2 at) {
    vec2 uv = clamp((at - TILE.xy) / TILE.zw, 0.01, 0.99);
    return textureLod(atlas, vec2(uv.x, (index + uv.y) / 4.0), 0.0) * vec4(vec3(HEADROOM), 1.0);
}

void main() {
    float gap = below + above;
    // The less the lips part, the less light gets in.
    float daylight = smoothstep(0.0, 1.3, opening.y) * (1.0 - 0.6 * opening.x);
    vec3 colour = flesh * mix(vec3(1.0), flesh / max(flesh.r, 0.01), 0.5) * (0.13 + 0.36 * flesh.r * flesh.r);

    vec2 low = place - jaw - vec2(0.0, OVERBITE);
    float tip = mix(jaw.y * 0.42 + 0.12, 0.12, tongue.x * tongue.x) - 0.075 * low.x * low.x * (1.0 + tongue.x);
    float under = tip - place.y;
    vec3 muscle = layer(2.0, vec2(low.x, under)).rgb;
    float sunk = 1.0 - 0.4 * (1.0 - tongue.x) * exp(-max(above, 0.0) / 0.25);  // behind the lip
    float front = mix(smoothstep(-0.15, 0.6, under), smoothstep(-0.1, 0.25, under), tongue.x);
    colour = mix(colour, sunk * muscle * (0.7 + 0.36 * daylight), front * exp(-0.16 * low.x * low.x));

    vec4 teeth = layer(1.0, vec2(low.x, -low.y));
    teeth.rgb *= 0.72 + 0.2 * smoothstep(0.0, 0.4, -place.y);
    colour = colour * (1.0 - teeth.a) + teeth.rgb;
    float forward = tongue.y * (1.0 - smoothstep(0.75, 1.1, length(vec2(low.x / 1.5, (place.y + 0.15) / 0.6))));
    colour = mix(colour, muscle * (1.2 - 0.45 * smoothstep(-0.25, 0.05, place.y)), forward);

    teeth = layer(0.0, place - vec2(0.0, 0.16 * opening.x));  // rounded lips hide them
    colour = colour * (1.0 - teeth.a) + teeth.rgb;

    // Shadows of the lips and the corners, reddened by the flesh that lights them.
    float light = (1.0 - 0.38 * exp(-max(below, 0.0) / 0.14)) * (1.0 - 0.15 * exp(-max(above, 0.0) / 0.07));
    light *= 1.0 - 0.6 * smoothstep(0.55, 1.0, abs(across));
    light *= mix(0.3, 1.0, smoothstep(0.0, 0.28, gap)) * (1.0 - 0.5 * opening.x * opening.x);
    vec3 tint = flesh / max(flesh.r, 0.01);
    colour *= light * mix(tint, vec3(1.0), 0.15 + 0.85 * light);

    // The moist inner side of the lower lip, which turns out as the mouth opens.
    float lining = 1.0 - smoothstep(0.0, 0.02 + 0.13 * min(gap, 1.0), above);
    vec3 lip = layer(3.0, vec2(across * TILE.z / 2.0, 0.0)).rgb;
    colour = mix(colour, 0.92 * lip, 0.9 * lining * smoothstep(0.1, 0.5, gap));

    float edges = smoothstep(-0.8, 0.8, below / softness) + smoothstep(-0.8, 1.2, above / softness) - 1.0;
    pixel = vec4(colour, 1.0) * max(edges, 0.0) * smoothstep(0.0, 0.03, gap);

    // A picture with parted lips has no shadow of its own where they meet.
    float shadow = exp(min(below, 0.0) / (0.05 + softness) + min(above, 0.0) / (0.01 + 0.7 * softness));
    shadow *= seam * (1.0 - smoothstep(0.0, 0.25, gap)) * (1.0 - pow(across * across, 8.0));
    shadow *= smoothstep(-0.3, -0.1, min(below, above));
    pixel += vec4(0.3 * flesh * tint, 1.0) * shadow * (1.0 - pixel.a);
}
