"""Steps in which the page's script sends a value: one that it found, that the user typed, or that it made."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urljoin

from app import RECORDINGS, App, Offer, Role, Step, Visit
from browser import Browser
from made import MAKERS, MILLISECONDS
from sinks import MALFORMED, SINKS
from sources import SOURCES, Via
from transforms import BASE64, DIGESTS, LONGER, Chain, draw_encoding, draw_packing, draw_sending
from values import SHAPES, Mint, Number, Reach, Shape
from wire import Pairs, Request, Response, post_json, redirect, reply


class Delivery:
    """One request that carries a value in a sink, with constants beside it."""

    def __init__(self, step: Step, path: str, key: str, chain: Chain, reach: Reach, last: bool = True) -> None:
        self.step, self.path, self.key, self.chain, self.last = step, path, key, chain, last
        self.sink = step.rng.choice([sink for sink in SINKS if sink.reach >= reach and (last or not sink.navigates)])
        self.constants: Pairs = []
        step.kinds += [f"sink:{self.sink.name}", *(f"transform:{transform.name}" for transform in chain)]
        if step.rng.random() < 0.3:
            mint = Mint(step.rng, plain=True)
            constant = step.rng.choice([mint.hex(), mint.uuid(), mint.letters(28)])
            step.app.constants.append(constant)
            self.constants.append(("client", constant))
            step.kinds.append("decoy:constant")
        if step.rng.random() < 0.4:
            small = [("page", Number(1)), ("limit", Number(3)), ("since", "2019-04-23"), ("build", "1556012345")]
            self.constants.append(step.rng.choice(small))

    def serve(self, judge: Callable[[Visit, str | None], None]) -> None:
        def handle(visit: Visit, request: Request) -> Response:
            try:
                fields = self.sink.read(request, self.key)
                value = self.chain.undo(fields[self.key])
            except MALFORMED:
                visit.require(False, f"{self.key} is missing or malformed")
            else:
                judge(visit, str(value))
                for name, constant in self.constants:
                    visit.expect(f"the constant {name}", fields.get(name), constant)
            if not self.last:
                self.step.state(visit)[self.path] = "received"
                return self.step.style.json_reply({"ok": True})
            return self.step.finish_page(visit) if self.sink.navigates else self.step.finish_call(visit)

        self.step.app.route(self.sink.method, self.path, Role.PAGE if self.sink.navigates else Role.CALL, handle)

    def serve_expecting(self, value: Callable[[Visit], str]) -> None:
        self.serve(lambda visit, got: visit.expect(self.key, got, self.chain.irreversible().apply(value(visit))))

    def send(self, browser: Browser, value: str) -> None:
        request = self.sink.write(self.path, [(self.key, self.chain.apply(value)), *self.constants])
        if self.sink.navigates:
            browser.navigate(request)
            return
        browser.call(request)
        if self.last:
            browser.follow("next")


class Relay(Step):
    """Source x transforms x sink."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.key, self.decoy_keys = app.keys.pop(), [app.keys.pop() for _ in range(self.rng.choice([0, 1, 1, 2]))]
        self.is_id = self.rng.random() < 0.12
        self.first_id = self.rng.choice([1, 2, 3, 41])
        self.source = self.rng.choice(SOURCES)
        reach = self.draw_id() if self.is_id else self.draw_value()
        self.kinds += [f"value:{self.shape.name}", f"source:{self.source.name}"]
        self.kinds += [f"packed:{transform.name}" for transform in self.packing]
        # Only its name tells a short id from the counts that equal it. A script's cookie would replace the app's.
        keeps_name = self.is_id or self.rng.random() < 0.5
        sent_key = self.key if keeps_name and self.source.via != Via.COOKIE else app.keys.pop()
        self.delivery = Delivery(self, self.api, sent_key, self.sending, reach)
        self.delivery.serve_expecting(lambda visit: self.state(visit)["value"])
        self.supply = f"{self.path}/context"
        role = Role.CALL if self.source.via == Via.CALL else Role.PAGE
        app.route("GET", self.supply, role, self.send_on if self.source.via == Via.REDIRECT else self.provide)
        app.route("GET", f"{self.path}/hop", Role.PAGE, self.redirect_back)

    def draw_id(self) -> Reach:
        self.shape = Shape("short-id", Reach.WORD, lambda mint: Number(mint.rng.randrange(500, 999)))
        longer = self.rng.choice(LONGER)
        self.packing, self.sending = Chain(), Chain(self.rng.choice([[], [], [], [longer], [longer, BASE64]]))
        self.source = self.rng.choice([source for source in SOURCES if source.via != Via.COOKIE])
        return Reach.TOKEN

    def draw_value(self) -> Reach:
        """Draws until the source can carry the value, and most recordings of it would show the transforms."""
        mint = Mint(self.rng, not self.app.awkward_first, self.app.charset)
        while True:
            self.shape = self.rng.choice(SHAPES)
            self.packing, self.sending = draw_packing(self.rng), draw_sending(self.rng)
            packed, sent = self.packing.reach(self.shape.reach), self.sending.reach(self.shape.reach)
            fits = packed is not None and packed <= self.source.reach
            if fits and sent is not None and sum(self.is_telling(self.shape.make(mint)) for _ in range(6)) >= 3:
                return sent

    def is_telling(self, sample: str) -> bool:
        return self.packing.shows_on(sample) and self.sending.shows_on(sample)

    def issue(self, visit: Visit) -> str:
        if self.is_id:
            return Number(self.first_id + visit.number * (1 if visit.is_recorded else 37))
        while True:
            value = self.shape.make(visit.mint)
            if self.is_telling(value) or not visit.is_recorded:
                return value

    def provide(self, visit: Visit, request: Request | None = None) -> Response:
        value = self.state(visit)["value"] = self.issue(visit)
        pairs = [(self.key, value), *((key, self.shape.make(visit.mint)) for key in self.decoy_keys)]
        # The order holds through the recordings and changes afterwards: only the name can be relied on.
        turn = (self.app.seed + (0 if visit.is_recorded else visit.number)) % len(pairs)
        packed = [(key, self.packing.apply(text)) for key, text in pairs[turn:] + pairs[:turn]]
        return self.source.write(self.style, packed)

    def send_on(self, visit: Visit, request: Request) -> Response:
        return redirect(f"{self.path}/hop")

    def redirect_back(self, visit: Visit, request: Request) -> Response:
        return redirect(self.path + self.provide(visit).text)

    def offer(self, visit: Visit) -> Offer:
        offer = Offer(self.buttons())
        match self.source.via:
            case Via.HEAD:
                offer.head = self.provide(visit).text
            case Via.BODY:
                offer.body = self.provide(visit).text + offer.body
            case Via.COOKIE:
                offer.headers = [header for header in self.provide(visit).headers if header[0] == "Set-Cookie"]
            case Via.SCRIPT:
                offer.head = self.style.tag("script", {"src": self.supply})
            case Via.REDIRECT:
                offer.body += self.style.link("begin", self.supply, "Begin")
        if self.is_id:
            count = self.first_id + visit.number
            offer.body = f"<p>{count} in all</p>\n{offer.body}\n<p>Showing 1 of {count}</p>"
        return offer

    def found_in(self, browser: Browser) -> Response:
        match self.source.via:
            case Via.CALL:
                return browser.call(Request("GET", self.supply))
            case Via.SCRIPT:
                return browser.scripts[urljoin(browser.url, self.supply)]
            case Via.REDIRECT:
                browser.follow("begin")
                return reply("text/plain", browser.url)
        return browser.response

    def play(self, browser: Browser) -> None:
        value = self.packing.undo(self.source.read(self.found_in(browser), self.key))
        browser.click(f"{self.noun}-go")
        self.delivery.send(browser, value)


class Typed(Step):
    """A data column x transforms x sink."""

    varies = False

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.column, self.box = self.rng.choice(["title", "note"]), app.keys.pop()
        self.kinds.append("source:typed")
        while True:
            chain = draw_sending(self.rng)
            reach = chain.reach(Reach.TEXT)
            if reach is not None and all(chain.shows_on(row[self.column]) for row in app.rows[:RECORDINGS]):
                break
        self.delivery = Delivery(self, self.api, self.box, chain, reach)
        self.delivery.serve_expecting(lambda visit: visit.row[self.column])

    def offer(self, visit: Visit) -> Offer:
        return Offer(self.text_box(self.box) + self.buttons())

    def play(self, browser: Browser) -> None:
        text = browser.type(self.box, self.column)
        browser.click(f"{self.noun}-go")
        self.delivery.send(browser, text)


class Made(Step):
    """A value that the browser makes. It may be sent again, or its digest, before or after it."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.maker = self.rng.choice(MAKERS)
        uses = ["once", "twice", "then-digest", "digest-first"] if self.maker.unique else ["once"]
        self.use = self.rng.choice(["once", *uses])
        self.kinds += [f"made:{self.maker.name}", f"use:{self.use}"]
        chain = draw_encoding(self.rng) if self.maker.unique and self.rng.random() < 0.15 else Chain()
        if not all(chain.shows_on(self.maker.make(Mint(self.rng, plain=True), 0)) for _ in range(8)):
            chain = Chain()
        reach = chain.reach(self.maker.reach)
        assert reach is not None
        itself = Delivery(self, self.api, app.keys.pop(), chain, reach, self.use in ("once", "digest-first"))
        itself.serve(self.judge_value)
        self.deliveries = [itself]
        if self.use != "once":
            self.derived = Chain([] if self.use == "twice" else [self.rng.choice(DIGESTS)])
            other = Delivery(self, f"{self.api}-check", app.keys.pop(), self.derived, Reach.TOKEN, not itself.last)
            other.serve(partial(self.judge_pair, "derived"))
            self.deliveries.insert(1 if other.last else 0, other)

    def judge_value(self, visit: Visit, value: str | None) -> None:
        visit.require(self.maker.accepts(value or "", self.app.clock.now()), f"{value!r:.90} is no {self.maker.name}")
        if self.maker.unique:
            visit.require(value not in self.app.spent, f"{value!r:.90} has been used before")
            self.app.spent.add(value or "")
        if self.use != "once":
            self.judge_pair("value", visit, value)

    def judge_pair(self, half: str, visit: Visit, value: str | None) -> None:
        state = self.state(visit)
        state[half] = value or ""
        if self.deliveries[0].path in state:
            visit.expect("the derived value", state["derived"], self.derived.apply(state["value"]))
        else:
            visit.require((half == "derived") == (self.use == "digest-first"), "the request before it is missing")

    def offer(self, visit: Visit) -> Offer:
        return Offer(self.buttons())

    def play(self, browser: Browser) -> None:
        browser.click(f"{self.noun}-go")
        value = self.maker.make(browser.mint, browser.clock.now())
        for delivery in self.deliveries:
            delivery.send(browser, value)


class Counter(Step):
    """Three calls, numbered on from a number in the page or from the time at which it loaded."""

    CALLS = 3

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.from_page = self.rng.random() < 0.5
        self.kinds.append(f"made:counter-from-{'page' if self.from_page else 'clock'}")
        app.route("POST", self.api, Role.CALL, self.count)

    def offer(self, visit: Visit) -> Offer:
        if not self.from_page:
            return Offer(self.buttons())
        start = self.state(visit)["last"] = str(visit.mint.rng.randrange(10_000, 900_000))
        return Offer(self.style.tag("div", {"id": "channel", "data-sequence": start}) + self.buttons())

    def count(self, visit: Visit, request: Request) -> Response:
        state, got = self.state(visit), str(request.json("sequence"))
        if self.from_page:
            state["last"] = str(int(state["last"] or 0) + 1)
            visit.expect("sequence", got, state["last"])
        else:
            is_time = MILLISECONDS.accepts(got, self.app.clock.now())
            visit.require(is_time and got >= state["last"], f"sequence {got!r} does not count on from the time")
            state["last"] = got
        state["calls"] += "."
        return self.finish_call(visit) if len(state["calls"]) == self.CALLS else self.style.json_reply({"ok": True})

    def play(self, browser: Browser) -> None:
        start = browser.page.find("id", "channel")["data-sequence"] if self.from_page else browser.clock.now() * 1000
        browser.click(f"{self.noun}-go")
        for number, event in enumerate(["open", "change", "close"], int(start) + 1):
            browser.call(post_json(self.api, {"event": event, "sequence": number}))
        browser.follow("next")
