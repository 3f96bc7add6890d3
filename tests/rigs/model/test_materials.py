import io

import numpy as np
import pytest
from PIL import Image

from avatar.pose import Pose
from avatar.rigs.gl import GL_THREAD
from tests.rigs.model.conftest import GREY
from tests.rigs.model.gltf_builder import UVS, Builder, quad

RED, GREEN, BLUE, WHITE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255,) * 4
TILES = np.kron([[RED, GREEN], [BLUE, WHITE]], np.ones((8, 8, 1)))
MTOON = "VRMC_materials_mtoon"
FRONT = np.tile(np.float32([0, 0, 1]), (4, 1))


@pytest.fixture(params=["software", "gpu"])
def driver(request, monkeypatch, opengl):
    """Both ways of smoothing edges, whatever this machine has."""
    software = request.param == "software"
    for name, value in {
        "software": software,
        "samples": 0 if software else 4,
        "_samplers": {},
    }.items():
        monkeypatch.setattr(GL_THREAD.context, name, value)


def card(builder, material, **attributes):
    return builder.show(builder.primitive(material=material, **attributes))


def quarters(pixels):
    return [tuple(pixels[row, column].tolist()) for row in (90, 240) for column in (90, 240)]


def middle(pixels):
    return pixels[164, 164].astype(int)


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "JPEG", "AVIF"])
def test_an_unlit_texture_keeps_its_colours_and_is_upright(drawer, kind):
    builder, painted = Builder(), (TILES[..., :3] * 0.6 + 30).round()
    texture = builder.texture(painted, kind)
    if kind == "WEBP":
        builder.json["textures"] = [
            {"sampler": 0, "extensions": {"EXT_texture_webp": {"source": 0}}}
        ]
    seen = quarters(drawer(card(builder, builder.material(texture=texture)))())
    assert np.array(seen)[:, :3] == pytest.approx(painted[4::8, 4::8].reshape(4, 3), abs=3)


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"save_all": True}], ids=str)
def test_webp_of_every_kind_keeps_its_colours_and_alpha(drawer, options):
    builder, file = Builder(), io.BytesIO()
    texture, painted = builder.texture(TILES), TILES.repeat(4, 0).repeat(4, 1)[:63, :61]
    painted[32:, 32:, 3] = 0
    first, second = (Image.fromarray(p.astype(np.uint8)) for p in (painted, 255 - painted))
    frames = [second] if "save_all" in options else []
    first.save(file, "WEBP", append_images=frames, **options)
    builder.json["images"][0]["bufferView"] = builder.view(file.getvalue())
    seen = quarters(drawer(card(builder, builder.material(texture=texture, alphaMode="MASK")))())
    assert seen == pytest.approx(np.array([RED, GREEN, BLUE, GREY]), abs=4)


def test_a_fine_pattern_far_away_is_its_average(drawer):
    builder, checks = Builder(), np.indices((30, 22)).sum(0) % 2 * 200
    texture = builder.texture(np.dstack([checks] * 3 + [checks * 0]), magFilter=9729)
    card(builder, builder.material(texture=texture), TEXCOORD_0=UVS * 97)
    assert drawer(builder)()[100:200, 100:200, :3] == pytest.approx(100, abs=5)


def test_a_factor_is_linear_and_the_picture_is_srgb(drawer):
    builder = Builder()
    assert middle(drawer(card(builder, builder.material((0.2159, 0.01, 1, 1))))()) == pytest.approx(
        [128, 25, 255, 255], abs=1
    )


@pytest.mark.parametrize(
    ("transform", "wrap", "expected"),
    [
        ({"offset": [0.5, 0]}, 10497, [GREEN, RED, WHITE, BLUE]),
        ({"offset": [0.5, 0]}, 33071, [GREEN, GREEN, WHITE, WHITE]),
        ({"offset": [1, 0]}, 33648, [GREEN, RED, WHITE, BLUE]),
        ({"scale": [0.5, 1]}, 10497, [RED, RED, BLUE, BLUE]),
        ({"rotation": np.pi / 2}, 10497, [BLUE, RED, WHITE, GREEN]),
        ({"texCoord": 1}, 10497, [WHITE, BLUE, GREEN, RED]),
    ],
)
def test_texture_transforms_and_wrapping(drawer, transform, wrap, expected):
    builder = Builder()
    texture = builder.texture(TILES, wrapS=wrap) | {
        "extensions": {"KHR_texture_transform": transform}
    }
    card(builder, builder.material(texture=texture), TEXCOORD_1=1 - UVS)
    assert quarters(drawer(builder)()) == expected


def test_every_texture_has_its_own_transform_and_all_of_them_scroll(drawer):
    builder = Builder()

    def shifted(right, down):
        moved = {"KHR_texture_transform": {"offset": [right, down]}}
        return builder.texture(TILES) | {"extensions": moved}

    toon = {
        "shadingShiftFactor": -2,
        "shadeColorFactor": [0, 0, 0],
        "shadeMultiplyTexture": shifted(0, 0.5),
        "uvAnimationScrollYSpeedFactor": 0.25,
    }
    glow = {"emissiveTexture": shifted(0.5, 0), "emissiveFactor": [1, 1, 1]}
    bumps = builder.texture(np.kron([[(128, 128, 255), (140, 128, 255)]], np.ones((8, 8, 1))))
    material = builder.material(
        (0, 0, 0, 1), shifted(0, 0), {MTOON: toon}, normalTexture=bumps | {"texCoord": 1}, **glow
    )
    draw = drawer(card(builder, material, TEXCOORD_1=UVS, NORMAL=FRONT))
    assert quarters(draw(t=0)) == [GREEN, RED, WHITE, BLUE]
    assert quarters(draw(t=2)) == [WHITE, BLUE, GREEN, RED]


def test_a_normal_map_is_oriented_by_its_own_coordinates(drawer):
    def lit(**sets):
        builder = Builder()
        bumps = builder.texture(np.kron([[(128, 218, 218), (128, 38, 218)]], np.ones((8, 8, 1))))
        grey = builder.texture(np.full((4, 4, 3), 150))
        material = builder.material(
            texture=grey, extensions={}, normalTexture=bumps | {"texCoord": 1}
        )
        return quarters(drawer(card(builder, material, NORMAL=FRONT, TEXCOORD_1=UVS, **sets))())

    assert lit(TEXCOORD_0=1 - UVS) == lit()


def test_a_corner_of_a_large_atlas_is_found_at_any_size(open_rig):
    builder, atlas = Builder(), np.zeros((1024, 1024, 4))
    atlas[512:768, 256:512] = TILES.repeat(16, 0).repeat(16, 1)
    material = builder.material(texture=builder.texture(atlas))
    rig = open_rig(
        card(builder, material, TEXCOORD_0=UVS / 4 + np.float32([0.25, 0.5])), size=(41, 41)
    )
    assert rig.draw(Pose())[11, 30].tolist() == list(GREEN)
    rig.resize((328, 328))
    assert quarters(rig.draw(Pose())) == [RED, GREEN, BLUE, WHITE]


@pytest.mark.parametrize(
    ("mode", "reds"),
    [("OPAQUE", [255] * 4), ("MASK", [90, 90, 255, 255]), ("BLEND", [90, 131, 214, 255])],
)
def test_alpha_modes(drawer, driver, mode, reds):
    builder, pixels = Builder(), np.full((16, 16, 4), 255)
    pixels[..., 3] = np.kron([[0, 64], [191, 255]], np.ones((8, 8)))
    seen = quarters(
        drawer(card(builder, builder.material(texture=builder.texture(pixels), alphaMode=mode)))()
    )
    assert [pixel[0] for pixel in seen] == pytest.approx(reds, abs=2)
    assert {pixel[3] for pixel in seen} == {255}


def test_a_transparent_background_has_straight_alpha(drawer, driver):
    builder = Builder()
    card(builder, builder.material((1, 0.2159, 0, 0.5), alphaMode="BLEND"))
    pixels = drawer(builder, background=(0, 0, 0, 0))()
    assert middle(pixels) == pytest.approx([255, 128, 0, 128], abs=2)
    assert pixels[0, 0, 3] == 0


@pytest.mark.parametrize(("queue", "on_top"), [(0, RED), (1, BLUE)])
def test_blended_surfaces_are_drawn_from_the_back_unless_queued(drawer, queue, on_top):
    builder = Builder()
    later = {MTOON: {"renderQueueOffsetNumber": queue, "shadeColorFactor": [0, 0, 1]}}
    builder.show(
        builder.primitive(quad(z=0.1), builder.material((1, 0, 0, 0.99), alphaMode="BLEND"))
    )
    card(builder, builder.material((0, 0, 1, 1), extensions=later, alphaMode="BLEND"))
    assert middle(drawer(builder)()) == pytest.approx(on_top, abs=3)


def test_a_solid_body_marked_as_blended_hides_its_inside(drawer):
    builder = Builder()
    outside, inside = (builder.material(c, alphaMode="BLEND") for c in ((1, 0, 0, 1), (0, 0, 1, 1)))
    for positions, material in ((quad(z=0.1), outside), (quad(z=-0.5), outside), (quad(), inside)):
        builder.show(builder.primitive(positions, material))
    assert tuple(middle(drawer(builder)())) == RED


@pytest.mark.parametrize(("double_sided", "seen"), [(True, WHITE), (False, GREY)])
def test_the_back_of_a_surface(drawer, double_sided, seen):
    builder = Builder()
    builder.show(builder.primitive(quad()[::-1], builder.material(doubleSided=double_sided)))
    assert tuple(middle(drawer(builder)())) == seen


def test_edges_are_smooth(drawer, driver):
    builder = Builder()
    builder.show(builder.primitive(), rotation=[0, 0, 0.1, 0.995])
    covered = drawer(builder, background=(0, 0, 0, 0))()[100:220, :164, 3].sum(1) / 255
    rows = np.arange(len(covered))
    # Steps would stray from the straight line by 0.29 of a pixel.
    assert np.std(covered - np.polyval(np.polyfit(rows, covered, 1), rows)) < 0.1


def test_vertex_colours_tint(drawer):
    builder = Builder()
    card(builder, builder.material(), COLOR_0=np.tile(np.float32([0, 1, 0]), (4, 1)))
    assert tuple(middle(drawer(builder)())) == GREEN


def test_a_normal_map_that_tilts_upwards_catches_more_light(drawer):
    builder = Builder()
    up, down = (128, 218, 218), (128, 38, 218)
    bumps = builder.texture(np.kron([[up, down]], np.ones((8, 8, 1))))
    card(
        builder,
        builder.material((0.3, 0.3, 0.3, 1), extensions={}, normalTexture=bumps),
        NORMAL=FRONT,
    )
    left, right, *_ = quarters(drawer(builder)())
    assert left[0] > right[0] + 30


def test_emission_and_glass(drawer):
    builder = Builder()
    card(builder, builder.material((0, 0, 0, 1), extensions={}, emissiveFactor=[0, 0.5, 0]))
    glass = builder.material(extensions={"KHR_materials_transmission": {"transmissionFactor": 1}})
    builder.show(builder.primitive(quad(z=0.1), glass))
    red, green, *_ = middle(drawer(builder)())
    assert green > 180
    assert red < 90


def toon(version, builder, shift, outline=0.0):
    """White, shaded red and outlined blue."""
    if version == 1:
        settings = {
            "shadeColorFactor": [1, 0, 0],
            "shadingShiftFactor": shift,
            "outlineWidthMode": "worldCoordinates",
            "outlineWidthFactor": outline,
            "outlineColorFactor": [0, 0, 1],
            "outlineLightingMixFactor": 0,
        }
        return builder.material(extensions={MTOON: settings})
    floats = {"_ShadeShift": -shift, "_OutlineWidthMode": 1, "_OutlineWidth": 100 * outline}
    vectors = {"_ShadeColor": [1, 0, 0, 1], "_OutlineColor": [0, 0, 1, 1]}
    unity = {"shader": "VRM/MToon", "floatProperties": floats, "vectorProperties": vectors}
    builder.json["extensions"] = {"VRM": {"materialProperties": [unity]}}
    return builder.material()


def pillow(builder, material):
    for side in (1, -1):
        positions = quad(z=0.05) * np.float32([side, 1, side])
        normals = positions * np.float32([0.3, 0.3, 18])
        builder.show(builder.primitive(positions, material, NORMAL=normals))
    return builder


@pytest.mark.parametrize("version", [0, 1])
def test_mtoon_light_shade_and_outline(drawer, driver, version):
    builder = Builder()
    lit = drawer(pillow(builder, toon(version, builder, shift=0, outline=0.2)))()
    assert middle(lit) == pytest.approx(WHITE, abs=3)
    across = list(map(tuple, lit[164, :164].tolist()))
    assert across.index(GREY) < across.index(BLUE)

    builder = Builder()
    red, green, *_ = middle(drawer(pillow(builder, toon(version, builder, shift=-1)))())
    assert red > 250
    assert green < 130


def test_mtoon_scrolls_with_time(drawer):
    builder = Builder()
    scroll = {MTOON: {"uvAnimationScrollXSpeedFactor": 0.25}}
    draw = drawer(
        card(builder, builder.material(texture=builder.texture(TILES), extensions=scroll))
    )
    assert quarters(draw(t=0))[0] == RED
    assert quarters(draw(t=2))[0] == GREEN
