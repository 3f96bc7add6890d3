"""Colours as Figma and draw.io spell them, which SVG renderers would paint black."""

import re

# It follows the same colour in sRGB.
_DISPLAY_P3 = re.compile(r"""(?<=[;"'{\s])[\w-]{1,40}\s?:\s?color\(display-p3[^()]{1,80}\)""")
_DEFINITION = re.compile(r"""(?<=[;"'{\s])(--[\w-]{1,80})\s?:([^;"'{}<]{1,80})""")
_VALUE = r"(?:[^(),]|\([^()]{1,40}\)){1,80}"
_VARIABLE = re.compile(rf"var\(\s?(--[\w-]{{1,80}})\s?(?:,({_VALUE}))?\)")
_LIGHT_DARK = re.compile(rf"light-dark\(({_VALUE}),{_VALUE}\)")


def with_plain_colours(markup: str) -> str:
    """In sRGB and the light theme. A CSS variable is its first definition, or its fallback."""
    if "display-p3" in markup:
        markup = _DISPLAY_P3.sub("", markup)
    if "var(" in markup:
        known = dict(reversed(_DEFINITION.findall(markup)))
        markup = _VARIABLE.sub(lambda use: (known.get(use[1]) or use[2] or use[0]).strip(), markup)
    return _LIGHT_DARK.sub(r"\1", markup)
