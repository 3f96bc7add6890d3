"""Walks an SVG tree into a flat list of outlines, which is all that a key needs.

The tree is walked here, and not by svgelements, so that limits hold before any work is done and
nothing that a file links to is opened.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import svgelements as svg

from avatar.errors import AvatarError
from avatar.rigs.vector.document import (
    MAX_ELEMENTS,
    MAX_NESTING,
    Document,
    link,
    read_document,
    tag_of,
)
from avatar.rigs.vector.files import MAX_COORDINATE
from avatar.rigs.vector.outline import SHAPES, Outline, trace
from avatar.rigs.vector.paints import Paint, fraction
from avatar.rigs.vector.styles import properties

MAX_SHAPES = 1000
MAX_PATH_CHARACTERS = 100_000
MAX_POINTS = 50_000

_INHERITED = {
    "fill": "black", "fill-opacity": "1", "fill-rule": "nonzero", "visibility": "visible",
    "stroke": "none", "stroke-opacity": "1", "stroke-width": "1", "color": "black",
    "stroke-linecap": "butt", "stroke-linejoin": "miter", "stroke-miterlimit": "4",
    "stroke-dasharray": "none", "stroke-dashoffset": "0", "paint-order": "normal",
    "marker": "none", "marker-start": "none", "marker-mid": "none", "marker-end": "none",
}  # fmt: skip
_WALKED = ("svg", "g", "a", "switch", "use", *SHAPES)


@dataclass(frozen=True, slots=True)
class Stroke:
    paint: Paint
    width: float
    cap: str
    join: str
    miter_limit: float
    under_fill: bool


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
    blend: str = "normal"


@dataclass(frozen=True, slots=True)
class Drawing:
    shapes: list[Shape]  # bottom first
    page: tuple[float, ...]  # left, top, width, height
    left_out: list[str] = field(default_factory=list)  # what is not drawn, and the remedy
    merged: set[str] = field(default_factory=set)  # shapes that became part of a bitmap
    pictures: list[Path] = field(default_factory=list)  # the files that it links to


@dataclass(frozen=True, slots=True)
class Context:
    """What an element has from those around it."""

    style: dict[str, str]
    matrix: svg.Matrix
    opacity: float = 1.0
    groups: tuple[str, ...] = ()
    clips: tuple[str, ...] = ()
    blend: str = "normal"
    clone: str = ""  # the start of the names within a <use>


def read_outlines(file: Path) -> Drawing:
    document = read_document(file)
    return Drawing(Walker(document).walk(), document.page)


class Walker:
    def __init__(self, document: Document, traced: int = 0) -> None:
        self.document = document
        self.shapes: dict[str, Shape] = {}
        self.traced = traced  # shapes with no id are matched to keys by this count
        self._points = self._visits = 0

    def walk(self) -> list[Shape]:
        with np.errstate(all="ignore"):  # wild numbers are refused, and need no warning on the way
            self.visit(self.document.root, Context(_INHERITED, svg.Matrix()))
        return list(self.shapes.values())

    def visit(self, element: Element, outer: Context) -> None:
        tag, own, file = tag_of(element), properties(element), self.document.file
        if tag not in _WALKED or own.get("display") == "none":
            return
        if tag == "image" and link(element).endswith("rest.svg"):  # a key's guide
            return
        self._visits += 1
        if len(outer.groups) > MAX_NESTING or self._visits > MAX_ELEMENTS:
            raise AvatarError(
                f"{file} nests groups or clones over {MAX_NESTING} deep, or clones over "
                f"{MAX_ELEMENTS:,} elements. Ungroup or unlink some."
            )
        name = outer.clone + own.get("id", f"unnamed {tag} {self.traced + 1}")
        try:
            self.draw(element, own, outer, _enter(tag, name, own, outer))
        # svgelements has no error type of its own.
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            reason = str(error) if isinstance(error, ValueError) else ""
            raise AvatarError(
                f"{file}: cannot read {name}: {reason or 'its data is damaged'}."
            ) from error

    def draw(self, element: Element, own: dict[str, str], outer: Context, inner: Context) -> None:
        if (tag := tag_of(element)) in SHAPES and inner.style["visibility"] == "visible":
            outline = trace(tag, element.attrib, inner.matrix)
            if outline.verbs:
                self.traced += 1
                self.add(self.shape(element, outline, inner))
        for child in self.children(element):
            self.visit(child, inner)

    def children(self, element: Element) -> Iterable[Element]:
        match tag_of(element):
            case "use":
                return [e for e in [self.document.elements.get(link(element))] if e is not None]
            case "switch":  # Illustrator puts its private data first
                return [child for child in element if "requiredExtensions" not in child.attrib][:1]
        return element

    def shape(self, element: Element, outline: Outline, context: Context) -> Shape:
        return Shape(context.groups[-1], outline, context.opacity, context.groups)

    def add(self, shape: Shape) -> None:
        if shape.name in self.shapes:
            raise ValueError("two paths have this id; rename one")
        if not np.all(np.abs(shape.outline.points) <= MAX_COORDINATE):
            raise ValueError(f"it has a point beyond {MAX_COORDINATE:,} units")
        self.shapes[shape.name] = shape
        self._points += len(shape.outline.points)
        if len(self.shapes) > MAX_SHAPES or self._points > MAX_POINTS:
            raise AvatarError(
                f"{self.document.file} has over {MAX_SHAPES:,} paths or {MAX_POINTS:,} points. "
                "Simplify it with Path > Simplify."
            )


def placement(tag: str, own: dict[str, str]) -> svg.Matrix:
    """An element's own transform, which for a clone includes its position."""
    matrix = svg.Matrix(own.get("transform", ""))
    if tag == "use":
        matrix.pre_translate(*(svg.Length(own.get(axis, 0)).value(ppi=96) for axis in "xy"))
    return matrix


def _enter(tag: str, name: str, own: dict[str, str], outer: Context) -> Context:
    if len(own.get("d", own.get("points", ""))) > MAX_PATH_CHARACTERS:
        raise ValueError(f"it is over {MAX_PATH_CHARACTERS:,} characters long; simplify it")
    placed = "transform" in own or tag == "use"
    return replace(
        outer,
        style=outer.style | {k: v for k, v in own.items() if k in _INHERITED and v != "inherit"},
        matrix=placement(tag, own) * outer.matrix if placed else outer.matrix,
        opacity=outer.opacity * max(0.0, min(1.0, fraction(own.get("opacity", "1")))),
        groups=(*outer.groups, name),
        clone=f"{name}/" if tag == "use" else outer.clone,
    )
