// A portrait's eye: the ball between the lids, and the upper lid's skin and lashes as it shuts.
// The atlas is made in avatar/rigs/portrait/eyes.py.
uniform sampler2D atlas;
uniform float softness, closed;
uniform vec2 gaze;
noperspective in vec2 place;  // from the iris's centre in the picture
noperspective in float below, above, across, drop;
out vec4 pixel;

vec4 layer(float index, vec2 at) {
    vec2 uv = clamp((at - TILE.xy) / TILE.zw, 0.01, 0.99);
    return textureLod(atlas, vec2(uv.x, (index + uv.y) / 5.0), 0.0) * vec4(vec3(HEADROOM), 1.0);
}

vec4 over(vec4 top, vec4 bottom) {
    return top + bottom * (1.0 - top.a);
}

void main() {
    vec3 ball = over(layer(1.0, place - gaze), layer(0.0, place)).rgb;
    ball *= 1.0 - LID_SHADOW.x * exp(-max(below, 0.0) / LID_SHADOW.y);
    // A reflection in the cornea moves far less than the iris.
    ball += layer(2.0, place - 0.4 * gaze).rgb * (1.0 - closed);
    float edges = smoothstep(-0.7, 0.7, below / softness) + smoothstep(-0.7, 0.7, above / softness) - 1.0;
    pixel = vec4(ball, 1.0) * max(edges, 0.0);

    float rise = -below / (max(drop, 0.0) + 0.38);
    float lid = smoothstep(0.15, 0.7, closed) * smoothstep(0.0, 0.3, drop) * (1.0 - pow(across * across, 4.0));
    lid *= smoothstep(0.02, mix(0.3, 0.14, closed), -below) * (1.0 - smoothstep(0.6, 1.0, rise));
    pixel = over(vec4(layer(3.0, vec2(place.x, TILE.y + rise * TILE.w)).rgb, 1.0) * lid, pixel);
    // Lashes point at the viewer while the eye is open, and swing down as it shuts.
    vec4 lashes = layer(4.0, vec2(place.x, -below / max(closed, 0.3)));
    pixel = over(lashes * smoothstep(0.3, 0.85, closed), pixel);
}
