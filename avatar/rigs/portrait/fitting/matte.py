"""Parting the person from the background, hair by hair where the colours allow."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu

from avatar.rigs.maths import Array, smoothstep
from avatar.rigs.portrait.fitting.faces import IRISES, eye_distance
from avatar.rigs.portrait.fitting.networks import Networks
from avatar.rigs.portrait.fitting.outlines import EYE_DISTANCE_CM
from avatar.rigs.portrait.imaging import fill, mix, pixel_centres, to_bytes
from avatar.rigs.portrait.stored import Fit

_SOLVED_PIXELS_PER_CM, _MOST_SOLVED_PIXELS = 13, 330_000
_INNER_CM, _OUTER_CM = 0.55, 0.9  # how far the true edge may lie from the network's
_SMOOTHNESS, _NETWORK_TRUST = 2e-5, 2e-3
_PLAIN = 0.012  # the most that a plain background changes from pixel to pixel
_HEAD_CM, _WISPS_CM = 42, 0.6
_SKULL_CM, _CHEST_CM = 10, 33  # from the eyes


def cut_out(networks: Networks, picture: Image.Image, fit: Fit, others: list[Array]) -> Array:
    """How much of each pixel is the person, from 0 to 1. `others` are other faces' landmarks."""
    scale = min(
        _SOLVED_PIXELS_PER_CM / fit.pixels_per_cm,
        (_MOST_SOLVED_PIXELS / np.prod(fit.size)) ** 0.5,
        1,
    )
    small = picture.resize(
        (round(picture.width * scale), round(picture.height * scale)), Image.Resampling.BOX
    )
    colours, cm = np.asarray(small, np.float32) / 255, fit.pixels_per_cm * scale
    chances = _person(networks, small, fit, scale)
    _leave_out_others(chances, fit, others, scale)
    person = chances > 0.5
    known = np.where(
        person,
        ndimage.distance_transform_edt(chances > 0.75) > _INNER_CM * cm,
        ndimage.distance_transform_edt(chances < 0.25) > _OUTER_CM * cm,
    )
    # Against clutter, colour says little about who a pixel belongs to, so the network counts more.
    edges = np.linalg.norm(np.gradient(colours, axis=(0, 1)), axis=(0, 3))
    clutter = fill(ndimage.uniform_filter(edges, 5)[..., None], known & ~person)[..., 0]
    trust = _NETWORK_TRUST * (1 + (clutter / _PLAIN) ** 2)
    guess = np.where(known, person, smoothstep(0.2, 0.8, chances))
    alpha = _closed_form(colours, guess, trust, known)
    # A broad, even slope is no hair, only doubt: the person and the background are alike there.
    slope = np.hypot(*np.gradient(alpha)) * cm
    even = 1 - smoothstep(1.2, 2.4, ndimage.uniform_filter(ndimage.maximum_filter(slope, 3), 5))
    inside_cm = (ndimage.gaussian_filter(alpha, 1) - 0.55) / (slope + 0.02)
    alpha = mix(alpha, smoothstep(-0.12, 0.12, inside_cm), even)
    return smoothstep(0.04, 0.96, _enlarged(alpha, colours, picture)).astype(np.float32)


def layers(
    picture: Image.Image, alpha: Array, pixels_per_cm: float
) -> tuple[Image.Image, Image.Image]:
    """The person free of the background's colours, and the background filled in behind them."""
    factor = max(round(pixels_per_cm / 8), 3)  # any finer, and grain would pass for hair
    colours = np.asarray(picture.reduce(factor), np.float32) / 255
    coarse = np.asarray(Image.fromarray(alpha).reduce(factor))

    def spread(known: Array) -> Array:
        filled = Image.fromarray(to_bytes(fill(colours, known.clip(1e-5))))
        return np.array(filled.resize(picture.size, Image.Resampling.BILINEAR))

    front, back = spread(coarse > 0.95), spread(ndimage.minimum_filter(coarse < 0.02, 5))
    pixels, alpha = np.asarray(picture), alpha.copy()
    close = ndimage.maximum_filter(coarse > 0.01, 2 * round(_WISPS_CM * pixels_per_cm / factor) + 1)
    edge = np.asarray(Image.fromarray(close).resize(picture.size)) & (alpha < 1)
    seen, fore, rear = (layer[edge].astype(np.float32) for layer in (pixels, front, back))

    # Stray hairs are too thin for the matte, but stand out against a plain background.
    change = ImageChops.difference(picture, Image.fromarray(back)).convert("L").reduce(factor)
    uneven = fill(ndimage.maximum_filter(np.asarray(change), 3)[..., None], ~close)[..., 0]
    noise = 4 + 3 * np.asarray(Image.fromarray(uneven).resize(picture.size))[edge].clip(0)
    contrast = np.linalg.norm(fore - rear, axis=1) + 1
    standing_out = ((seen - rear) * (fore - rear)).sum(1) / contrast
    wisps = np.zeros(alpha.shape, np.uint8)
    wisps[edge] = to_bytes((standing_out - noise) / contrast * smoothstep(4, 8, contrast / noise))
    wisps = ndimage.white_tophat(
        np.maximum(wisps, to_bytes(alpha)), max(round(0.25 * pixels_per_cm), 2)
    )
    alpha[edge] = np.maximum(alpha[edge], wisps[edge] / 255)

    # What the two smooth layers fail to explain is shared out, so that they add up to the picture.
    share = alpha[edge][:, None]
    rest = (seen - mix(rear, fore, share)) / (share**2 + (1 - share) ** 2)
    person = pixels * (alpha > 0)[..., None]
    person[edge] = to_bytes((fore + share * rest) / 255) * (share > 0)
    # The background gives way to its fill short of the person, or their outline would stay on it.
    margin = 2 * round(0.1 * pixels_per_cm) + 1
    covered = ndimage.uniform_filter(ndimage.maximum_filter(to_bytes(4 * alpha), margin), margin)
    back[edge] = to_bytes((rear + (1 - share) * rest) / 255)
    softened = Image.fromarray(back).filter(ImageFilter.BoxBlur(0.25 * pixels_per_cm))
    background = Image.composite(softened, picture, Image.fromarray(covered))
    return Image.fromarray(np.dstack([person, to_bytes(alpha)])), background


def _person(networks: Networks, picture: Image.Image, fit: Fit, scale: float) -> Array:
    """The network's reading, of the whole and then of the head."""

    def read(image: Image.Image) -> Array:
        pixels = np.asarray(image.resize((256, 256), Image.Resampling.BILINEAR), np.float32) / 255
        both = (networks.person(pixels) + networks.person(pixels[:, ::-1])[:, ::-1]) / 2
        return np.array(Image.fromarray(both).resize(image.size, Image.Resampling.BILINEAR))

    chances, reach = read(picture), _HEAD_CM / 2 * fit.pixels_per_cm * scale
    centre = fit.outline("nose").mean(0) * scale
    if max(picture.size) > 2.6 * reach:
        left, top, right, bottom = (
            np.clip([centre - reach, centre + reach], 0, picture.size).astype(int).ravel()
        )
        rows, columns = np.ogrid[top:bottom, left:right]
        nearness = 1 - np.maximum(abs(columns - centre[0]), abs(rows - centre[1])) / reach
        window = chances[top:bottom, left:right]
        window[:] = mix(
            window, read(picture.crop((left, top, right, bottom))), smoothstep(0, 0.25, nearness)
        )
    face = Image.new("1", picture.size)
    border = np.concatenate([fit.outline("jaw"), fit.outline("brows")[::-1]]) * scale
    ImageDraw.Draw(face).polygon(mix(border, centre, 0.06).ravel().tolist(), fill=1)
    chances[np.asarray(face)] = 1
    return chances


def _leave_out_others(chances: Array, fit: Fit, others: list[Array], scale: float) -> None:
    """Clear whatever is apart from the person, and the side of anyone who touches them."""
    places = pixel_centres(*chances.shape) / scale

    def beyond(eyes: Array, cm: float, shoulder_cm: float) -> Array:
        """The distance outside a round head on an upright body."""
        x, y = (places - eyes).transpose(2, 0, 1) / cm
        body = np.hypot(x, (_CHEST_CM - y).clip(0)) - shoulder_cm
        return np.asarray(cm * np.minimum(np.hypot(x, y) - _SKULL_CM, body))

    eyes = np.array(fit.irises)[:, :2].mean(0)
    for points in others:
        cm = eye_distance(points) / EYE_DISTANCE_CM
        if cm > fit.pixels_per_cm / 2:  # a smaller face is far behind, or printed on a shirt
            theirs = beyond(points[list(IRISES), :2].mean(0), cm, 13)
            ours = beyond(eyes, fit.pixels_per_cm, 19)
            chances *= smoothstep(-cm, cm, theirs.clip(0) - ours)
    parts = ndimage.label(chances > 0.5)[0]
    column, row = (eyes * scale).astype(int)
    chances[ndimage.maximum_filter((parts > 0) & (parts != parts[row, column]), 9)] = 0


def _closed_form(colours: Array, guess: Array, trust: Array, known: Array) -> Array:
    """Levin, Lischinski and Weiss's matting: in any small window, alpha is linear in colour."""
    if known.all():
        return guess
    places = np.pad(np.arange(known.size).reshape(known.shape), 1, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(places, (3, 3))[
        ndimage.maximum_filter(~known, 3)
    ].reshape(-1, 9)
    spread = colours.reshape(-1, 3)[windows].astype(float)
    spread -= spread.mean(1, keepdims=True)
    across = spread.transpose(0, 2, 1)
    affinity = (
        1 / 9 + spread @ np.linalg.inv(across @ spread + 9 * _SMOOTHNESS * np.eye(3)) @ across
    )
    laplacian = sparse.csr_array(
        ((np.eye(9) - affinity).ravel(), (np.repeat(windows, 9), np.tile(windows, 9).ravel())),
        shape=(known.size,) * 2,
    )
    alpha, free = guess.astype(float).ravel(), ~known.ravel()
    rows, trust = laplacian[free], trust.ravel()[free]
    system = rows[:, free] + sparse.diags_array(trust)
    solver = splu(
        system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
    )
    alpha[free] = solver.solve(trust * alpha[free] - rows @ (alpha * ~free))
    return np.asarray(alpha.reshape(known.shape).clip(0, 1), np.float32)


def _enlarged(alpha: Array, colours: Array, picture: Image.Image) -> Array:
    """He and Sun's fast guided filter: the small matte's linear models, on the full picture."""

    def mean(values: Array) -> Array:
        return np.asarray(ndimage.uniform_filter(values, 3, axes=(0, 1)))

    alpha = alpha.astype(np.float32)
    centre, level = mean(colours), mean(alpha)
    edge = (level > 0.001) & (level < 0.999)
    products = mean(colours[..., None] * colours[..., None, :])[edge]
    covariance = products - centre[edge][:, None] * centre[edge][..., None] + 1e-4 * np.eye(3)
    together = (mean(colours * alpha[..., None]) - centre * level[..., None])[edge]
    slopes = np.zeros_like(colours)
    slopes[edge] = np.linalg.solve(covariance, together[..., None])[..., 0]
    models = mean(np.dstack([slopes / 255, level - (slopes * centre).sum(2)]))
    *gains, enlarged = (
        np.array(Image.fromarray(plane).resize(picture.size, Image.Resampling.BILINEAR))
        for plane in models.transpose(2, 0, 1)
    )
    for gain, band in zip(gains, picture.split(), strict=True):
        enlarged += gain * np.asarray(band)
    return enlarged
