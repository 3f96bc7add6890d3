"""CSS: style attributes, and the style sheets that Illustrator writes."""

import re
from xml.etree.ElementTree import Element

_MAX_SELECTORS = 2000
_COMMENT = re.compile(r"/\*.*?(\*/|$)", re.DOTALL)


def properties(element: Element) -> dict[str, str]:
    """An element's attributes, overridden by its style attribute."""
    return element.attrib | _declarations(element.get("style", ""))[0]


def restyle(element: Element, changes: dict[str, str]) -> None:
    style = _declarations(element.get("style", ""))[0] | changes
    element.set("style", ";".join(f"{name}:{value}" for name, value in style.items()))


def inline_style_sheets(root: Element, sheets: list[Element]) -> list[str]:
    """Write the rules into style attributes. Returns the rules that could not be applied."""
    import cssselect2
    import tinycss2

    matcher, skipped, count = cssselect2.Matcher(), [], 0
    for sheet in sheets:
        for rule in tinycss2.parse_stylesheet("".join(sheet.itertext()), True, True):
            if rule.type != "qualified-rule":
                skipped += [f"@{rule.at_keyword}"] if rule.type == "at-rule" else ["a broken rule"]
                continue
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude)
            except (cssselect2.SelectorError, RecursionError):
                skipped.append(tinycss2.serialize(rule.prelude).strip()[:40])
                continue
            if (count := count + len(selectors)) > _MAX_SELECTORS:
                raise ValueError(f"it has over {_MAX_SELECTORS:,} style rules")
            declared = _declarations(tinycss2.serialize(rule.content))
            for selector in selectors:
                matcher.add_selector(selector, declared)
        sheet.clear()
    for node in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        element = node.etree_element
        if matches := [match[-1] for match in matcher.match(node)]:
            layers = [*matches, _declarations(element.get("style", ""))]
            by_priority = [every for every, _ in layers] + [important for _, important in layers]
            restyle(element, {name: value for each in by_priority for name, value in each.items()})
    return [rule for rule in skipped if rule != "@font-face"]


def _declarations(text: str) -> tuple[dict[str, str], dict[str, str]]:
    """All of them, and those that are important."""
    every, important = {}, {}
    for item in _COMMENT.sub("", text).split(";") if text else ():
        name, _, value = (part.strip() for part in item.partition(":"))
        value, marked, _ = value.partition("!important")
        if value:
            every[name.lower()] = value.strip()
            if marked:
                important[name.lower()] = value.strip()
    return every, important
