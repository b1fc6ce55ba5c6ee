"""An app: a row of pages with one step each, and the judge of every visit to them."""

import gzip
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from email.utils import formatdate
from enum import Enum, auto
from random import Random
from typing import TYPE_CHECKING

from markup import Style
from values import Mint, Row, data_rows
from wire import CODECS, Pairs, Request, Response, redirect, reply

if TYPE_CHECKING:
    from browser import Browser

RECORDINGS = 2
NOUNS = "orders tickets invoices drafts reports claims parcels bookings quotes notices permits surveys".split()
KEYS = """nonce ticket stamp handle cursor grant marker voucher lease receipt formKey flowId pageRef txn_code view_key
slot ctx seal badge permit sync_id traceRef batch origin_ref guard proof anchor revision shard locator bucket tag_id
session_ref checkKey relay_id pin draftRef lock_id""".split()
PAGE_TOKEN_HEADER = "X-Page-Token"


class Role(Enum):
    """Which of the app-wide credentials a request must carry."""

    OPEN = auto()
    PAGE = auto()
    CALL = auto()


class Clock:
    """Real time, except while the recordings are made: those lie on a day that the seed decides."""

    def __init__(self) -> None:
        self.staged: float | None = None

    def now(self) -> float:
        return time.time() if self.staged is None else self.staged

    def wait(self, seconds: float) -> None:
        if self.staged is not None:
            self.staged += seconds


@dataclass
class Visit:
    """One journey, as the app sees it."""

    number: int
    mint: Mint
    row: Row = field(default_factory=lambda: defaultdict(str))
    kept: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(str)))
    passed: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)
    authorization: dict[Role, str] = field(default_factory=dict)
    page_token: str = ""
    place: str = ""

    @property
    def is_recorded(self) -> bool:
        return self.number < RECORDINGS

    def require(self, holds: object, problem: str) -> None:
        if not holds:
            self.faults.append(f"{self.place}: {problem}")

    def expect(self, what: str, got: object, wanted: str) -> None:
        self.require(wanted and got is not None and str(got) == wanted, f"{what} is {got!r:.90}, not {wanted!r:.90}")


Handler = Callable[[Visit, Request], Response]


@dataclass
class Offer:
    """What a step puts on its page."""

    body: str = ""
    head: str = ""
    headers: Pairs = field(default_factory=list)


class App:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.rng = rng = Random(seed)
        self.style = Style(rng)
        self.lenient = rng.random() < 0.5
        self.charset = rng.choices(list(CODECS), [86, 7, 7])[0]
        self.codec = CODECS[self.charset]
        self.charset_in_header = rng.random() < 0.7
        self.compresses = rng.random() < 0.2
        self.awkward_first = rng.random() < 0.15
        self.rows = data_rows(rng, self.charset, self.awkward_first)
        self.nouns, self.keys = rng.sample(NOUNS, len(NOUNS)), rng.sample(KEYS, len(KEYS))
        self.cookie = rng.choice(["sid", "SESSION", "app_session"])
        self.page_token_name = self.keys.pop() if rng.random() < 0.2 else ""
        self.origin = self.second_origin = ""
        self.second_host = ""
        self.steps: list[Step] = []
        self.constants: list[str] = []
        self.clock = Clock()
        self.visits: list[Visit] = []
        self.strays: list[str] = []
        self.spent: set[str] = set()
        self.sessions: dict[str, Visit] = {}
        self.routes: dict[tuple[str, str], tuple[Role, Handler]] = {}
        self.lock = threading.Lock()

    @property
    def kinds(self) -> list[str]:
        traits = {
            "lenient": self.lenient,
            self.charset: self.charset != "utf-8",
            "awkward-first": self.awkward_first,
            "token-on-every-page": self.page_token_name,
        }
        return [f"app:{name}" for name, present in traits.items() if present]

    def route(self, method: str, path: str, role: Role, handler: Handler) -> None:
        """A route also takes the paths below it."""
        self.routes[method, path] = role, handler

    def answer(self, request: Request) -> Response:
        with self.lock:
            response = self.static(request) or self.dispatch(request)
        if self.compresses and response.body and "gzip" in request.header("Accept-Encoding"):
            response.body = gzip.compress(response.body, 1, mtime=0)
            response.headers.append(("Content-Encoding", "gzip"))
        if not response.header("Cache-Control"):
            response.headers.append(("Cache-Control", "no-store"))
        response.headers.append(("Date", formatdate(self.clock.now(), usegmt=True)))
        return response

    def static(self, request: Request) -> Response | None:
        if request.path != "/static/app.js":
            return None
        script = "".join(f'client.register("{constant}");\n' for constant in self.constants)
        return reply("text/javascript", f'"use strict";\n{script}', headers=[("Cache-Control", "max-age=86400")])

    def dispatch(self, request: Request) -> Response:
        place = f"{request.method} {request.path:.60}"
        path = request.path.split(";")[0]
        while (request.method, path) not in self.routes and path:
            path = path.rpartition("/")[0]
        session = request.cookies.get(self.cookie, "")
        # A second host gets none of the first one's cookies, and learns of the visit from the address.
        visit = self.sessions.get(session) or self.sessions.get(request.query().get("login_hint", ""))
        if path == "/" and not visit:
            visit = self.begin_visit()
        if not path or not visit:
            self.strays.append(f"{place}: no such {'session' if path else 'address'}")
            return reply("text/plain", "Not here", 403 if path else 404)
        visit.place, earlier = place, len(visit.faults)
        role, handler = self.routes[request.method, path]
        self.check_credentials(visit, request, role)
        response = handler(visit, request)
        if len(visit.faults) > earlier and not self.lenient:
            return reply("text/plain", "The request was refused", 400)
        if session not in self.sessions:
            response.headers.append(("Set-Cookie", f"{self.cookie}={self.new_session(visit)}; Path=/; HttpOnly"))
        return response

    def begin_visit(self) -> Visit:
        number = len(self.visits)
        plain = number < RECORDINGS and not self.awkward_first
        self.visits.append(Visit(number, Mint(Random(f"{self.seed} visit {number}"), plain, self.charset)))
        return self.visits[-1]

    def new_session(self, visit: Visit) -> str:
        session = visit.mint.hex(26)
        self.sessions[session] = visit
        return session

    def check_credentials(self, visit: Visit, request: Request, role: Role) -> None:
        if role in visit.authorization:
            visit.expect("Authorization", request.header("Authorization"), visit.authorization[role])
        if self.page_token_name and role != Role.OPEN and request.method != "GET":
            in_form = request.form(self.codec).get(self.page_token_name) if role == Role.PAGE else None
            visit.expect("the page's token", in_form or request.header(PAGE_TOKEN_HEADER), visit.page_token)

    def page(self, visit: Visit, heading: str, offer: Callable[[Visit], Offer]) -> Response:
        style, token = self.style, ""
        if self.page_token_name:
            visit.page_token = visit.mint.token()
            token = style.tag("meta", {"name": self.page_token_name, "content": visit.page_token})
        offered = offer(visit)
        html = (
            f'<!DOCTYPE html>\n<html><head><meta charset="{self.charset}"><title>{heading}</title>{token}{offered.head}\n'
            f'<script src="/static/app.js"></script></head>\n'
            f'<body><header><span id="who">{style.escape(visit.row["username"])}</span></header>\n'
            f"<h1>{heading}</h1>\n{offered.body}\n"
            f"<footer>Request {visit.mint.hex(16)}, version 2.1</footer></body></html>"
        )
        kind = f"text/html; charset={self.charset}" if self.charset_in_header else "text/html"
        return Response(headers=[("Content-Type", kind), *offered.headers], body=html.encode(self.codec, "replace"))

    def verdict(self, visits: list[Visit], rows: list[Row]) -> str | None:
        """The first thing that was wrong with these visits, which should be whole journeys by two or more of `rows`."""
        if faults := [fault for visit in visits for fault in visit.faults]:
            return faults[0]
        begun = [visit for visit in visits if visit.passed]
        for visit in begun:
            if missed := [step.noun for step in self.steps if step.noun not in visit.passed]:
                return f"the step /{missed[0]} was never completed"
            if visit.row not in rows:
                return f"{visit.row['username']} is not in the pool"
        users = {visit.row["username"] for visit in begun}
        return None if len(users) >= 2 else f"{len(users)} users completed the journey"


class Step(ABC):
    """One page of an app: what the server offers and checks there, and what the browser does."""

    varies = True
    """Whether the recorded bytes are wrong for the same user's next visit."""

    def __init__(self, app: App) -> None:
        self.app, self.rng, self.style = app, app.rng, app.style
        self.noun = app.nouns.pop()
        self.path = f"/{self.noun}" if app.steps else "/"
        self.api = f"/api/{self.noun}"
        self.kinds: list[str] = []
        self.position = len(app.steps)
        app.route("GET", self.path, Role.PAGE if app.steps else Role.OPEN, self.show)
        app.steps.append(self)

    @abstractmethod
    def offer(self, visit: Visit) -> Offer: ...

    @abstractmethod
    def play(self, browser: "Browser") -> None:
        """Goes from this step's page to the next one's."""

    @property
    def following(self) -> "Step":
        return self.app.steps[self.position + 1]

    def state(self, visit: Visit) -> dict[str, str]:
        return visit.kept[self.noun]

    def show(self, visit: Visit, request: Request) -> Response:
        return self.app.page(visit, self.noun.title(), self.offer)

    def finish_page(self, visit: Visit) -> Response:
        visit.passed.add(self.noun)
        return redirect(self.following.path, 303)

    def finish_call(self, visit: Visit) -> Response:
        visit.passed.add(self.noun)
        return self.style.json_reply({"ok": True})

    def buttons(self) -> str:
        """For a step that the page's script performs."""
        button = f'<button type="button" id="{self.noun}-go">Go</button>'
        return f"\n{button} {self.style.link('next', self.following.path, 'Continue')}"

    def text_box(self, name: str, kind: str = "text") -> str:
        return self.style.tag("input", {"type": kind, "id": name, "name": name})

    def form(
        self, visit: Visit, attributes: dict[str, str], controls: str, button: dict[str, str] | None = None
    ) -> str:
        if self.app.page_token_name and attributes["method"] == "post":
            controls += self.style.hidden(self.app.page_token_name, visit.page_token)
        submit = self.style.tag("button", {"type": "submit", "id": f"{self.noun}-go"} | (button or {}), "Send")
        return self.style.tag("form", attributes, f"\n{controls}\n{submit}")


class Farewell(Step):
    """The last page."""

    varies = False

    def offer(self, visit: Visit) -> Offer:
        visit.passed.add(self.noun)
        return Offer('<p id="outcome">All done</p>')

    def play(self, browser: "Browser") -> None:
        browser.assert_text("outcome")
        if not self.app.lenient:
            browser.assert_text("who", "username")
