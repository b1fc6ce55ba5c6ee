"""Puts an app on a loopback port."""

import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from typing import Any

from wire import Request, Response


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64
    answer: Callable[[Request], Response]
    closing = False

    def accept_until_closed(self) -> None:
        while not self.closing:
            self.handle_request()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: Server

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = f"http://{self.headers['Host']}{self.path}"
        response = self.server.answer(Request(self.command, url, headers=self.headers.items(), body=body))
        self.send_response_only(response.status)
        for name, value in [*response.headers, ("Content-Length", str(len(response.body)))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serving(answer: Callable[[Request], Response]) -> Iterator[int]:
    """Yields the port."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.answer = answer
        port = server.server_address[1]
        thread = threading.Thread(target=server.accept_until_closed, daemon=True)
        thread.start()
        try:
            yield port
        finally:
            # A connection ends the wait at once, where `shutdown` would wait for the next poll.
            server.closing = True
            socket.create_connection(("127.0.0.1", port)).close()
            thread.join()
