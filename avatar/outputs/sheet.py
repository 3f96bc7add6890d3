"""A contact sheet: every expression, viseme and gesture of a character in one picture."""

import math
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from avatar.engine.motion.mixer import mix
from avatar.engine.motion.stills import still
from avatar.errors import AvatarError
from avatar.outputs.atomic import replacing, writing
from avatar.pose import VISEMES, Pose
from avatar.rigs import Rig
from avatar.vocabulary import NO_GESTURE, Gesture, Vocabulary

Cell = tuple[str, Pose]

MAX_PIXELS = 80_000_000
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_COLUMNS = 9
_GESTURE_STEPS = 3
_BACKGROUND, _TEXT = "#FFFFFF", "#2B2233"
_SECONDS_APART = 10.0  # a jump in time lets hair settle
_HEAD_AND_EYES: dict[str, dict[str, float]] = {
    "blink": {"eyeBlinkLeft": 1, "eyeBlinkRight": 1},
    "left eye shut": {"eyeBlinkLeft": 1},
    "gaze left": {"gaze_yaw": 25},
    "gaze up": {"gaze_pitch": 25},
    "gaze down": {"gaze_pitch": -25},
    "turn right": {"yaw": -25, "gaze_yaw": -25},
    "turn left": {"yaw": 25, "gaze_yaw": 25},
    "turn up": {"pitch": 20, "gaze_pitch": 20},
    "turn down": {"pitch": -20, "gaze_pitch": -20},
}


def sections(vocabulary: Vocabulary) -> dict[str, list[Cell]]:
    """The labelled poses under each heading."""
    return {
        "Expressions": [
            (f"{expression}, {intensity}", still(vocabulary, expression, intensity))
            for expression in vocabulary.expressions
            for intensity in vocabulary.intensities
        ],
        "Visemes": [(viseme, still(vocabulary, viseme=viseme)) for viseme in VISEMES],
        "Gestures": [
            (f"{name}, {phase * gesture.duration_s:.2f} s", pose)
            for name, gesture in vocabulary.gestures.items()
            if name != NO_GESTURE
            for phase in _phases(gesture)
            for pose in [still(vocabulary, gesture=name, phase=phase)]
        ],
        "Head and eyes": [
            (label, mix(0.0, channels, {"sil": 1.0}, {}))
            for label, channels in _HEAD_AND_EYES.items()
        ],
    }


def write_sheet(rig: Rig, vocabulary: Vocabulary, path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise AvatarError(f"A sheet cannot be written as {path.name}. Name it .png or .jpg.")
    with replacing(path) as scratch:
        sheet = _draw(rig, sections(vocabulary))
        with writing(path):
            sheet.save(scratch, _FORMATS[path.suffix.lower()], quality=90, compress_level=3)


def _phases(gesture: Gesture) -> list[float]:
    """A gesture's first keys, which are its extremes."""
    tables = [gesture.keys, *filter(None, gesture.arms)]
    spans = max([_GESTURE_STEPS + 1, *(len(keys) - 1 for t in tables for keys in t.values())])
    return [step / spans for step in range(1, _GESTURE_STEPS + 1)]


def _draw(rig: Rig, groups: dict[str, list[Cell]]) -> Image.Image:
    height, width, _ = rig.draw(Pose()).shape
    line = max(12, width // 10)
    gap = line // 4
    across, down = width + gap, height + line + gap
    rows = {title: math.ceil(len(cells) / _COLUMNS) for title, cells in groups.items()}
    size = _COLUMNS * across + gap, sum(2 * line + count * down for count in rows.values())
    if size[0] * size[1] > MAX_PIXELS:
        raise AvatarError(
            f"The sheet would be {size[0]}x{size[1]}, over {MAX_PIXELS // 10**6} megapixels. "
            "Give a smaller --size: it is the size of each picture."
        )
    sheet = Image.new("RGB", size, _BACKGROUND)
    draw = ImageDraw.Draw(sheet)
    heading, caption = ImageFont.load_default(line * 1.1), ImageFont.load_default(line * 0.7)
    top, time = 0, 0.0
    for title, cells in groups.items():
        draw.text((gap, top + line), title, _TEXT, heading, "lm")
        top += 2 * line
        for index, (label, pose) in enumerate(cells):
            time += _SECONDS_APART
            picture = Image.fromarray(rig.draw(replace(pose, t=time)))
            x, y = gap + index % _COLUMNS * across, top + index // _COLUMNS * down
            sheet.paste(picture, (x, y), picture)
            draw.text((x + width / 2, y + height + line / 2), label, _TEXT, caption, "mm")
        top += rows[title] * down
    return sheet
