// A pixel that an edge passes through takes its share of the neighbour on the other side.
uniform sampler2D drawing;
uniform vec2 size;
flat in vec3 line;
flat in vec2 across;
out vec4 pixel;

void main() {
    float gap = dot(line, vec3(gl_FragCoord.xy, 1.0));
    float share = max(0.5 - abs(gap), 0.0);
    ivec2 own = ivec2(gl_FragCoord.xy), next = own + ivec2(gap < 0.0 ? -across : across);
    vec4 mine = texelFetch(drawing, own, 0);
    vec4 change = share * (texelFetch(drawing, clamp(next, ivec2(0), ivec2(size) - 1), 0) - mine);
    // Leave the pixel to another edge that makes a difference to it.
    if (dot(abs(change), vec4(1.0)) < 0.02) discard;
    pixel = mine + change;
}
