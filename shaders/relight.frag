// Half the gain that lifts a shadow from a portrait, or deepens it. It is blended as 2 * a * b.
uniform sampler2D gains;
uniform float amount;
noperspective in vec2 uv;
noperspective in float lit;
out vec4 pixel;

void main() {
    vec3 power = amount * (texture(gains, uv).rgb * 255.0 - 128.0) / STEPS;
    pixel = vec4(0.5 + 0.5 * power + 0.25 * power * power, 0.5);  // exp, cheaply
}
