"""Text in any script: Skia shapes it, wraps it and finds a system font for each character."""

import os
import re
import unicodedata
from functools import cache, lru_cache
from typing import Any, Literal

from avatar.base.graphics import skia

Colour = tuple[int, int, int, int]
Align = Literal["left", "center", "right"]

_FAMILIES = ["Inter", "Segoe UI", "Helvetica Neue", "Noto Sans", "Liberation Sans", "sans-serif"]
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff]")
# Between these, a line runs in the direction of its own script.
_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"


@cache
def _fonts() -> tuple[Any, Any]:
    # Skia's own Fontconfig complains, on the process's stderr, of a newer system's settings.
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        fonts = skia.textlayout.FontCollection()
        fonts.setDefaultFontManager(skia.FontMgr())
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
    return fonts, skia.Unicodes.ICU.Make()


def missing_characters(text: str) -> list[str]:
    """Those that no installed font can draw."""
    _fonts()
    find, style = skia.FontMgr().matchFamilyStyleCharacter, skia.FontStyle()
    drawn = (c for c in text if unicodedata.category(c) not in ("Cf", "Zs", "Mn"))
    return [c for c in drawn if find("", style, [], ord(c)) is None]


def argb(colour: Colour) -> int:
    return int(skia.Color(*colour))


@lru_cache(maxsize=256)
def paragraph(
    text: str, size: float, width: float, bold: bool, colour: Colour, align: Align
) -> Any:
    font = skia.textlayout.TextStyle()
    font.setFontFamilies(_FAMILIES)
    font.setFontSize(size)
    font.setFontStyle(skia.FontStyle.Bold() if bold else skia.FontStyle.Normal())
    font.setColor(argb(colour))
    font.setHeight(1.3)
    font.setHeightOverride(True)
    font.setHalfLeading(True)
    style = skia.textlayout.ParagraphStyle()
    style.setTextStyle(font)
    style.setTextAlign(getattr(skia.textlayout.TextAlign, f"k{align.title()}"))
    builder = skia.textlayout.ParagraphBuilder(style, *_fonts())
    builder.addText(_ISOLATE + _UNPRINTABLE.sub(" ", text) + _END_ISOLATE)
    laid_out = builder.Build()
    laid_out.layout(width)
    return laid_out
