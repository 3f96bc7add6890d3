"""The operating system's window, through pygame: pixels out, keys in."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from avatar.base.graphics import skia
from avatar.errors import AvatarError
from avatar.rigs import Size

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_WINDOWS_DPI_SCALING", "1")
os.environ.setdefault("SDL_VIDEO_X11_NET_WM_BYPASS_COMPOSITOR", "0")
import pygame

_SMALLEST = (160, 160)
_GRIP = 24  # the corner by which a borderless window is resized
_RED_LAST = 0xFF0000
# By place, since the digits need Shift on some keyboards.
_TOP_ROW = dict(
    zip(
        [*range(pygame.KSCAN_1, pygame.KSCAN_0 + 1), pygame.KSCAN_MINUS, pygame.KSCAN_EQUALS],
        "1234567890-=",
        strict=True,
    )
)


def has_display() -> bool:
    asked = os.environ.get("SDL_VIDEODRIVER")
    if sys.platform == "linux" and not (asked or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return bool(asked) or pygame.display.get_driver() not in ("offscreen", "dummy")


class Screen:
    def __init__(self, title: str, size: Size, *, borderless: bool, on_top: bool) -> None:
        if not has_display():
            raise AvatarError(
                "There is no display to open a window on. Write a file instead, as in: -o face.mp4"
            )
        if pygame.display.get_driver() == "x11":
            # Shared memory is quicker than a trip through OpenGL, which 3D models need for theirs.
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        self._window = pygame.Window(
            title,
            size,
            resizable=True,
            allow_high_dpi=True,
            borderless=borderless,
            always_on_top=on_top,
        )
        self._window.minimum_size = min(size[0], _SMALLEST[0]), min(size[1], _SMALLEST[1])
        self._held: tuple[int, int] | None = None  # where the mouse took hold
        self._resizing = False
        self.full = self.closed = False

    @property
    def size(self) -> Size:
        """In the display's own pixels."""
        return self._window.get_surface().get_size()

    @property
    def density(self) -> float:
        return self.size[0] / self._window.size[0]

    def poll(self) -> list[str]:
        """Handle what has happened to the window, and return the names of the keys pressed."""
        pressed = []
        for event in pygame.event.get():
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                self.closed = True
            elif event.type == pygame.KEYDOWN:
                if not event.mod & (pygame.KMOD_CTRL | pygame.KMOD_LALT | pygame.KMOD_GUI):
                    pressed.append(_TOP_ROW.get(event.scancode) or pygame.key.name(event.key))
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                self._take_hold(event.pos)
            elif event.type == pygame.MOUSEBUTTONUP:
                self._held = None
        if self._held:
            self._drag(self._held)
        return pressed

    def toggle_full(self) -> None:
        self.full = not self.full
        if self.full:
            self._window.set_fullscreen(desktop=True)
        else:
            self._window.set_windowed()

    @contextmanager
    def canvas(self) -> Iterator[Any]:
        """A Skia canvas on the window's own pixels, which are shown when the block ends."""
        surface = self._window.get_surface()
        direct = surface.get_bytesize() == 4 and surface.get_masks()[0] == _RED_LAST
        target = surface if direct else pygame.Surface(surface.get_size(), depth=32)
        info = skia.ImageInfo.Make(
            *target.get_size(), skia.kBGRA_8888_ColorType, skia.kPremul_AlphaType
        )
        pixels = np.frombuffer(target.get_buffer(), np.uint8)  # type: ignore[call-overload]
        drawing = skia.Surface.MakeRasterDirect(info, pixels, target.get_pitch())
        yield drawing.getCanvas()
        del drawing, pixels  # unlocks the surface
        if not direct:
            surface.blit(target)
        self._window.flip()

    def close(self) -> None:
        self._window.destroy()

    def _take_hold(self, pointer: tuple[int, int]) -> None:
        if self._window.borderless and not self.full:
            self._held = pointer
            sides = zip(pointer, self._window.size, strict=True)
            self._resizing = all(at > side - _GRIP for at, side in sides)

    def _drag(self, held: tuple[int, int]) -> None:
        x, y = pygame.mouse.get_pos(desktop=True)
        if self._resizing:
            left, top = self._window.position
            self._window.size = max(x - left, _SMALLEST[0]), max(y - top, _SMALLEST[1])
        else:
            self._window.position = x - held[0], y - held[1]
