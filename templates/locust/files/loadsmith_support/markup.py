"""Finding elements and reading forms, with the standard library's HTML parser."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html.parser import HTMLParser

from .values import NOT_FOUND, collapse_spaces, crlf, html_decode

VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}

# The open elements that a start tag ends.
ENDED_BY = {
    "li": {"li", "p"},
    "option": {"option"},
    "optgroup": {"option", "optgroup"},
    "td": {"td", "th", "p"},
    "th": {"td", "th", "p"},
    "tr": {"td", "th", "tr", "p"},
    "p": {"p"},
    "dd": {"dd", "dt"},
    "dt": {"dd", "dt"},
}


class Element:
    def __init__(self, tag: str, attributes: dict[str, str], parent: Element | None) -> None:
        self.tag, self.attributes, self.parent = tag, attributes, parent
        self.children: list[Element | str] = []

    def nodes(self) -> Iterator[Element | str]:
        waiting: list[Element | str] = [self]
        while waiting:
            node = waiting.pop()
            yield node
            if isinstance(node, Element):
                waiting.extend(reversed(node.children))

    def elements(self) -> Iterator[Element]:
        """Itself, and all inside it."""
        return (node for node in self.nodes() if isinstance(node, Element))

    def text(self) -> str:
        return "".join(node for node in self.nodes() if isinstance(node, str))

    def own_text(self) -> str:
        return collapse_spaces("".join(child for child in self.children if isinstance(child, str)))

    def follows(self, path: Sequence[Tag]) -> bool:
        if not path[-1].matches(self):
            return False
        outer, above = list(path[:-1]), self.parent
        while outer and above:
            if outer[-1].matches(above):
                outer.pop()
            above = above.parent
        return not outer

    def find(self, path: Sequence[Tag], row: Sequence[Tag], row_text: str, last: bool) -> Element | None:
        """With `row`, only inside a row that holds an element with exactly `row_text`."""
        text = collapse_spaces(row_text)
        rows = (each for each in self.elements() if each.follows(row)) if row else [self]
        own = (each for each in rows if not row or any(cell.own_text() == text for cell in each.elements()))
        matches = (element for each in own for element in each.elements() if element.follows(path))
        return next(reversed(list(matches)) if last else matches, None)

    def field(self, name: str, position: int = 0) -> str:
        """What a browser would submit for this form. `position` counts fields of the same name."""
        controls = (each for each in self.elements() if each.attributes.get("name") == name)
        values = [value for each in controls if "disabled" not in each.attributes for value in each.submitted()]
        return crlf(values[position]) if position < len(values) else NOT_FOUND

    def submitted(self) -> list[str]:
        kind = self.attributes.get("type", "").lower()
        if self.tag == "textarea":
            return [crlf(self.text()).removeprefix("\r\n")]
        if self.tag == "select":
            options = [each for each in self.elements() if each.tag == "option"]
            chosen = [each for each in options if "selected" in each.attributes]
            if "multiple" not in self.attributes:
                chosen = chosen[-1:] or [each for each in options if "disabled" not in each.attributes][:1]
            return [each.attributes.get("value", collapse_spaces(each.text())) for each in chosen]
        if self.tag != "input" or kind in ("submit", "button", "image", "reset", "file"):
            return []
        if kind in ("checkbox", "radio"):
            return [self.attributes.get("value", "on")] if "checked" in self.attributes else []
        return [self.attributes.get("value", "")]


class Tag:
    """A tag, with tests of its attributes: each is a kind, a name and a value. Letter case is ignored."""

    def __init__(self, name: str, *tests: tuple[str, str, str], has: Tag | None = None) -> None:
        self.name, self.tests, self.has = name, tests, has

    def matches(self, element: Element) -> bool:
        if element.tag != self.name:
            return False
        for kind, name, value in self.tests:
            if name not in element.attributes:
                return False
            actual, wanted = element.attributes[name].lower(), value.lower()
            if not {"class": wanted in actual.split(), "equals": wanted == actual}.get(kind, wanted in actual):
                return False
        return not self.has or any(self.has.matches(each) for each in element.elements() if each is not element)


class TreeBuilder(HTMLParser):
    # The parser would decode `&copy=2` in a link, so it never sees an ampersand.
    AMPERSAND = "\ufdd0"

    def __init__(self) -> None:
        super().__init__()
        self.root = self.open = Element("", {}, None)

    def decoded(self, text: str) -> str:
        return html_decode(text.replace(self.AMPERSAND, "&"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self.open.tag in ENDED_BY.get(tag, ()) and self.open.parent:
            self.open = self.open.parent
        element = Element(tag, {name: self.decoded(value or "") for name, value in reversed(attrs)}, self.open)
        self.open.children.append(element)
        if tag not in VOID:
            self.open = element
        if tag == "textarea":
            self.set_cdata_mode(tag)

    def handle_endtag(self, tag: str) -> None:
        element: Element | None = self.open
        while element and element.tag != tag:
            element = element.parent
        if element and element.parent:
            self.open = element.parent

    def handle_data(self, data: str) -> None:
        self.open.children.append(self.decoded(data))


def parse(text: str) -> Element:
    builder = TreeBuilder()
    builder.feed(text.replace("&", builder.AMPERSAND))
    builder.close()
    return builder.root
