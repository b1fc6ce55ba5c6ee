"""WebSockets and event streams. Nothing is read from them but while a step waits for a message."""

import io
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from requests import Request, Response, Session
from urllib3 import HTTPResponse

from .values import json_decode

TIMEOUT = 60
MOST_UNREAD = 256


def response_of(status: int, text: str = "", headers: dict[str, str] | None = None) -> Response:
    """Lets a message be read as a page is."""
    response = Response()
    response.status_code, response.raw = status, HTTPResponse(io.BytesIO(text.encode()), headers, preload_content=False)
    return response


class Stream:
    def __init__(self, messages: Iterator[str], opened: Response, connection: Any) -> None:
        self.messages, self.opened, self.connection = messages, opened, connection
        self.unread: list[str] = []

    def send(self, body: str | bytes, binary: bool) -> Response:
        self.connection.send(body, 2 if binary else 1)
        return response_of(200)

    def receive(self, marks: Sequence[str]) -> Response:
        """The first unread message that holds all marks. Others are kept for later."""

        def fits(message: str) -> bool:
            return all(mark in message or mark in json_decode(message) for mark in marks)

        deadline = time.monotonic() + TIMEOUT
        for message in filter(fits, self.unread):
            self.unread.remove(message)
            return response_of(200, message)
        for message in self.messages:
            if fits(message):
                return response_of(200, message)
            self.unread = [*self.unread[1 - MOST_UNREAD :], message]
            if time.monotonic() > deadline:
                raise TimeoutError(f"no such message within {TIMEOUT} s")
        raise ConnectionError("the stream has ended")

    def close(self) -> None:
        with suppress(Exception):
            self.connection.shutdown() if hasattr(self.connection, "shutdown") else self.connection.close()


def open_socket(client: Session, url: str, headers: dict[str, str]) -> Stream:
    import websocket

    def messages() -> Iterator[str]:
        while (frame := socket.recv_data())[0] != websocket.ABNF.OPCODE_CLOSE:
            yield frame[1].decode(errors="replace")

    own = dict(headers)
    protocols = own.pop("Sec-Websocket-Protocol", None)
    trust: dict[str, Any] = {"ca_certs": client.verify} if isinstance(client.verify, str) else {}
    if not client.verify:
        trust = {"cert_reqs": ssl.CERT_NONE, "check_hostname": False}
    socket = websocket.create_connection(
        "ws" + url.removeprefix("http"),
        TIMEOUT,
        header=own,
        cookie=client.prepare_request(Request("GET", url)).headers.get("Cookie"),
        subprotocols=protocols and [name.strip() for name in protocols.split(",")],
        suppress_origin=True,
        redirect_limit=0,
        skip_utf8_validation=True,
        sslopt=trust,
    )
    # The library keeps the cookies of handshakes in one jar for all users.
    websocket._handshake.CookieJar.jar.clear()
    return Stream(messages(), response_of(socket.getstatus() or 0, headers=socket.getheaders()), socket)


def open_events(client: Session, url: str, headers: dict[str, str]) -> Stream:
    def messages() -> Iterator[str]:
        data: list[str] = []
        rest = b""
        while chunk := response.raw.read1():
            *lines, rest = (rest + chunk).split(b"\n")
            for line in (line.removesuffix(b"\r").decode(errors="replace") for line in lines):
                if line.startswith("data:"):
                    data.append(line[5:].removeprefix(" "))
                elif data and not line:
                    yield "\n".join(data)
                    data.clear()

    # Locust's own `request` would report it a second time.
    request = client.prepare_request(Request("GET", url, headers | {"Accept-Encoding": "identity"}))
    response = client.send(request, stream=True, allow_redirects=False, timeout=TIMEOUT)
    return Stream(messages(), response_of(response.status_code, headers=dict(response.headers)), response)
