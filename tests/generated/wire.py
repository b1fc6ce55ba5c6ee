"""HTTP messages, as both the app and the scripted browser see them."""

import gzip
import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

Pairs = list[tuple[str, str]]

FORM = "application/x-www-form-urlencoded"
JSON = "application/json"
CODECS = {"utf-8": "utf-8", "windows-1252": "cp1252", "Shift_JIS": "cp932"}


@dataclass
class Message:
    headers: Pairs = field(default_factory=list, kw_only=True)
    body: bytes = field(default=b"", kw_only=True)

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name.lower()), "")

    @property
    def text(self) -> str:
        body = gzip.decompress(self.body) if self.header("Content-Encoding") == "gzip" else self.body
        kind = self.header("Content-Type")
        declared = kind + " " + body[:200].decode("latin-1") if "html" in kind else kind
        named = re.search(r"charset=\"?([\w-]+)", declared)
        return body.decode(CODECS.get(named[1], "utf-8") if named else "utf-8", "replace")

    def json(self, *path: str | int) -> Any:
        """The value at a path in the body, or None."""
        try:
            value = json.loads(self.text)
            for key in path:
                value = value[key]
        except (ValueError, LookupError, TypeError):
            return None
        return value


@dataclass
class Request(Message):
    method: str
    url: str

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @property
    def cookies(self) -> dict[str, str]:
        items = (item.strip().partition("=") for item in self.header("Cookie").split(";"))
        return {name: value for name, _, value in items}

    def segment(self, index: int) -> str:
        return unquote("".join(self.path.split("/")[1:][index : index + 1]))

    def query(self, codec: str = "utf-8") -> dict[str, str]:
        return query_of(self.url, codec)

    def form(self, codec: str = "utf-8") -> dict[str, str]:
        """The fields of a submitted form, however it was sent."""
        if self.method == "GET":
            return self.query(codec)
        boundary = re.search(r'boundary="?([^";]+)', self.header("Content-Type"))
        if not boundary:
            return dict(parse_qsl(self.body.decode("latin-1"), keep_blank_values=True, encoding=codec))
        fields = {}
        for part in self.body.split(b"--" + boundary[1].encode())[1:-1]:
            head, _, content = part.partition(b"\r\n\r\n")
            if name := re.search(rb'; name="([^"]*)"', head):
                fields[name[1].decode(codec, "replace")] = content.removesuffix(b"\r\n").decode(codec, "replace")
        return fields


@dataclass
class Response(Message):
    status: int = 200

    @property
    def cookies(self) -> dict[str, str]:
        items = (value.split(";")[0].partition("=") for name, value in self.headers if name == "Set-Cookie")
        return {name: value for name, _, value in items}


def component(text: str) -> str:
    """JavaScript's encodeURIComponent."""
    return quote(text, safe="!*'()")


def query_of(url: str, codec: str = "utf-8") -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url).query, keep_blank_values=True, encoding=codec))


def with_query(path: str, pairs: Pairs) -> str:
    return f"{path}?{urlencode(pairs, quote_via=quote)}" if pairs else path


def post(url: str, content_type: str, text: str, method: str = "POST") -> Request:
    return Request(method, url, headers=[("Content-Type", content_type)], body=text.encode())


def compact(value: object) -> str:
    """JavaScript's JSON.stringify."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def post_json(url: str, value: object, method: str = "POST") -> Request:
    return post(url, JSON, compact(value), method)


def post_form(url: str, pairs: Pairs, codec: str = "utf-8") -> Request:
    return post(url, FORM, urlencode(pairs, encoding=codec, safe="*"))


def post_multipart(url: str, pairs: Pairs, salt: str, codec: str = "utf-8") -> Request:
    boundary = f"----WebKitFormBoundary{salt}"
    parts = [f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{text}\r\n' for name, text in pairs]
    headers = [("Content-Type", f"multipart/form-data; boundary={boundary}")]
    return Request("POST", url, headers=headers, body=f"{''.join(parts)}--{boundary}--\r\n".encode(codec))


def reply(content_type: str, text: str, status: int = 200, headers: Pairs | None = None) -> Response:
    return Response(status, headers=[("Content-Type", content_type), *(headers or [])], body=text.encode())


def redirect(location: str, status: int = 302) -> Response:
    return Response(status, headers=[("Location", location)])
