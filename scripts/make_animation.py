"""Makes the README's animation: the opening of the demo, with the window's captions."""

from pathlib import Path

import numpy as np
import skia
from PIL import Image

from avatar import Face
from avatar.desktop.captions import Captions
from avatar.desktop.sketch import Layer, Sketch
from avatar.engine.reactions.reconciler import Words
from avatar.sources.demo import demo
from avatar.stage import frames

SIZE, FPS, SECONDS, SCALE = (560, 360), 20, 9.8, 0.65


def pictures():
    captions, layer = Captions(), Layer()
    with Face(size=SIZE, fps=FPS) as face, demo() as source:
        for frame in frames(source, face):
            if frame.t >= SECONDS:
                return
            for note in frame.notes:
                if isinstance(note, Words):
                    captions.add(note, frame.t)
            sketch = Sketch(SIZE[0] / SCALE, SIZE[1] / SCALE)
            captions.draw(sketch, frame.t)
            layer.show(sketch, skia.Canvas(frame.pixels), SCALE)
            yield Image.fromarray(frame.pixels[..., :3])


if __name__ == "__main__":
    drawn = list(pictures())
    palette = Image.fromarray(np.vstack(drawn[::10])).quantize(255, kmeans=2)
    first, *rest = (
        picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in drawn
    )
    path = Path(__file__).parent.parent / "docs" / "images" / "demo.gif"
    first.save(path, save_all=True, append_images=rest, duration=1000 // FPS, loop=0)
