"""The places in a response where a page's script finds a value.

Each writes named values, of which all but one are decoys, and reads one back by its name.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from markup import Element, Style, parse, read_json, read_single_quoted, single_quoted, untyped
from sinks import as_object, elements, header_name
from values import Reach
from wire import Pairs, Response, query_of, reply, with_query

SCRIPT = "text/javascript; charset=utf-8"
XML = "application/xml; charset=utf-8"


class Via(Enum):
    """How the values get to the browser."""

    HEAD = auto()
    BODY = auto()
    COOKIE = auto()
    SCRIPT = auto()
    CALL = auto()
    REDIRECT = auto()


@dataclass(frozen=True)
class Source:
    name: str
    via: Via
    write: Callable[[Style, Pairs], Response]
    """For a page, the body is markup to put into it. For a redirect, it is the end of the address."""
    read: Callable[[Response, str], str]
    reach: Reach = Reach.TEXT


def in_page(
    name: str, write: Callable[[Style, str, str], str], read: Callable[[Element, str], str], via: Via = Via.BODY
) -> Source:
    def markup(style: Style, pairs: Pairs) -> Response:
        return reply("text/html", "\n".join(write(style, key, value) for key, value in pairs))

    return Source(name, via, markup, lambda page, key: read(parse(page.text), key))


def in_text(
    name: str, via: Via, kind: str, write: Callable[[Style, Pairs], str], read: Callable[[str, str], Any]
) -> Source:
    return Source(
        name, via, lambda style, pairs: reply(kind, write(style, pairs)), lambda got, key: untyped(read(got.text, key))
    )


def in_script(name: str, write: Callable[[Style, Pairs], str], read: Callable[[str, str], Any]) -> Source:
    return in_text(name, Via.BODY, "text/html", lambda style, pairs: f"<script>{write(style, pairs)}</script>", read)


def in_json(name: str, write: Callable[[Style, Pairs], object], read: Callable[[Any, str], Any]) -> Source:
    return in_text(
        name,
        Via.CALL,
        "application/json",
        lambda style, pairs: style.json(write(style, pairs)),
        lambda text, key: read(json.loads(text), key),
    )


def in_xml(name: str, write: Callable[[Pairs], str], read: Callable[[ElementTree.Element, str], Any]) -> Source:
    return in_text(
        name,
        Via.CALL,
        XML,
        lambda _, pairs: f'<?xml version="1.0"?>\n<result>{write(pairs)}</result>',
        lambda text, key: read(ElementTree.XML(text), key),
    )


def in_headers(
    name: str, via: Via, write: Callable[[str, str], tuple[str, str]], read: Callable[[Response, str], str]
) -> Source:
    def response(style: Style, pairs: Pairs) -> Response:
        return style.json_reply({"ok": True}, headers=[write(key, value) for key, value in pairs])

    return Source(name, via, response, read, Reach.TOKEN)


def control(style: Style, sort: str, name: str, value: str, other: str) -> str:
    """A form control that sends `value`. If it offers a choice, `other` is the one not chosen."""
    if sort == "textarea":
        return style.tag("textarea", {"name": name}, style.escape(value))
    if sort == "select":
        options = [{"value": other}, {"value": value, "selected": "selected"}]
        return style.tag("select", {"name": name}, "".join(style.tag("option", item, "Choice") for item in options))
    if sort in ("radio", "checkbox"):
        box = {"type": sort, "name": name, "value": other}
        return style.tag("input", box) + style.tag("input", box | {"value": value, "checked": "checked"})
    return style.tag("input", {"type": sort, "name": name, "value": value})


def in_control(sort: str) -> Source:
    return in_page(
        sort,
        lambda style, key, text: control(style, sort, key, text, "none"),
        lambda page, key: dict(page.fields())[key],
    )


def in_link(name: str, write: Callable[[str, str], str], read: Callable[[str, str], str]) -> Source:
    return in_page(
        name,
        lambda style, key, text: style.link(f"{key}-link", write(key, text), "Details"),
        lambda page, key: read(page.find("id", f"{key}-link")["href"], key),
    )


def data_name(key: str) -> str:
    return "data-" + key.lower().replace("_", "-")


def fragment_value(url: str, key: str) -> str:
    return dict(parse_qsl(urlsplit(url).fragment))[key]


def configuration(style: Style, pairs: Pairs) -> str:
    return f"window.settings = {style.script_json({'locale': 'en', 'page': as_object(pairs)})};"


def read_configuration(script: str, key: str) -> Any:
    settings: Any = read_json(script, "window.settings = ")
    return settings["page"][key]


CONTROLS = ["hidden", "text", "textarea", "select", "radio", "checkbox"]
SOURCES = [
    *map(in_control, CONTROLS),
    in_page(
        "meta",
        lambda style, key, text: style.tag("meta", {"name": key, "content": text}),
        lambda page, key: page.find("name", key)["content"],
        Via.HEAD,
    ),
    in_page(
        "data-attribute",
        lambda style, key, text: style.tag("div", {"class": "widget", data_name(key): text}),
        lambda page, key: "".join(element[data_name(key)] for element in page.all("div")),
    ),
    in_page(
        "element-text",
        lambda style, key, text: style.tag("span", {"id": key}, style.escape(text)),
        lambda page, key: page.find("id", key).text,
    ),
    in_page(
        "json-in-attribute",
        lambda style, key, text: style.tag("div", {"id": f"{key}-box", "data-props": style.json({key: text})}),
        lambda page, key: json.loads(page.find("id", f"{key}-box")["data-props"])[key],
    ),
    in_page(
        "json-in-html",
        lambda style, key, text: style.tag(
            "script", {"type": "application/json", "id": f"{key}-data"}, style.script_json({"props": {key: text}})
        ),
        lambda page, key: json.loads(page.find("id", f"{key}-data").text)["props"][key],
    ),
    in_page(
        "event-handler",
        lambda style, key, text: style.tag("b", {"id": f"{key}-use", "onclick": f"use({single_quoted(text)})"}, "Use"),
        lambda page, key: read_single_quoted(page.find("id", f"{key}-use")["onclick"], "use("),
    ),
    in_link(
        "link-query",
        lambda key, text: with_query("/help", [("topic", "all"), (key, text)]),
        lambda url, key: query_of(url)[key],
    ),
    in_link(
        "link-path", lambda key, text: f"/help/{key}/{quote(text, safe='')}", lambda url, _: unquote(url.split("/")[3])
    ),
    in_link("link-fragment", lambda key, text: f"/help#{key}={quote(text, safe='')}", fragment_value),
    in_script(
        "script-string",
        lambda _, pairs: "\n".join(f"var {key} = {single_quoted(value)};" for key, value in pairs),
        lambda script, key: read_single_quoted(script, f"var {key} = "),
    ),
    in_script("script-object", configuration, read_configuration),
    in_script(
        "json-in-script-string",
        lambda style, pairs: f"var state = JSON.parse({single_quoted(style.json(as_object(pairs)))});",
        lambda script, key: json.loads(read_single_quoted(script, "JSON.parse("))[key],
    ),
    in_text("external-script", Via.SCRIPT, SCRIPT, configuration, read_configuration),
    in_json(
        "json", lambda _, pairs: {"data": {"context": as_object(pairs)}}, lambda got, key: got["data"]["context"][key]
    ),
    in_json(
        "json-list",
        lambda _, pairs: [{"name": key, "value": value} for key, value in as_object(pairs).items()],
        lambda got, key: {item["name"]: item["value"] for item in got}[key],
    ),
    in_json(
        "json-key",
        lambda _, pairs: {key: {value: {"open": True}} for key, value in pairs},
        lambda got, key: "".join(got[key]),
    ),
    in_json(
        "json-in-json",
        lambda style, pairs: {"d": style.json(as_object(pairs))},
        lambda got, key: json.loads(got["d"])[key],
    ),
    in_json(
        "html-in-json",
        lambda style, pairs: {"html": "".join(style.hidden(key, value) for key, value in pairs)},
        lambda got, key: parse(got["html"]).find("name", key)["value"],
    ),
    in_xml("xml", elements, lambda root, key: root.findtext(key)),
    in_xml(
        "xml-attribute",
        lambda pairs: "".join(f'<entry name="{key}" value={quoteattr(value)}/>' for key, value in pairs),
        lambda root, key: {entry.get("name"): entry.get("value") for entry in root}[key],
    ),
    in_xml(
        "xml-cdata",
        lambda pairs: "".join(f'<update id="{escape(key)}"><![CDATA[{value}]]></update>' for key, value in pairs),
        lambda root, key: {entry.get("id"): entry.text for entry in root}[key],
    ),
    in_text(
        "plain-text",
        Via.CALL,
        "text/plain; charset=utf-8",
        lambda _, pairs: "".join(f"{key}: {value}\n" for key, value in pairs),
        lambda text, key: re.findall(f"(?m)^{key}: (.*)$", text)[0],
    ),
    in_text(
        "form-encoded",
        Via.CALL,
        "application/x-www-form-urlencoded",
        lambda _, pairs: urlencode(pairs),
        lambda text, key: dict(parse_qsl(text))[key],
    ),
    in_headers(
        "header", Via.CALL, lambda key, text: (header_name(key), text), lambda got, key: got.header(header_name(key))
    ),
    in_headers(
        "link-header",
        Via.CALL,
        lambda key, text: ("Link", f'<{with_query("/help", [(key, text)])}>; rel="{key}"'),
        lambda got, key: unquote(re.findall(rf"\?{key}=(.*?)>", str(got.headers))[0]),
    ),
    in_headers(
        "cookie",
        Via.COOKIE,
        lambda key, text: ("Set-Cookie", f"{key}={text}; Path=/"),
        lambda got, key: got.cookies[key],
    ),
    in_text(
        "redirect-query",
        Via.REDIRECT,
        "text/plain",
        lambda _, pairs: with_query("", pairs),
        lambda url, key: query_of(url)[key],
    ),
    in_text(
        "redirect-fragment",
        Via.REDIRECT,
        "text/plain",
        lambda _, pairs: "#" + with_query("", pairs)[1:],
        fragment_value,
    ),
]
