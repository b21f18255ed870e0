"""Build pages as element trees, whose writer escapes every text and attribute."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from ..document import Block, Equation, Section, Table


def tag(name: str, content: str | Iterable[Element] = "", /, **attributes: object) -> Element:
    """Return an element. In attributes, `kind` means `class` and an underscore a hyphen."""
    element = Element(name)
    for key, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else str(value)
        element.set("class" if key == "kind" else key.replace("_", "-"), text)
    if isinstance(content, str):
        element.text = content
    else:
        element.extend(content)
    return element


def part(title: str, content: Iterable[Element]) -> Element:
    return tag("section", [tag("h2", title), *content])


def section(source: Section) -> Element:
    return part(source.title, map(block, source.blocks))


def block(source: Block) -> Element:
    if isinstance(source, Table):
        return _table(source)
    return tag("pre" if isinstance(source, Equation) else "p", str(source))


def _table(source: Table) -> Element:
    def row(cell: str, texts: Iterable[str]) -> Element:
        cells = [tag(cell, text) for text in texts]
        for index in source.numeric:
            cells[index].set("class", "number")
        return tag("tr", cells)

    head = tag("thead", [row("th", source.header)])
    body = tag("tbody", [row("td", texts) for texts in source.rows])
    return tag("div", [tag("table", [head, body])], kind="scroll")


def drawing(description: str, width: float, height: float, shapes: list[Element]) -> Element:
    box = f"0 0 {width:.0f} {height:.0f}"
    return tag("svg", shapes, viewBox=box, width=width, role="img", aria_label=description)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
