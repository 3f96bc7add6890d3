// Lays the drawing over the background, top row first and with straight alpha.
#if SAMPLES
uniform sampler2DMS drawing;
#else
uniform sampler2D drawing;
#endif
uniform vec4 background;
uniform vec2 size;
out vec4 pixel;

void main() {
    vec2 place = vec2(gl_FragCoord.x, size.y - gl_FragCoord.y);
#if SAMPLES
    vec4 drawn = vec4(0.0);
    for (int i = 0; i < SAMPLES; i++) drawn += texelFetch(drawing, ivec2(place), i);
    drawn /= float(SAMPLES);
#else
    vec4 drawn = texture(drawing, place / size);
#endif
    vec4 over = drawn + vec4(background.rgb, 1.0) * background.a * (1.0 - drawn.a);
    pixel = over.a > 0.0 ? vec4(over.rgb / over.a, over.a) : background;
}
