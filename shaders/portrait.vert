// A portrait's mesh. Positions and texels are in the picture's pixels.
uniform vec4 to_clip, to_texture;  // scales, then offsets
in vec2 position, texel;
in float light;
noperspective out vec2 uv;
noperspective out float lit;

void main() {
    uv = texel * to_texture.xy + to_texture.zw;
    lit = light;
    gl_Position = vec4(position * to_clip.xy + to_clip.zw, 0.0, 1.0);
}
