"""Keys that try a face's expressions and gestures, and the panel that lists every key."""

from avatar.desktop.sketch import FAINT, INK, PAPER, Sketch
from avatar.face import Face
from avatar.vocabulary import NO_GESTURE

EXPRESSION_KEYS, GESTURE_KEYS = "1234567890-=", "qwertyuiop"
_OTHER_KEYS = [
    ("← →", "expression"),
    ("↑ ↓", "intensity"),
    ("G", "next gesture"),
    ("M", "mute"),
    ("C", "captions"),
    ("D", "decisions"),
    ("F", "full screen"),
    ("H", "these keys"),
    ("Esc", "close"),
]
_WIDTH, _MARGIN, _PAD, _ROW, _TOP = 164, 12, 12, 25, 56
_CHOSEN = "#ffd479"


class Keys:
    def __init__(self, face: Face) -> None:
        self._face = face
        levels = face.vocabulary.intensities
        self._expressions = list(face.vocabulary.expressions)
        self._intensities = sorted(levels, key=lambda name: levels[name].weight)
        self._gestures = [name for name in face.vocabulary.gestures if name != NO_GESTURE]
        self._expression, self._intensity, self._gesture = 0, len(levels) // 2, -1

    def press(self, key: str) -> str | None:
        """Act on a key by its name, and say what the face was asked for, if anything."""
        if key == "g" or key in list(GESTURE_KEYS[: len(self._gestures)]):
            following = (self._gesture + 1) % len(self._gestures)
            self._gesture = following if key == "g" else GESTURE_KEYS.index(key)
            gesture = self._gestures[self._gesture]
            self._face.show(None, self._intensities[self._intensity], gesture)
            return gesture
        if key in ("left", "right"):
            self._expression += 1 if key == "right" else -1
            self._expression %= len(self._expressions)
        elif key in ("up", "down"):
            wanted = self._intensity + (1 if key == "up" else -1)
            self._intensity = max(0, min(wanted, len(self._intensities) - 1))
        elif key in list(EXPRESSION_KEYS[: len(self._expressions)]):
            self._expression = EXPRESSION_KEYS.index(key)
        else:
            return None
        chosen = self._expressions[self._expression], self._intensities[self._intensity]
        self._face.show(*chosen)
        return " · ".join(chosen)

    def draw(self, sketch: Sketch) -> None:
        """Down both edges, which leaves the face in view."""
        expressions = list(zip(EXPRESSION_KEYS, self._expressions, strict=False))
        gestures = list(zip(GESTURE_KEYS.upper(), self._gestures, strict=False))
        right = sketch.width - _MARGIN - _WIDTH
        _list(sketch, "Expressions", expressions, self._expression, _MARGIN, _TOP)
        below = _list(sketch, "Gestures", gestures, self._gesture, right, _TOP)
        _list(sketch, "More", _OTHER_KEYS, -1, right, below + _MARGIN)


def _list(
    sketch: Sketch, title: str, rows: list[tuple[str, str]], chosen: int, left: float, top: float
) -> float:
    height, x = 44 + _ROW * len(rows), left + _PAD
    sketch.box(left, top, _WIDTH, height, PAPER, 12)
    sketch.text(title, x, top + 9, size=15, bold=True, width=_WIDTH - _PAD)
    for number, (key, meaning) in enumerate(rows):
        y = top + 36 + _ROW * number
        sketch.box(x, y, 38, 20, "#ffffff24", 5)
        sketch.text(key, x, y + 2, size=12, colour=FAINT, bold=True, width=38, align="center")
        colour = _CHOSEN if number == chosen else INK
        sketch.text(meaning, x + 48, y + 1, size=14, colour=colour, width=_WIDTH)
    return top + height
