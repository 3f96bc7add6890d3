"""The textures that OpenGL holds."""

import math
from typing import Any

from avatar.rigs.model.material import Picture, Texture
from avatar.rigs.model.render.context import Graphics
from avatar.rigs.model.render.images import Cut, Need, Survey, decode

_NEAREST, _LINEAR, _NEAREST_MIPMAP, _BILINEAR_MIPMAP, _TRILINEAR = 9728, 9729, 9984, 9985, 9987
_WRAP_AXES = 10242, 10243
_MOST_PIXELS = 128_000_000  # of all textures together, once decoded


class Textures:
    def __init__(self, graphics: Graphics) -> None:
        self._graphics = graphics
        self.surveys: dict[Picture, Survey] = {}
        self.uploaded: dict[Picture, Any] = {}
        self._samplers: dict[tuple[object, ...], Any] = {}

    def load(self, needs: dict[Picture, Need]) -> None:
        cuts = {picture: Cut.plan(picture.open().size, need) for picture, need in needs.items()}
        while sum(math.prod(cut.size) for cut in cuts.values()) > _MOST_PIXELS:
            cuts = {picture: cut._replace(shrink=2 * cut.shrink) for picture, cut in cuts.items()}
        for picture, cut in cuts.items():
            if picture not in self.surveys or not self.surveys[picture].cut.serves(cut):
                self._upload(picture, cut)

    def _upload(self, picture: Picture, cut: Cut) -> None:
        pixels, self.surveys[picture] = decode(picture, cut)
        if old := self.uploaded.pop(picture, None):
            old.release()
        if not self.surveys[picture].flat:
            self.uploaded[picture] = self._graphics.gl.texture(cut.size, 4, pixels)
            self.uploaded[picture].build_mipmaps()

    def sampler(self, texture: Texture) -> Any:
        key = texture.wrap, texture.pixelated
        if key not in self._samplers:
            # Blending between mipmaps costs a software driver a quarter of its time.
            software = self._graphics.software
            smooth = _BILINEAR_MIPMAP if software else _TRILINEAR
            self._samplers[key] = self._graphics.gl.sampler(
                filter=(_NEAREST_MIPMAP, _NEAREST) if texture.pixelated else (smooth, _LINEAR),
                anisotropy=1.0 if software or texture.pixelated else 8.0,
            )
            for axis, wrap in zip(_WRAP_AXES, texture.wrap, strict=True):
                self._graphics.set_sampler(self._samplers[key]._glo, axis, wrap)
        return self._samplers[key]
