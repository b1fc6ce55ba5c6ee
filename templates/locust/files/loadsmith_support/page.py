"""A response, and what a script asks of it."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn

from requests import Response

from . import markup
from .markup import Element, Tag
from .values import NOT_FOUND, collapse_spaces


class Failure(Exception):
    """Fails the request, its action and the iteration."""


class Pending(Exception):
    """The job that is polled for is not done yet."""


class Page:
    charset = ""

    def __init__(self, response: Response, url: str, step: str, fetch: Callable[..., None]) -> None:
        self.response, self.url, self.step = response, url, step
        self.fetch_files = fetch

    @cached_property
    def text(self) -> str:
        declared = re.search(r"charset=\"?([\w-]+)", self.response.headers.get("Content-Type", ""))
        with suppress(LookupError):
            charset = self.charset or (declared[1] if declared else "utf-8")
            return self.response.content.decode(charset, "replace").removeprefix("\ufeff")
        return self.response.content.decode(errors="replace")

    @cached_property
    def root(self) -> Element:
        return markup.parse(self.text)

    def fail(self, problem: str) -> NoReturn:
        raise Failure(f"{self.step}: {problem}")

    def expect(self, *statuses: int) -> None:
        if self.response.status_code not in statuses:
            got = self.response.status_code or repr(getattr(self.response, "error", None))
            self.fail(f"expected status {' or '.join(map(str, statuses))}, got {got}")

    def wait_on(self, *statuses: int) -> None:
        if self.response.status_code in statuses:
            raise Pending

    def wait_for(self, state: str, done: str | None = None) -> None:
        if state == NOT_FOUND or done not in (None, state):
            raise Pending

    def require(self, /, **values: str) -> None:
        for name, value in values.items():
            if value == NOT_FOUND:
                self.fail(f"the response has no value for {name}")

    def check(
        self, name: str, text: str, shown: str = "", decode: Callable[[str], str] | None = None, absent: bool = False
    ) -> None:
        if absent == (text in self.text or (decode is not None and text in decode(self.text))):
            self.fail(f"check of {name} failed: the response {'holds' if absent else 'lacks'} {shown or text}")

    def header(self, name: str) -> str:
        return next(iter(self.response.raw.headers.getlist(name)), NOT_FOUND)

    def headers(self, name: str) -> str:
        return "".join(f"{value}\n" for value in self.response.raw.headers.getlist(name))

    def json(self, *path: str | int | tuple[str, str]) -> str:
        """A step is a key, an index, or the key and value by which to pick an item."""

        def scalar(node: Any) -> str:
            return node if isinstance(node, str) else json.dumps(node) if isinstance(node, bool) else NOT_FOUND

        with suppress(ValueError, LookupError, TypeError):
            node = json.loads(self.text, parse_int=str, parse_float=str)
            for step in path:
                if isinstance(node, str):
                    return NOT_FOUND
                if isinstance(step, tuple):
                    node = [item for item in node if isinstance(item, dict) and scalar(item.get(step[0])) == step[1]]
                node = node[0 if isinstance(step, tuple) else step]
            return scalar(node)
        return NOT_FOUND

    def element(
        self, path: Sequence[Tag], row: Sequence[Tag] = (), row_text: str = "", last: bool = False, attribute: str = ""
    ) -> str:
        element = self.root.find(path, row, row_text, last)
        if element is None:
            return NOT_FOUND
        return element.attributes.get(attribute, NOT_FOUND) if attribute else collapse_spaces(element.text())

    def form(self, path: Sequence[Tag], row: Sequence[Tag] = (), row_text: str = "", last: bool = False) -> Element:
        return self.root.find(path, row, row_text, last) or self.fail("the response lacks its form")

    def fetch(self, *files: tuple[int, str]) -> None:
        """Gets static files in parallel. Each is its expected status and its URL."""
        self.fetch_files(self, [(status, url) for status, url in files if NOT_FOUND not in url])
