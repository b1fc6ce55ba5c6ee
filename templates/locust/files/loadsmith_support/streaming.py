"""The steps of a user on its WebSockets and event streams."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from locust import HttpUser
from requests import Response

from . import streams
from .page import Failure, Page

Step = AbstractContextManager[Page]
Headers = dict[str, str] | None


class Streaming(HttpUser):
    abstract = True

    def on_start(self) -> None:
        self.step = ""
        self.streams: dict[int, streams.Stream] = {}

    def open_socket(self, name: str, number: int, url: str, headers: Headers = None) -> Step:
        return self.opening(name, number, lambda: streams.open_socket(self.client, url, headers or {}))

    def open_events(self, name: str, number: int, url: str, headers: Headers = None) -> Step:
        return self.opening(name, number, lambda: streams.open_events(self.client, url, headers or {}))

    def send(self, name: str, number: int, body: str | bytes = "", binary: bool = False) -> Step:
        return self.timed(name, lambda: self.streams[number].send(body, binary))

    def receive(self, name: str, number: int, *marks: str) -> Step:
        return self.timed(name, lambda: self.streams[number].receive(marks))

    def close_streams(self) -> None:
        while self.streams:
            self.streams.popitem()[1].close()

    def opening(self, name: str, number: int, connect: Callable[[], streams.Stream]) -> Step:
        def replace() -> Response:
            if number in self.streams:
                self.streams.pop(number).close()
            self.streams[number] = connect()
            return self.streams[number].opened

        return self.timed(name, replace)

    @contextmanager
    def timed(self, name: str, act: Callable[[], Response]) -> Iterator[Page]:
        started, failure = time.perf_counter(), None
        try:
            response = act()
        except Exception as error:
            response = streams.response_of(0)
            response.error = error  # type: ignore[attr-defined]
        milliseconds = (time.perf_counter() - started) * 1000
        try:
            yield Page(response, "", self.step, lambda *_: None)
        except Failure as raised:
            failure = raised
        method, _, path = name.partition(" ")
        self.environment.events.request.fire(
            request_type=method,
            name=path,
            response_time=milliseconds,
            response_length=len(response.content),
            exception=failure,
            context={},
        )
        if failure:
            raise failure
