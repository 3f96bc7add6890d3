"""One SVG file as a tree, within the limits, and with its style sheets applied."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from avatar.base.svg_colours import with_plain_colours
from avatar.base.textfiles import read_text
from avatar.errors import AvatarError
from avatar.rigs.vector.files import MAX_COORDINATE, MAX_FILE_MB, MAX_WITH_PICTURES_MB
from avatar.rigs.vector.styles import inline_style_sheets

MAX_NESTING = 32
MAX_ELEMENTS = 10_000
MAX_DIGITS = 60  # svgelements takes minutes over a number of many thousands

XLINK = "{http://www.w3.org/1999/xlink}href"

_EMBEDDED = re.compile(r"""href="data:[^"]*"|href='data:[^']*'""")
# Illustrator's Save As abbreviates its own namespaces, which is harmless.
_ENTITY = re.compile(r'<!ENTITY(?! ns_\w+ "http://[\w./]{1,80}">)')


@dataclass(frozen=True, slots=True)
class Document:
    file: Path
    root: Element
    page: tuple[float, ...]  # left, top, width, height
    elements: dict[str, Element]  # by id
    left_out: list[str]  # what the file holds that is not drawn, and the remedy

    def referenced(self, value: str) -> Element:
        """The element that `url(#id)` names."""
        name = value.partition("(")[2].partition(")")[0].strip("'\" ").removeprefix("#")
        if name not in self.elements:
            raise ValueError(f"{value} is not in this file")
        return self.elements[name]


def tag_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def link(element: Element) -> str:
    return (element.get("href") or element.get(XLINK, "")).removeprefix("#")


def read_document(file: Path) -> Document:
    text = with_plain_colours(read_text(file, MAX_WITH_PICTURES_MB))
    markup = _EMBEDDED.sub("", text)
    if len(markup) > MAX_FILE_MB * 10**6:
        raise AvatarError(
            f"{file} is over the limit of {MAX_FILE_MB} MB, apart from its pictures. Simplify it."
        )
    if _ENTITY.search(text):
        raise AvatarError(f"{file} declares XML entities. Save it again as plain SVG.")
    if any(len(digits) > MAX_DIGITS for digits in re.findall(r"\d{20,}", markup)):
        raise AvatarError(f"{file} has a number of over {MAX_DIGITS} digits. Save it again.")
    try:
        root = ElementTree.fromstring(text)
        page = tuple(map(float, root.get("viewBox", "").replace(",", " ").split()))
        _check_size(file, root)
        sheets = root.findall(".//{*}style")
        skipped = inline_style_sheets(root, sheets) if sheets else []
    except (ElementTree.ParseError, ValueError, RecursionError) as error:
        raise AvatarError(f"{file} is not valid SVG: {error}.") from error
    if len(page) != 4 or not all(abs(number) <= MAX_COORDINATE for number in page):
        raise AvatarError(f'{file} needs a page size, such as viewBox="0 0 1000 1500".')
    elements = {each.attrib["id"]: each for each in root.iter() if "id" in each.attrib}
    left_out = [f"{rule} in the style sheet; export with inline styles" for rule in skipped]
    return Document(file, root, page, elements, left_out)


def _check_size(file: Path, root: Element) -> None:
    if sum(1 for _ in root.iter()) > MAX_ELEMENTS:
        raise AvatarError(f"{file} has over {MAX_ELEMENTS:,} elements. Delete what is unused.")
    level = [root]
    for _ in range(MAX_NESTING + 2):
        level = [child for element in level for child in element]
    if level:
        raise AvatarError(f"{file} nests groups over {MAX_NESTING} deep. Ungroup some.")
