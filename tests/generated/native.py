"""Steps that need no script: a form that is submitted, and a link that is followed."""

from urllib.parse import quote, unquote

from app import App, Offer, Role, Step, Visit
from browser import Browser
from sources import CONTROLS, control
from values import SHAPES, Reach, Shape
from wire import Request, Response, redirect, with_query

LARGE_STATE = Shape("very-large", Reach.TOKEN, lambda mint: mint.base64(mint.rng.randrange(60_000, 150_000)))
ADDRESSES = ["query", "path", "path-parameter"]


def address(base: str, place: str, key: str, value: str) -> str:
    if place == "query":
        return with_query(base, [("view", "full"), (key, value)])
    return base + {"path": "/", "path-parameter": f";{key}="}[place] + quote(value, safe="")


def read_address(request: Request, place: str, key: str) -> str | None:
    if place == "query":
        return request.query().get(key)
    return request.segment(2) if place == "path" else unquote(request.path.partition(f";{key}=")[2])


class Form(Step):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.key, self.box, self.column = app.keys.pop(), app.keys.pop(), self.rng.choice(["title", "note"])
        self.place = self.rng.choice([*CONTROLS, *ADDRESSES, "hidden", "button", "name", "state"])
        self.shape = self.rng.choice([shape for shape in SHAPES if self.place != "name" or shape.reach == Reach.WORD])
        may_get = self.place not in ("query", "state")
        self.encoding = self.rng.choice(["post", "post", "multipart", "get" if may_get else "post"])
        if self.place == "state":
            self.place, self.shape = "hidden", LARGE_STATE
        self.has_twin = self.rng.random() < 0.4
        self.moves = self.encoding != "get" and self.place not in ADDRESSES and self.rng.random() < 0.12
        self.kinds += [f"form:{self.place}", f"form-method:{self.encoding}", f"value:{self.shape.name}"]
        self.kinds += ["decoy:second-form"] * self.has_twin + ["flow:307"] * self.moves
        self.action = f"{self.path}/save"
        app.route("GET" if self.encoding == "get" else "POST", self.action, Role.PAGE, self.save)
        app.route("POST", f"{self.path}/old", Role.PAGE, lambda visit, request: redirect(self.action, 307))

    def offer(self, visit: Visit) -> Offer:
        value = self.state(visit)["value"] = self.shape.make(visit.mint)
        other = visit.mint.token() if self.shape is LARGE_STATE else self.shape.make(visit.mint)
        action = f"{self.path}/old" if self.moves else self.action
        controls, button = self.style.hidden("step", "2") + self.text_box(self.box), {}
        if self.place in CONTROLS:
            controls += control(self.style, self.place, self.key, value, other)
        elif self.place in ADDRESSES:
            action = address(action, self.place, self.key, value)
        elif self.place == "name":
            controls += self.style.hidden(value, "1")
        else:
            button = {"name": self.key, "value": value}
        attributes = {"method": "get" if self.encoding == "get" else "post", "action": action}
        if self.encoding == "multipart":
            attributes["enctype"] = "multipart/form-data"
        twin = self.style.tag("form", {"method": "post", "action": "/subscribe"}, self.style.hidden(self.key, other))
        return Offer(twin * self.has_twin + self.form(visit, attributes, controls, button))

    def save(self, visit: Visit, request: Request) -> Response:
        fields, value = request.form(self.app.codec), self.state(visit)["value"]
        if self.place == "name":
            visit.expect(f"the field named {value}", fields.get(value), "1")
        else:
            got = read_address(request, self.place, self.key) if self.place in ADDRESSES else fields.get(self.key)
            visit.expect(self.key, got, value)
        visit.expect(self.box, fields.get(self.box), visit.row[self.column])
        visit.expect("the constant step", fields.get("step"), "2")
        return self.finish_page(visit)

    def play(self, browser: Browser) -> None:
        browser.type(self.box, self.column)
        browser.submit(f"{self.noun}-go")


class Link(Step):
    """A link with a value in it, and perhaps redirects that each bring another."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.key, self.shape = app.keys.pop(), self.rng.choice(SHAPES)
        self.places = self.rng.choices(ADDRESSES, k=self.rng.choice([1, 1, 2, 3]))
        self.kinds += [f"link:{self.places[0]}", f"value:{self.shape.name}"]
        self.kinds += [f"hop:{place}" for place in self.places[1:]]
        self.stops = [f"{self.path}/{name}" for name in ("open", "check", "enter")[: len(self.places)]]
        for stop in self.stops:
            app.route("GET", stop, Role.PAGE, self.arrive)

    def issue(self, visit: Visit, hop: int) -> str:
        value = self.state(visit)[self.stops[hop]] = self.shape.make(visit.mint)
        return address(self.stops[hop], self.places[hop], self.key, value)

    def offer(self, visit: Visit) -> Offer:
        other = address(self.stops[0], self.places[0], self.key, self.shape.make(visit.mint))
        links = [self.style.link("example", other, "An example"), self.style.link("own", self.issue(visit, 0), "Open")]
        return Offer(" ".join(links if visit.is_recorded or visit.number % 2 else reversed(links)))

    def arrive(self, visit: Visit, request: Request) -> Response:
        hop = [request.path.startswith(stop) for stop in self.stops].index(True)
        visit.expect(self.key, read_address(request, self.places[hop], self.key), self.state(visit)[self.stops[hop]])
        return redirect(self.issue(visit, hop + 1)) if hop + 1 < len(self.stops) else self.finish_page(visit)

    def play(self, browser: Browser) -> None:
        browser.follow("own")
