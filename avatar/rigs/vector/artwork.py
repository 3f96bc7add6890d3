"""The rest drawing: outlines with their paint and clips. SVG's quirks go no further than this.

What paths cannot express is rendered once to a bitmap, which moves with its layer. That is not
possible where keys or parts move things inside it, so there the effect is left out with a notice.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import svgelements as svg

from avatar.rigs.vector import paints
from avatar.rigs.vector.document import Document, link, read_document, tag_of
from avatar.rigs.vector.drawing import Context, Drawing, Shape, Stroke, Walker, placement
from avatar.rigs.vector.outline import SHAPES, Outline, trace
from avatar.rigs.vector.paints import Paint, Rgb
from avatar.rigs.vector.styles import properties, restyle

if TYPE_CHECKING:
    from avatar.rigs.vector.bitmaps import Renderer

BLENDS = (
    "multiply", "screen", "overlay", "darken", "lighten", "color-dodge", "color-burn",
    "hard-light", "soft-light", "difference", "exclusion",
)  # fmt: skip
_NEVER_DRAWN = {
    "text": "text; convert it to paths or outlines",
    "flowRoot": "text; convert it to paths or outlines",
    "foreignObject": "HTML; draw it as paths",
}
_BLEED = 0.12  # of a patterned shape's size: how far past its outline the pattern is rendered


@dataclass(frozen=True, slots=True)
class Animated:
    shapes: Callable[[], set[str]]  # those that keys change, which takes a while to find
    parts: set[str]


def read_drawing(file: Path, animated: Animated, colours: dict[Rgb, Rgb]) -> Drawing:
    document, pictures = read_document(file), []
    reader = _Reader(document, animated, colours)
    if any(tag_of(element) in ("image", "feImage") for element in document.root.iter()):
        from avatar.rigs.vector.bitmaps import linked_files

        pictures, _ = linked_files(document), reader.renderer
    shapes = _share_clips(reader.walk())
    return Drawing(shapes, document.page, document.left_out, reader.merged, pictures)


class _Reader(Walker):
    def __init__(self, document: Document, animated: Animated, colours: dict[Rgb, Rgb]) -> None:
        super().__init__(document)
        self._animated, self._colours = animated, colours
        self.merged: set[str] = set()
        holders = (e for e in document.root.iter() if tag_of(e) in ("defs", "clipPath"))
        self._undrawn = {element for holder in holders for element in holder.iter()}
        clones = document.root.iterfind(".//{*}clipPath/{*}use")
        self._clipping = {link(clone) for clone in clones}
        for element in document.root.iter():
            remedy, own = _NEVER_DRAWN.get(tag_of(element)), properties(element)
            if remedy and own.get("display") != "none" and "requiredExtensions" not in own:
                self._leave_out(own.get("id", "an element"), remedy)

    @cached_property
    def renderer(self) -> "Renderer":
        from avatar.rigs.vector.bitmaps import Renderer

        return Renderer(self.document, self._colours)

    def draw(self, element: Element, own: dict[str, str], outer: Context, inner: Context) -> None:
        name = inner.groups[-1]
        if (blend := own.get("mix-blend-mode", "normal")) in BLENDS:
            inner = replace(inner, blend=blend)
        elif blend != "normal":
            self._leave_out(name, f"the blend mode {blend}; use another")
        if "transform-origin" in own and "transform" in own:
            self._leave_out(name, "its transform-origin; apply the transform")
        if tag_of(element) == "use" and link(element) not in self.document.elements:
            self._leave_out(name, "a clone of something that is not in this file; unlink it")
        if effect := self._effect(element, own, inner):
            if self._merge(element, outer, inner):
                return
            self._leave_out(name, f"{effect}, since keys or parts move what it covers")
        if (clip := self._plain_clip(own)) is not None:
            inner = replace(inner, clips=inner.clips + self._clip(clip, inner))
        super().draw(element, own, outer, inner)

    def shape(self, element: Element, outline: Outline, context: Context) -> Shape:
        style, stroke = context.style, None
        if tag_of(element) == "image":
            fill = self._bitmap(element, context, {})
        else:
            fill = self._paint("fill", element, outline, context)
            paint = self._paint("stroke", element, outline, context)
            scale = math.sqrt(abs(context.matrix.determinant))
            if paint and (width := float(svg.Length(style["stroke-width"]).value(ppi=96))) > 0:
                order = f"{style['paint-order']} fill stroke"
                stroke = Stroke(
                    paint, width * scale, style["stroke-linecap"], style["stroke-linejoin"],
                    float(style["stroke-miterlimit"]), order.find("stroke") < order.find("fill"),
                )  # fmt: skip
        return Shape(
            context.groups[-1], outline, context.opacity, context.groups, context.clips,
            fill, stroke, style["fill-rule"] == "evenodd", context.blend,
        )  # fmt: skip

    def _leave_out(self, name: str, what: str) -> None:
        self.document.left_out.append(f"{name}, {what}")

    def _effect(self, element: Element, own: dict[str, str], context: Context) -> str | None:
        """What the element has that only a bitmap can show."""
        tag, style, children = tag_of(element), context.style, list(self.children(element))
        stroked = tag in SHAPES and style["stroke"] != "none"
        found = {
            "its filter": own.get("filter", "none") != "none",
            "its mask": own.get("mask", "none") != "none",
            "its clip of several shapes": own.get("clip-path", "none") != "none"
            and self._plain_clip(own) is None,
            "its viewport": (tag == "svg" and element is not self.document.root)
            or (tag == "use" and any(tag_of(each) in ("symbol", "svg") for each in children)),
            "its dashes": stroked and style["stroke-dasharray"].strip("0, ") not in ("none", ""),
            "its markers": tag in SHAPES and any("url" in style[k] for k in style if "marker" in k),
            "its opacity as one piece": 0 < paints.fraction(own.get("opacity", "1")) < 1
            and sum(tag_of(each) in SHAPES for each in element.iter()) > 1,
        }
        return next((effect for effect, present in found.items() if present), None)

    def _merge(self, element: Element, outer: Context, inner: Context) -> bool:
        """Add the element as one bitmap, unless something inside it moves by itself."""
        inside = Walker(self.document, self.traced)
        inside.visit(element, outer)
        groups = {n for shape in inside.shapes.values() for n in shape.groups[len(inner.groups) :]}
        moved = self._animated.shapes() | self._clipping
        if groups & self._animated.parts or inside.shapes.keys() & moved:
            return False
        self.traced = inside.traced
        self.merged.update(inside.shapes)
        paint = self.renderer.render(element, outer.style, outer.matrix)
        if paint and paint.axes is not None:
            origin, across, down = paint.axes.tolist()
            size = (across - origin).real, (down - origin).imag
            place = svg.Matrix(size[0], 0, 0, size[1], origin.real, origin.imag)
            outline = trace("rect", {"width": "1", "height": "1"}, place)
            name = f"bitmap {len(self.shapes)}, of {inner.groups[-1]}"
            shape = Shape(name, outline, outer.opacity, inner.groups, outer.clips, paint)
            self.add(replace(shape, blend=inner.blend))
        return True

    def _plain_clip(self, own: dict[str, str]) -> Element | None:
        """The clipPath, if it is one shape or a clone of one."""
        if own.get("clip-path", "none") == "none":
            return None
        clip = self.document.referenced(own["clip-path"])
        if len(clip) != 1 or clip.get("clipPathUnits") == "objectBoundingBox":
            return None
        shape = self.document.elements.get(link(clip[0]), clip[0])
        nested = "clip-path" in properties(clip) or "clip-path" in properties(clip[0])
        return clip if tag_of(shape) in ("use", *SHAPES) and not nested else None

    def _clip(self, clip: Element, context: Context) -> tuple[str, ...]:
        """The name of the shape that clips: a drawn one by its clone, or an unpainted new one."""
        child, own = clip[0], properties(clip[0])
        matrix = placement(tag_of(child), own) * placement("", clip.attrib) * context.matrix
        if tag_of(child) == "use":
            if (original := self.document.elements.get(link(child))) not in self._undrawn:
                return (link(child),)
            assert original is not None
            child, own = original, own | properties(original)
            matrix = placement("", properties(child)) * matrix
        outline = trace(tag_of(child), child.attrib, matrix)
        if not outline.verbs:
            raise ValueError("its clip is empty")
        if tag_of(child) == "rect" and _is_page(outline, self.document.page):
            return ()  # Figma clips a frame to itself, which would cut off the body as it sways
        name = f"clip {len(self.shapes)}, of {context.groups[-1]}"
        even_odd = (properties(clip) | own).get("clip-rule") == "evenodd"
        self.add(Shape(name, outline, groups=context.groups, even_odd=even_odd))
        return (name,)

    def _paint(
        self, role: str, element: Element, outline: Outline, context: Context
    ) -> Paint | None:
        style, elements = context.style, self.document.elements
        value, alpha = style[role], paints.fraction(style[f"{role}-opacity"])
        if value == "none":
            return None
        if not value.startswith("url("):
            colour = style["color"] if value.lower() == "currentcolor" else value
            return Paint((paints.flat(colour, alpha),))
        source = self.document.referenced(value)
        if paints.is_plain_gradient(source, elements):
            return paints.gradient(source, elements, alpha, context.matrix, outline.points)
        changes = {"fill": "none", "stroke": "none", role: value, "stroke-dasharray": "none"}
        if context.groups[-1] in self._animated.shapes():  # a wide stroke gives it room to move
            scale = math.sqrt(abs(context.matrix.determinant)) or 1
            bleed = _BLEED * float(abs(outline.points - outline.points[0]).max()) / scale
            width = bleed + float(svg.Length(style["stroke-width"]).value(ppi=96))
            changes |= {"stroke": value, "stroke-width": str(width)}
        changes |= {"fill-opacity": "1", "stroke-opacity": "1"}
        paint = self._bitmap(element, context, changes)
        return paint and replace(paint, stops=(paints.flat("#000", alpha),))

    def _bitmap(self, element: Element, context: Context, changes: dict[str, str]) -> Paint | None:
        """The shape's paint alone. Its place, opacity and clip are the outline's."""
        bare = Element(element.tag, element.attrib)
        bare.attrib.pop("id", None)
        bare.attrib.pop("transform", None)
        plain = dict.fromkeys(("clip-path", "mask", "filter"), "none") | {"opacity": "1"}
        restyle(bare, plain | changes)
        return self.renderer.render(bare, context.style, context.matrix)


def _is_page(outline: Outline, page: tuple[float, ...]) -> bool:
    whole = dict(zip(("x", "y", "width", "height"), map(str, page), strict=True))
    return outline.matches(trace("rect", whole, svg.Matrix()))


def _share_clips(shapes: list[Shape]) -> list[Shape]:
    """Illustrator and Figma turn a clip's clone into a copy. It still follows its original."""
    used = {name for shape in shapes for name in shape.clips}
    copies = [shape for shape in shapes if shape.name in used and not (shape.fill or shape.stroke)]
    painted = [shape for shape in shapes if shape.fill or shape.stroke]
    original = {c.name: s.name for c in copies for s in painted if s.outline.matches(c.outline)}
    return [replace(s, clips=tuple(original.get(n, n) for n in s.clips)) for s in shapes]
