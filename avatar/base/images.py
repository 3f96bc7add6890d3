"""Picture files, as cameras and image generators save them."""

import io
import warnings
from pathlib import Path

from PIL import (
    Image,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

from avatar.errors import AvatarError

# Named by their plugins, or Pillow would import every one of the others to find them.
FORMATS = (
    JpegImagePlugin.JpegImageFile.format,
    PngImagePlugin.PngImageFile.format,
    WebPImagePlugin.WebPImageFile.format,
)
MAX_MEGAPIXELS = 120
MAX_FILE_MB = 300

_RESAVE = "Save it again as JPEG, PNG or WebP."


def read_image(path: Path, least_side: int | None = None, data: bytes | None = None) -> Image.Image:
    """The picture upright, in sRGB and with no metadata: RGBA if any of it is clear, else RGB.

    It is shrunk by a whole factor while its longer side stays at `least_side` or more.
    Given `data`, that is read, and `path` only names it in messages.
    """
    too_large = AvatarError(
        f"{path} is over the limit of {MAX_MEGAPIXELS} megapixels and {MAX_FILE_MB} MB. "
        "Save a smaller copy."
    )
    try:
        source = path if data is None else io.BytesIO(data)
        if data is None and path.stat().st_size > MAX_FILE_MB * 10**6:
            raise too_large
        # Pillow warns of large pictures, and of faulty EXIF that does no harm.
        with warnings.catch_warnings(action="ignore"), Image.open(source, formats=FORMATS) as file:
            if file.width * file.height > MAX_MEGAPIXELS * 10**6:
                raise too_large
            return _decode(file, least_side or max(file.size))
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise AvatarError(f"{path} is not a JPEG, PNG or WebP picture. {_RESAVE}") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        if reason := getattr(error, "strerror", None):
            raise AvatarError(f"Cannot read {path}: {reason}. Check the path.") from error
        raise AvatarError(f"{path} is damaged ({error}). {_RESAVE}") from error


def _decode(image: Image.Image, least_side: int) -> Image.Image:
    factor = max(max(image.size) // least_side, 1)
    image.draft(None, (max(image.width // factor, 1), max(image.height // factor, 1)))
    image.load()
    profile, exif = image.info.get("icc_profile"), image.getexif()
    if image.mode.startswith("I"):  # 16 bits of grey, which convert() would clip
        image = image.point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
    elif image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    if (factor := max(image.size) // least_side) > 1:
        image = image.reduce(factor)
    alpha = image.getchannel("A") if image.mode == "RGBA" else None
    image = _to_srgb(image, profile)
    if alpha and alpha.getextrema() != (255, 255):
        image.putalpha(alpha)
    image.getexif().update(exif)
    image = ImageOps.exif_transpose(image)  # a copy, which owes nothing to the file
    image.info.clear()
    return image


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        from PIL import ImageCms

        try:
            source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
        except ImageCms.PyCMSError:
            pass  # viewers also ignore a profile that is damaged, or meant for other channels
    return image if image.mode == "RGB" else image.convert("RGB")
