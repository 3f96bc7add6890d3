"""The window as an output."""

import time
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from avatar.base.graphics import skia
from avatar.base.picture import MAX_SIDE, MIN_SIDE
from avatar.base.text import argb
from avatar.desktop.captions import Captions
from avatar.desktop.keys import Keys
from avatar.desktop.overlay import Overlay
from avatar.desktop.screen import Screen
from avatar.desktop.sketch import PAPER, Layer, Panel, Sketch
from avatar.engine.reactions.reconciler import Words
from avatar.face import Face
from avatar.outputs import Frame, Output
from avatar.rigs import Colour, Pixels, Rig, Size
from avatar.rigs.branding.overlays import NAME_BAND
from avatar.sources import RealTimeSource

FPS = 60
_POINTS = 720  # a window's height, as panels measure it
_SMALLEST_SCALE = 0.75  # under which text would not be legible
_NOTICE_S, _HINT_S = 2.0, 5.0
_PANEL_COLOUR = (20, 22, 30, 255)


@dataclass(frozen=True)
class Style:
    """With a `key_colour`, give the window a face whose background is transparent."""

    title: str = "avatar"
    borderless: bool = False
    on_top: bool = False
    key_colour: Colour | None = None
    captions: bool = True
    panel: Panel | None = None


class WindowOutput(Output):
    """Use it on the main thread. It resizes the face to fit, unless it has a `rig` of its own."""

    def __init__(
        self, face: Face, source: RealTimeSource, style: Style | None = None, rig: Rig | None = None
    ) -> None:
        self._face, self._source, self._rig = face, source, rig
        self._style = style = style or Style()
        self._size = face.size
        self._keys, self._captions, self._overlay = Keys(face), Captions(), Overlay(face.vocabulary)
        self._captioned = style.captions
        self._sheet: Keys | Overlay | None = None
        self._layers = [Layer(hard=style.key_colour is not None) for _ in range(4)]
        # A borderless or keyed window is meant to be captured, so it shows no hint.
        captured = style.borderless or style.key_colour is not None
        self._notice = ("", 0.0) if captured else ("Press H for keys", _HINT_S)

    def __enter__(self) -> Self:
        style, (width, height) = self._style, self._face.size
        if style.panel:
            width += round(style.panel.width * height / _POINTS)
        self._screen = Screen(
            style.title, (width, height), borderless=style.borderless, on_top=style.on_top
        )
        Sketch(width, height).measure("a")  # loads the fonts before any sound is playing
        return self

    def __exit__(self, *error: object) -> None:
        self._screen.close()

    def write(self, frame: Frame) -> None:
        started = time.perf_counter()
        for key in self._screen.poll():
            self._press(key, frame.t)
        self.dismissed |= self._screen.closed
        for note in frame.notes:
            self._overlay.add(note)
            if isinstance(note, Words):
                self._captions.add(note, frame.t)
        width, height = self._screen.size
        panel = self._style.panel
        panel_scale = min(height / _POINTS, 0.6 * width / panel.width) if panel else 0.0
        width -= round(panel.width * panel_scale) if panel else 0
        pixels = self._picture(frame, (width, height))
        with self._screen.canvas() as canvas:
            _put(canvas, pixels, (width, height))
            self._annotate(canvas, (width, height), frame.t)
            if panel:
                canvas.clipRect(skia.Rect(width, 0, self._screen.size[0], height))
                canvas.clear(argb(_PANEL_COLOUR))
                sketch = Sketch(panel.width, _POINTS)
                panel.draw(sketch)
                self._layers[-1].show(sketch, canvas, panel_scale, left=width)
        self._overlay.count_frame(time.perf_counter() - started)

    def _press(self, key: str, now: float) -> None:
        if key in ("f", "f11") or (key == "escape" and self._screen.full):
            self._screen.toggle_full()
        elif key == "escape":
            self.dismissed = True
        elif key == "m":
            self._source.toggle_mute()
        elif key == "c":
            self._captioned = not self._captioned
            self._notice = f"captions {'on' if self._captioned else 'off'}", now + _NOTICE_S
        elif key in ("h", "f1", "d"):
            sheet = self._overlay if key == "d" else self._keys
            self._sheet, self._notice = None if self._sheet is sheet else sheet, ("", 0.0)
        elif shown := self._keys.press(key):
            self._notice = shown, now + _NOTICE_S

    def _picture(self, frame: Frame, area: Size) -> Pixels:
        shrink = min(1.0, MAX_SIDE / max(area))
        width, height = (max(MIN_SIDE, int(side * shrink)) for side in area)
        if (width, height) != self._size:
            self._size = width, height
            (self._rig or self._face).resize(self._size)
        pixels = self._rig.draw(frame.pose) if self._rig else frame.borrow_pixels()
        return _keyed(pixels, self._style.key_colour) if self._style.key_colour else pixels

    def _annotate(self, canvas: Any, area: Size, now: float) -> None:
        scale = max(min(area) / _POINTS, _SMALLEST_SCALE * self._screen.density)
        captions, sheet, line = (Sketch(area[0] / scale, area[1] / scale) for _ in range(3))
        if self._captioned:
            if self._face.name:  # whose own margin they may share
                captions.height -= (NAME_BAND - 0.025) * min(area) / scale
            self._captions.draw(captions, now)
        if self._sheet:
            self._sheet.draw(sheet)
        notice = self._notice[0] if now < self._notice[1] else ""
        pace = self._overlay.pace if self._sheet is self._overlay else ""
        left = 12.0
        for text, paper in (self._source.status, "#b3401fee"), (notice, PAPER), (pace, PAPER):
            if text:
                width, _ = line.measure(text, 16)
                line.box(left, 12, width + 28, 32, paper, 16)
                line.text(text, left + 14, 17.5, size=16, width=width + 14)
                left += width + 36
        for layer, sketch in zip(self._layers, (captions, sheet, line), strict=False):
            layer.show(sketch, canvas, scale)


def _keyed(pixels: Pixels, key: Colour) -> Pixels:
    """Each pixel is the character's or the key, never a blend of them, which would be a fringe."""
    words = pixels.view("<u4")  # alpha is the top byte
    keyed = words | np.uint32(0xFF000000)
    np.copyto(keyed, np.frombuffer(bytes([*key[:3], 255]), "<u4"), where=words < 0x80000000)
    return np.asarray(keyed).view(np.uint8)


def _put(canvas: Any, pixels: Pixels, area: Size) -> None:
    height, width = pixels.shape[:2]
    info = skia.ImageInfo.Make(width, height, skia.kRGBA_8888_ColorType, skia.kPremul_AlphaType)
    if (width, height) == area:
        canvas.writePixels(info, pixels, 4 * width, 0, 0)
    else:
        canvas.drawImageRect(skia.Image.frombytes(pixels, (width, height)), skia.Rect(*area))
