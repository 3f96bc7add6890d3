"""Reads one SVG file into a flat list of shapes. SVG's quirks go no further than this.

The tree is walked here, and not by svgelements, so that limits hold before any work is done and
nothing that a file links to is ever opened.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import svgelements as svg

from avatar.base.textfiles import read_text
from avatar.errors import AvatarError
from avatar.rigs.vector import paints
from avatar.rigs.vector.files import MAX_COORDINATE, MAX_FILE_MB
from avatar.rigs.vector.outline import SHAPES, Outline, trace
from avatar.rigs.vector.paints import Paint

MAX_NESTING = 32
MAX_ELEMENTS = 10_000
MAX_SHAPES = 1000
MAX_PATH_CHARACTERS = 100_000
MAX_POINTS = 50_000
MAX_DIGITS = 60  # svgelements takes minutes over a number of many thousands

_INHERITED = {
    "fill": "black", "fill-opacity": "1", "fill-rule": "nonzero", "visibility": "visible",
    "stroke": "none", "stroke-opacity": "1", "stroke-width": "1",
    "stroke-linecap": "butt", "stroke-linejoin": "miter",
}  # fmt: skip
_NOT_DRAWN = {
    "text": "text; convert it with Path > Object to Path",
    "use": "a clone; convert it with Edit > Clone > Unlink Clone",
    "image": "a picture; trace it or delete it",
    "filter": "a blur or filter; use a gradient for soft edges",
    "mask": "a mask; use a clip",
    "style": "a style sheet; export with presentation attributes or inline styles",
}


@dataclass(frozen=True, slots=True)
class Stroke:
    paint: Paint
    width: float
    cap: str
    join: str


@dataclass(frozen=True, slots=True)
class Shape:
    name: str
    outline: Outline
    opacity: float = 1.0
    groups: tuple[str, ...] = ()  # outermost first
    clips: tuple[str, ...] = ()  # the shapes that it shows within
    fill: Paint | None = None
    stroke: Stroke | None = None
    even_odd: bool = False


@dataclass(frozen=True, slots=True)
class Drawing:
    shapes: list[Shape]
    page: tuple[float, ...]  # left, top, width, height
    left_out: list[str]  # what the file holds that is not drawn, and the remedy


@dataclass(frozen=True, slots=True)
class _Context:
    style: dict[str, str]
    matrix: svg.Matrix
    opacity: float = 1.0
    groups: tuple[str, ...] = ()
    clips: tuple[str, ...] = ()


def read_drawing(file: Path, *, painted: bool = True) -> Drawing:
    """The file's visible shapes, bottom first. A key needs no paint and no clips."""
    text = read_text(file, MAX_FILE_MB)
    if "<!ENTITY" in text:
        raise AvatarError(f"{file} declares XML entities. Save it again as plain SVG.")
    if any(len(digits) > MAX_DIGITS for digits in re.findall(r"\d{20,}", text)):
        raise AvatarError(f"{file} has a number of over {MAX_DIGITS} digits. Save it again.")
    try:
        root = ElementTree.fromstring(text)
        page = tuple(map(float, root.get("viewBox", "").replace(",", " ").split()))
    except (ElementTree.ParseError, ValueError) as error:
        raise AvatarError(f"{file} is not valid SVG: {error}.") from error
    if len(page) != 4 or not all(abs(number) <= MAX_COORDINATE for number in page):
        raise AvatarError(f'{file} needs a page size, such as viewBox="0 0 1000 1500".')
    if sum(1 for _ in root.iter()) > MAX_ELEMENTS:
        raise AvatarError(f"{file} has over {MAX_ELEMENTS:,} elements. Delete what is unused.")
    reader = _Reader(file, root, painted)
    with np.errstate(all="ignore"):  # wild numbers are refused, and need no warning on the way
        reader.visit(root, _Context(_INHERITED, svg.Matrix()))
    return Drawing(list(reader.shapes.values()), page, reader.left_out)


class _Reader:
    def __init__(self, file: Path, root: Element, painted: bool) -> None:
        self._file = file
        self._painted = painted
        self._elements = {each.attrib["id"]: each for each in root.iter() if "id" in each.attrib}
        self._points = 0
        self.shapes: dict[str, Shape] = {}
        self.left_out = [_NOT_DRAWN["style"]] if root.find(".//{*}style") is not None else []

    def visit(self, element: Element, outer: _Context) -> None:
        tag = _tag(element)
        own = paints.properties(element)
        name = own.get("id", f"unnamed {tag} {len(self.shapes) + 1}")
        if own.get("display") == "none":
            return
        found = [tag, *(effect for effect in ("filter", "mask") if "url" in own.get(effect, ""))]
        self.left_out += [f"{name}, {_NOT_DRAWN[each]}" for each in found if each in _NOT_DRAWN]
        if tag not in ("svg", "g", "a", *SHAPES):
            return
        if len(outer.groups) > MAX_NESTING:
            raise AvatarError(f"{self._file} nests groups over {MAX_NESTING} deep. Ungroup some.")
        try:
            context = self._enter(name, own, outer)
            if tag in SHAPES and context.style["visibility"] == "visible":
                self._add(self._shape(name, trace(tag, element.attrib, context.matrix), context))
        # svgelements has no error type of its own.
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            reason = str(error) if isinstance(error, ValueError) else ""
            raise AvatarError(
                f"{self._file}: cannot read {name}: {reason or 'its data is damaged'}."
            ) from error
        for child in element:
            self.visit(child, context)

    def _enter(self, name: str, own: dict[str, str], outer: _Context) -> _Context:
        if len(own.get("d", own.get("points", ""))) > MAX_PATH_CHARACTERS:
            raise ValueError(f"it is over {MAX_PATH_CHARACTERS:,} characters long; simplify it")
        style = outer.style | {k: v for k, v in own.items() if k in _INHERITED and v != "inherit"}
        matrix = svg.Matrix(own["transform"]) * outer.matrix if "transform" in own else outer.matrix
        opacity = outer.opacity * max(0.0, min(1.0, paints.fraction(own.get("opacity", "1"))))
        groups, clips = (*outer.groups, name), outer.clips
        if self._painted and own.get("clip-path", "none") != "none":
            clips += (
                self._clip(paints.referenced(own["clip-path"], self._elements), matrix, groups),
            )
        return _Context(style, matrix, opacity, groups, clips)

    def _clip(self, clip: Element, matrix: svg.Matrix, groups: tuple[str, ...]) -> str:
        """The name of the shape that clips: a drawn one by its clone, or an unpainted new one."""
        if len(clip) != 1 or _tag(clip[0]) not in ("use", *SHAPES):
            raise ValueError("its clip must be one path, or a clone of one")
        child = clip[0]
        if _tag(child) == "use":
            return paints.link(child)
        name = f"the clip of {groups[-1]}"
        outline = trace(_tag(child), child.attrib, svg.Matrix(child.get("transform", "")) * matrix)
        self._add(Shape(name, outline, groups=groups))
        return name

    def _shape(self, name: str, outline: Outline, context: _Context) -> Shape:
        if not self._painted or not outline.verbs:
            return Shape(name, outline, context.opacity)
        style, stroke = context.style, None
        if paint := self._paint("stroke", outline, context):
            scale = math.sqrt(abs(context.matrix.determinant))
            width = float(svg.Length(style["stroke-width"]).value(ppi=96)) * scale
            if width > 0:
                stroke = Stroke(paint, width, style["stroke-linecap"], style["stroke-linejoin"])
        return Shape(
            name, outline, context.opacity, context.groups, context.clips,
            self._paint("fill", outline, context), stroke, style["fill-rule"] == "evenodd",
        )  # fmt: skip

    def _paint(self, role: str, outline: Outline, context: _Context) -> Paint | None:
        value, alpha = context.style[role], paints.fraction(context.style[f"{role}-opacity"])
        if value == "none":
            return None
        if value.startswith("url("):
            source = paints.referenced(value, self._elements)
            return paints.gradient(source, self._elements, alpha, context.matrix, outline.points)
        return Paint((paints.flat(value, alpha),))

    def _add(self, shape: Shape) -> None:
        if not shape.outline.verbs:
            return
        if shape.name in self.shapes:
            raise ValueError("two paths have this id")
        if not np.all(np.abs(shape.outline.points) <= MAX_COORDINATE):
            raise ValueError(f"it has a point beyond {MAX_COORDINATE:,} units")
        self.shapes[shape.name] = shape
        self._points += len(shape.outline.points)
        if len(self.shapes) > MAX_SHAPES or self._points > MAX_POINTS:
            raise AvatarError(
                f"{self._file} has over {MAX_SHAPES:,} paths or {MAX_POINTS:,} points. "
                "Simplify it with Path > Simplify."
            )


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
