"""Skia, with the remedy for when it cannot load, and its views of NumPy's pixels."""

import numpy as np
from numpy.typing import NDArray

from avatar.errors import AvatarError

try:
    import skia
except ImportError as error:
    raise AvatarError(
        f"The drawing library skia-python cannot load ({error}). On Debian or Ubuntu run "
        "`sudo apt-get install libegl1 libgl1`; elsewhere install your system's libEGL and libGL."
    ) from error

__all__ = ["as_image", "as_surface", "skia"]


# Blending treats red and blue alike, so both views claim Skia's own byte order, its fastest.
def as_image(pixels: NDArray[np.uint8], *, premultiplied: bool) -> skia.Image:
    """To be drawn on an `as_surface`. The pixels are not copied, and must outlive it."""
    return skia.Image.fromarray(pixels, skia.kN32_ColorType, _alpha(premultiplied), copy=False)


def as_surface(pixels: NDArray[np.uint8], *, premultiplied: bool) -> skia.Surface:
    """Opaque pixels may be called premultiplied, which is quicker."""
    return skia.Surface(pixels, skia.kN32_ColorType, _alpha(premultiplied))


def _alpha(premultiplied: bool) -> skia.AlphaType:
    return skia.kPremul_AlphaType if premultiplied else skia.kUnpremul_AlphaType
