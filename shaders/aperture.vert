// A strip over a portrait's mouth or eye, in centimetres on a plane that is fixed in the head.
uniform mat3x2 to_clip;
uniform vec2 origin;
in vec2 position;
in vec4 aperture;  // the heights of both edges, the place across, and the upper lid's drop
noperspective out vec2 place;
noperspective out float below, above, across, drop;

void main() {
    place = position - origin;
    below = aperture.x - position.y;
    above = position.y - aperture.y;
    across = aperture.z;
    drop = aperture.w;
    gl_Position = vec4(to_clip * vec3(position, 1.0), 0.0, 1.0);
}
