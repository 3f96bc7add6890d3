// The person, premultiplied. Over a translucent background the result has straight alpha.
uniform sampler2D person, background;
noperspective in vec2 uv;
noperspective in float lit;
out vec4 pixel;

void main() {
    pixel = texture(person, uv);
    pixel.rgb *= 1.0 + lit * vec3(0.85, 1.05, 1.1);  // skin is redder in shadow
#if TRANSLUCENT
    vec4 behind = texelFetch(background, ivec2(gl_FragCoord.xy), 0);
    pixel += vec4(behind.rgb * behind.a, behind.a) * (1.0 - pixel.a);
    pixel = pixel.a > 0.0 ? vec4(pixel.rgb / pixel.a, pixel.a) : behind;
#endif
}
