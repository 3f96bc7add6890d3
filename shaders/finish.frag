// Scales the drawing to the frame, and turns its alpha from premultiplied to straight.
uniform sampler2D drawing;
uniform vec4 background;
uniform vec2 size;
out vec4 pixel;

void main() {
    vec4 drawn = texture(drawing, gl_FragCoord.xy / size);
    pixel = drawn.a > 0.0 ? vec4(drawn.rgb / drawn.a, drawn.a) : background;
}
