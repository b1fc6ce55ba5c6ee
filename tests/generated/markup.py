"""Writes HTML, JSON and script in an app's own style, and reads HTML as a browser does."""

import json
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from random import Random

from values import Number
from wire import JSON, Pairs, Response, reply

VOID = {"input", "meta", "link", "img", "br"}


class Style:
    """The spellings in which frameworks differ."""

    def __init__(self, rng: Random) -> None:
        self.quote = rng.choice('"""\'')
        self.reversed_attributes = rng.random() < 0.3
        self.entities: dict[str, str | int | None] = {
            "&": rng.choice(["&amp;", "&amp;", "&#38;", "&#038;"]),
            "<": "&lt;",
            ">": "&gt;",
            '"': rng.choice(["&quot;", "&#34;"]),
            "'": rng.choice(["&#39;", "&#x27;", "&#039;"]),
            "+": rng.choice(["+", "+", "&#43;", "&#x2B;"]),
            "/": rng.choice(["/", "/", "/", "&#x2F;"]),
            "é": rng.choice(["é", "&eacute;", "&#233;"]),
        }
        self.ascii_json = rng.random() < 0.5
        self.json_slash = rng.choice(["/", "/", "\\/"])
        self.json_separators = rng.choice([(",", ":"), (", ", ": ")])

    def escape(self, text: str) -> str:
        return text.translate(str.maketrans(self.entities))

    def tag(self, name: str, attributes: dict[str, str], inner: str = "") -> str:
        """`inner` is markup."""
        items = [f" {key}={self.quote}{self.escape(value)}{self.quote}" for key, value in attributes.items()]
        start = f"<{name}{''.join(reversed(items) if self.reversed_attributes else items)}>"
        return start if name in VOID else f"{start}{inner}</{name}>"

    def hidden(self, name: str, value: str) -> str:
        return self.tag("input", {"type": "hidden", "name": name, "value": value})

    def link(self, identifier: str, target: str, text: str) -> str:
        return self.tag("a", {"id": identifier, "href": target}, self.escape(text))

    def json(self, value: object) -> str:
        text = json.dumps(value, ensure_ascii=self.ascii_json, separators=self.json_separators)
        return text.replace("/", self.json_slash)

    def script_json(self, value: object) -> str:
        return self.json(value).replace("<", "\\u003c").replace("&", "\\u0026")

    def json_reply(self, value: object, status: int = 200, headers: Pairs | None = None) -> Response:
        return reply(JSON, self.json(value), status, headers)


def typed(value: str) -> str | int:
    """What a value is in JSON."""
    return int(value) if isinstance(value, Number) else value


def untyped(value: object) -> str:
    return Number(value) if isinstance(value, int) else str(value)


def single_quoted(text: str) -> str:
    escapes: dict[str, str | int | None] = {"\\": "\\\\", "'": "\\'", "<": "\\x3c", "&": "\\x26", "/": "\\/"}
    return f"'{text.translate(str.maketrans(escapes))}'"


def read_single_quoted(script: str, before: str) -> str:
    body = re.findall(re.escape(before) + r"'((?:[^'\\]|\\.)*)'", script)[0]
    return re.sub(r"\\(?:x(..)|(.))", lambda escape: escape[2] or chr(int(escape[1], 16)), body)


def read_json(script: str, before: str) -> object:
    return json.JSONDecoder().raw_decode(script, script.index(before) + len(before))[0]


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    text: str = ""
    descendants: list["Element"] = field(default_factory=list)

    def __getitem__(self, name: str) -> str:
        return self.attributes.get(name, "")

    def all(self, tag: str) -> list["Element"]:
        return [element for element in self.descendants if element.tag == tag]

    def find(self, attribute: str, value: str) -> "Element":
        return [element for element in self.descendants if element[attribute] == value][0]

    def fields(self, pressed: "Element | None" = None) -> Pairs:
        """What a form's controls send."""
        pairs = []
        for control in self.descendants:
            unticked = control["type"] in ("radio", "checkbox") and "checked" not in control.attributes
            if not control["name"] or unticked:
                continue
            if control.tag == "select":
                pairs.append((control["name"], control.find("selected", "selected")["value"]))
            elif control.tag == "textarea":
                pairs.append((control["name"], control.text))
            elif control.tag == "input" or control is pressed:
                pairs.append((control["name"], control["value"]))
        return pairs


class Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("document", {})]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = Element(tag, {name: value or "" for name, value in attrs})
        for ancestor in self.open:
            ancestor.descendants.append(element)
        if tag not in VOID:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        self.open.pop()

    def handle_data(self, data: str) -> None:
        for ancestor in self.open:
            ancestor.text += data


def parse(html: str) -> Element:
    parser = Parser()
    parser.feed(html)
    parser.close()
    return parser.open[0]
