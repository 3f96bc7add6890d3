// A line along an edge of the drawing. See avatar/rigs/model/render/edges.py.
uniform vec2 size;
in vec3 end, other;  // in pixels, with the depth of clip space
flat out vec3 line;
flat out vec2 across;

void main() {
    vec2 along = other.xy - end.xy;
    across = abs(along.x) > abs(along.y) ? vec2(0.0, 1.0) : vec2(1.0, 0.0);
    // Scaled to give the distance to the edge along `across`.
    vec2 normal = vec2(-along.y, along.x);
    normal /= dot(normal, across);
    line = vec3(-normal, dot(normal, end.xy));
    gl_Position = vec4(2.0 * end.xy / size - 1.0, end.z, 1.0);
}
