"""The places in a request where a page's script puts a value.

Each takes named values. The first is the one that matters, and the others are constants that go along.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from markup import typed
from values import Mint, Reach
from wire import Pairs, Request, compact, component, post, post_form, post_json, post_multipart, with_query

Fields = dict[str, str]

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ElementTree.ParseError)
SOAP = "http://schemas.xmlsoap.org/soap/envelope/"


@dataclass(frozen=True)
class Sink:
    name: str
    method: str
    reach: Reach
    write: Callable[[str, Pairs], Request]
    read: Callable[[Request, str], Fields]
    """Takes the name of the first value, and may raise any of MALFORMED."""
    navigates: bool = False


def get(path: str, pairs: Pairs, headers: Pairs | None = None) -> Request:
    return Request("GET", with_query(path, pairs), headers=headers or [])


def beside_query(
    name: str, reach: Reach, write: Callable[[str, str], tuple[str, Pairs]], read: Callable[[Request, str], str]
) -> Sink:
    """A place for one value. `write` gives the end of the path, and headers."""

    def request(path: str, pairs: Pairs) -> Request:
        ending, headers = write(*pairs[0])
        return get(path + ending, pairs[1:], headers)

    return Sink(name, "GET", reach, request, lambda sent, key: sent.query() | {key: read(sent, key)})


def as_object(pairs: Pairs) -> dict[str, str | int]:
    return {key: typed(value) for key, value in pairs}


def in_json(name: str, method: str, wrap: Callable[[object], object], *path: str | int) -> Sink:
    return Sink(
        name,
        method,
        Reach.TEXT,
        lambda url, pairs: post_json(url, wrap(as_object(pairs)), method),
        lambda sent, _: texts(sent.json(*path)),
    )


def texts(members: dict[str, object]) -> Fields:
    return {key: str(value) for key, value in members.items()}


def as_name(pairs: Pairs) -> Pairs:
    return [(f"{pairs[0][0]}[{pairs[0][1]}]", "on"), *pairs[1:]]


def from_name(fields: Fields, key: str) -> Fields:
    return fields | {key: name[len(key) + 1 : -1] for name in fields if name.startswith(f"{key}[")}


def write_json_key(path: str, pairs: Pairs) -> Request:
    return post_json(path, {"changes": {pairs[0][1]: {"seen": True}}} | as_object(pairs[1:]), "PATCH")


def write_graphql(path: str, pairs: Pairs) -> Request:
    arguments = ", ".join(f"{key}: {compact(typed(value))}" for key, value in pairs)
    return post_json(path, {"query": f"mutation {{ save({arguments}) {{ ok }} }}"})


def read_graphql(sent: Request, _: str) -> Fields:
    arguments = re.findall(r'(\w+): ("(?:[^"\\]|\\.)*"|\d+)(?=, |\) )', sent.json("query"))
    return {key: str(json.loads(value)) for key, value in arguments}


def elements(pairs: Pairs) -> str:
    return "".join(f"<{key}>{escape(value)}</{key}>" for key, value in pairs)


def read_elements(sent: Request, _: str) -> Fields:
    return {node.tag.rpartition("}")[2]: node.text or "" for node in ElementTree.fromstring(sent.body).iter()}


def write_soap(path: str, pairs: Pairs) -> Request:
    body = f'<s:Envelope xmlns:s="{SOAP}"><s:Body><Save xmlns="urn:app">{elements(pairs)}</Save></s:Body></s:Envelope>'
    request = post(path, "text/xml; charset=UTF-8", body)
    request.headers.append(("SOAPAction", '"urn:app/Save"'))
    return request


def write_attributes(path: str, pairs: Pairs) -> Request:
    quotes = {'"': "&quot;"}
    attributes = "".join(f' {key}="{escape(value, quotes)}"' for key, value in pairs)
    return post(path, "application/xml", f"<request><item{attributes}/></request>")


def write_lines(path: str, pairs: Pairs) -> Request:
    return post(path, "text/plain;charset=UTF-8", "".join(f"{key.upper()} {value}\n" for key, value in pairs))


def read_lines(sent: Request, key: str) -> Fields:
    lines = {name.lower(): value for name, _, value in (line.partition(" ") for line in sent.text.split("\n"))}
    return lines | {key: lines[key.lower()]}


def header_name(key: str) -> str:
    return "X-" + key.replace("_", "-").title()


def graphql_variables(values: object) -> object:
    query = "mutation Save($input: SaveInput!) { save(input: $input) { ok } }"
    return {"operationName": "Save", "variables": {"input": values}, "query": query}


SINKS = [
    Sink("query", "GET", Reach.TEXT, get, lambda sent, _: sent.query()),
    Sink("navigation", "GET", Reach.TEXT, get, lambda sent, _: sent.query(), navigates=True),
    Sink("form", "POST", Reach.TEXT, post_form, lambda sent, _: sent.form()),
    Sink(
        "query-name",
        "GET",
        Reach.TOKEN,
        lambda path, pairs: get(path, as_name(pairs)),
        lambda sent, key: from_name(sent.query(), key),
    ),
    Sink(
        "form-name",
        "POST",
        Reach.TOKEN,
        lambda path, pairs: post_form(path, as_name(pairs)),
        lambda sent, key: from_name(sent.form(), key),
    ),
    Sink(
        "url-in-query",
        "GET",
        Reach.TEXT,
        lambda path, pairs: get(path, [("next", with_query("/view", pairs))]),
        lambda sent, _: Request("GET", sent.query()["next"]).query(),
    ),
    Sink(
        "json-in-form",
        "POST",
        Reach.TEXT,
        lambda path, pairs: post_form(path, [("payload", compact(as_object(pairs)))]),
        lambda sent, _: texts(json.loads(sent.form()["payload"])),
    ),
    Sink(
        "multipart",
        "POST",
        Reach.TEXT,
        lambda path, pairs: post_multipart(path, pairs, Mint(Random(pairs[0][1]), True).letters(16)),
        lambda sent, _: sent.form(),
    ),
    beside_query("path", Reach.TEXT, lambda _, text: (f"/{component(text)}/view", []), lambda sent, _: sent.segment(2)),
    beside_query(
        "path-parameter",
        Reach.TOKEN,
        lambda key, text: (f";{key}={component(text)}", []),
        lambda sent, key: unquote(sent.path.split(f";{key}=")[1]),
    ),
    beside_query(
        "header",
        Reach.TOKEN,
        lambda key, text: ("", [(header_name(key), text)]),
        lambda sent, key: sent.header(header_name(key)),
    ),
    beside_query(
        "script-cookie",
        Reach.TOKEN,
        lambda key, text: ("", [("Cookie", f"{key}={component(text)}")]),
        lambda sent, key: unquote(sent.cookies[key]),
    ),
    in_json("json", "POST", lambda values: values),
    in_json("json-nested", "PUT", lambda values: {"data": {"items": [values]}, "draft": False}, "data", "items", 0),
    in_json("graphql-variables", "POST", graphql_variables, "variables", "input"),
    Sink(
        "json-in-json",
        "POST",
        Reach.TEXT,
        lambda path, pairs: post_json(path, {"type": "save", "payload": compact(as_object(pairs))}),
        lambda sent, _: texts(json.loads(sent.json("payload"))),
    ),
    Sink(
        "json-key",
        "PATCH",
        Reach.TEXT,
        write_json_key,
        lambda sent, key: texts(sent.json()) | {key: "".join(sent.json("changes"))},
    ),
    Sink("graphql-inline", "POST", Reach.TEXT, write_graphql, read_graphql),
    Sink(
        "xml",
        "POST",
        Reach.TEXT,
        lambda path, pairs: post(path, "application/xml", f"<request>{elements(pairs)}</request>"),
        read_elements,
    ),
    Sink("xml-attribute", "POST", Reach.TEXT, write_attributes, lambda sent, _: ElementTree.XML(sent.body)[0].attrib),
    Sink("soap", "POST", Reach.TEXT, write_soap, read_elements),
    Sink("plain-text", "POST", Reach.TEXT, write_lines, read_lines),
]
