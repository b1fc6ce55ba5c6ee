"""A scripted client that plays the browser, and keeps what loadsmith's recorder would keep."""

from collections import defaultdict
from dataclasses import dataclass, field
from http.client import HTTPConnection
from random import Random
from typing import Any
from urllib.parse import urldefrag, urlencode, urljoin, urlsplit

from app import PAGE_TOKEN_HEADER, App
from markup import Element, parse
from values import Mint, Row
from wire import Pairs, Request, Response, post_form, post_multipart

USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
DOCUMENT = "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8"
MODES = {"document": "navigate", "script": "no-cors", "empty": "cors"}


@dataclass
class Command:
    """A line of the Selenium script, and what the recorder noted about it."""

    name: str
    target: str
    value: str
    started: float
    noted: dict[str, Any]


@dataclass
class Exchange:
    request: Request
    response: Response
    connection: int
    started: float
    ended: float


@dataclass
class Journey:
    row: Row
    opened: str = ""
    commands: list[Command] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)


def origin_of(url: str) -> str:
    return "{}://{}".format(*urlsplit(url))


class Client:
    """Connections and a cookie jar."""

    def __init__(self) -> None:
        self.connections: dict[str, HTTPConnection] = {}
        self.jar: dict[str | None, dict[str, str]] = defaultdict(dict)

    def send(self, request: Request) -> Response:
        """Adds the jar's cookies to the request."""
        address = urlsplit(request.url)
        cookies = self.jar[address.hostname]
        if cookies:
            request.headers.append(("Cookie", "; ".join(f"{name}={value}" for name, value in cookies.items())))
        connection = self.connections.setdefault(address.netloc, HTTPConnection("127.0.0.1", address.port, timeout=20))
        target = request.url.removeprefix(origin_of(request.url))
        connection.request(request.method, target, request.body or None, dict(request.headers))
        got = connection.getresponse()
        response = Response(got.status, headers=got.getheaders(), body=got.read())
        cookies.update(response.cookies)
        return response

    def close(self) -> None:
        for connection in self.connections.values():
            connection.close()


class Browser(Client):
    def __init__(self, app: App, row: Row) -> None:
        super().__init__()
        self.app, self.row, self.clock = app, row, app.clock
        self.number = app.rows.index(row)
        self.mint = Mint(Random(f"{app.seed} browser {self.number}"), plain=True)
        self.journey = Journey(row)
        self.url = ""
        self.response = Response()
        self.page = Element("document", {})
        self.scripts: dict[str, Response] = {}
        self.storage: dict[str, str] = {}
        self.authorization: dict[str, str] = {}
        """By the kind of request that carries it."""

    def play(self) -> Journey:
        try:
            for step in self.app.steps:
                step.play(self)
        finally:
            self.close()
        return self.journey

    def command(self, name: str, target: str, value: str = "", **noted: Any) -> None:
        self.clock.wait(self.mint.rng.uniform(0.04, 0.3))
        strategy, _, text = target.partition("=")
        if name != "open":
            noted["element"] = {"strategy": strategy.replace("linkText", "link_text"), "text": self.filled(text)}
        noted = {"label": f"{name} {text or urlsplit(target).path}", "interacts": name != "assertText"} | noted
        if columns := [column for column in self.row if f"${{{column}}}" in target]:
            noted["columns"] = columns
        self.journey.commands.append(Command(name, target, value, self.clock.now(), noted))

    def filled(self, template: str) -> str:
        column = template.partition("${")[2].partition("}")[0]
        return template.replace(f"${{{column}}}", self.row[column]) if column else template

    def open(self, target: str = "/") -> None:
        self.command("open", target)
        self.journey.opened = self.app.origin + "/"
        self.navigate(Request("GET", self.journey.opened))

    def type(self, identifier: str, column: str) -> str:
        box, text = self.page.find("id", identifier), self.row[column]
        box.attributes["value"] = text
        entry = {"field": box["name"], "kind": box["type"], "pieces": [{"text": text, "from": {"column": column}}]}
        self.command("type", f"id={identifier}", f"${{{column}}}", entry=entry)
        return text

    def click(self, identifier: str) -> Element:
        self.command("click", f"id={identifier}")
        return self.page.find("id", identifier)

    def assert_text(self, identifier: str, column: str = "") -> None:
        text = self.page.find("id", identifier).text
        noted = {"finding": {"asserted": True, "seen": {"text": text}}, "columns": [column] if column else []}
        self.command("assertText", f"id={identifier}", f"${{{column}}}" if column else text, **noted)

    def follow(self, identifier: str) -> None:
        self.navigate(Request("GET", self.click(identifier)["href"]))

    def submit(self, identifier: str) -> None:
        button = self.click(identifier)
        self.send_form([form for form in self.page.all("form") if button in form.descendants][0], button)

    def send_form(self, form: Element, button: Element | None = None) -> None:
        action, fields, codec = form["action"], form.fields(button), self.app.codec
        if form["method"] == "get":
            self.navigate(Request("GET", f"{action}?{urlencode(fields, encoding=codec)}"))
        elif form["enctype"]:
            self.navigate(post_multipart(action, fields, self.mint.letters(16), codec))
        else:
            self.navigate(post_form(action, fields, codec))

    def navigate(self, request: Request) -> None:
        request.url = urljoin(self.url, request.url)
        response = self.exchange(request, "document")
        while response.status in (302, 303, 307):
            target = urljoin(request.url, response.header("Location"))
            repeated = Request(request.method, target, headers=request.headers, body=request.body)
            request = repeated if response.status == 307 else Request("GET", target)
            response = self.exchange(request, "document")
        self.url, self.response, self.page = request.url, response, parse(response.text)
        for script in self.page.all("script"):
            url = urljoin(self.url, script["src"])
            if script["src"] and (url not in self.scripts or self.scripts[url].header("Cache-Control") == "no-store"):
                self.scripts[url] = self.exchange(Request("GET", url), "script")

    def call(self, request: Request) -> Response:
        """A request by the page's script. Its Cookie header stands for an assignment to `document.cookie`."""
        request.url = urljoin(self.url, request.url)
        if cookie := request.header("Cookie"):
            self.jar[urlsplit(self.url).hostname].update(request.cookies)
            request.headers.remove(("Cookie", cookie))
        if self.app.page_token_name and request.method != "GET" and origin_of(request.url) == origin_of(self.url):
            request.headers.append((PAGE_TOKEN_HEADER, self.page.find("name", self.app.page_token_name)["content"]))
        return self.exchange(request, "empty")

    def exchange(self, request: Request, destination: str) -> Response:
        url = urldefrag(request.url).url
        sent = Request(request.method, url, headers=self.headers(request, destination), body=request.body)
        self.clock.wait(self.mint.rng.uniform(0.001, 0.004))
        started = self.clock.now()
        response = self.send(sent)
        self.clock.wait(self.mint.rng.uniform(0.002, 0.009))
        connection = list(self.connections).index(urlsplit(url).netloc) + 1
        self.journey.exchanges.append(Exchange(sent, response, connection, started, self.clock.now()))
        return response

    def headers(self, request: Request, destination: str) -> Pairs:
        here, there = urlsplit(self.url), urlsplit(request.url)
        same_origin = here.netloc == there.netloc
        site = "same-origin" if same_origin else "same-site" if here.hostname == there.hostname else "cross-site"
        headers = {"Host": there.netloc, "User-Agent": USER_AGENT, "Accept": "*/*"}
        if destination == "document":
            headers |= {"Accept": DOCUMENT, "Upgrade-Insecure-Requests": "1", "Sec-Fetch-User": "?1"}
        if request.method != "GET":
            headers |= {"Content-Length": str(len(request.body)), "Origin": origin_of(self.url)}
        if destination in self.authorization:
            headers["Authorization"] = self.authorization[destination]
        headers["Sec-Fetch-Site"] = site if self.url else "none"
        headers |= {"Sec-Fetch-Mode": MODES[destination], "Sec-Fetch-Dest": destination}
        if self.url:
            headers["Referer"] = urldefrag(self.url).url if same_origin else origin_of(self.url) + "/"
        headers |= {"Accept-Encoding": "gzip, deflate, br, zstd", "Accept-Language": "en-US,en;q=0.9"}
        return [*headers.items(), *request.headers]


def replay_bytes(journey: Journey) -> None:
    """Plays a recording as a tool without correlation would: the same requests, with a cookie jar of its own."""
    client = Client()
    for exchange in journey.exchanges:
        sent = exchange.request
        headers = [header for header in sent.headers if header[0] != "Cookie"]
        client.send(Request(sent.method, sent.url, headers=headers, body=sent.body))
    client.close()
