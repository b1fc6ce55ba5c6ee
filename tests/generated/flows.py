"""Steps of several requests: conditions, polling, a shared list, and calls that differ in number and order."""

from app import App, Offer, Role, Step, Visit
from browser import Browser
from markup import typed
from values import Number
from wire import Request, Response, post_json, redirect


class Conditional(Step):
    """A document is read, revalidated, and changed twice under If-Match."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.prefix, self.revalidates = self.rng.choice(["", "", "W/"]), self.rng.random() < 0.5
        self.kinds += ["flow:if-match"] + ["flow:if-none-match"] * self.revalidates
        app.route("GET", self.api, Role.CALL, self.read)
        app.route("PUT", self.api, Role.CALL, self.change)

    def offer(self, visit: Visit) -> Offer:
        self.renew(visit)
        return Offer(self.buttons())

    def renew(self, visit: Visit) -> None:
        self.state(visit)["tag"] = f'{self.prefix}"{visit.mint.token()}"'

    def read(self, visit: Visit, request: Request) -> Response:
        headers = [("ETag", self.state(visit)["tag"]), ("Cache-Control", "private, no-cache")]
        # To leave the condition out only costs a body, so it is no fault.
        if condition := request.header("If-None-Match"):
            visit.expect("If-None-Match", condition, self.state(visit)["tag"])
            return Response(304, headers=headers)
        return self.style.json_reply({"stage": "draft"}, headers=headers)

    def change(self, visit: Visit, request: Request) -> Response:
        visit.expect("If-Match", request.header("If-Match"), self.state(visit)["tag"])
        self.renew(visit)
        response = self.finish_call(visit) if request.json("stage") == "final" else self.style.json_reply({"ok": True})
        response.headers.append(("ETag", self.state(visit)["tag"]))
        return response

    def play(self, browser: Browser) -> None:
        tag = browser.call(Request("GET", self.api)).header("ETag")
        browser.click(f"{self.noun}-go")
        if self.revalidates:
            browser.call(Request("GET", self.api, headers=[("If-None-Match", tag)]))
        for stage in ("review", "final"):
            request = post_json(self.api, {"stage": stage}, "PUT")
            request.headers.append(("If-Match", tag))
            tag = browser.call(request).header("ETag")
        browser.follow("next")


class Polling(Step):
    """A job that is done after some number of polls: at least two in the recordings, and later fewer or more."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.signal = self.rng.choice(["word", "flag", "status"])
        self.gives_result = self.rng.random() < 0.7
        self.recorded_polls = self.rng.choice([(2, 4), (3, 2), (4, 3), (3, 3)])
        self.kinds += [f"flow:polling-{self.signal}"] + ["flow:polling-with-result"] * self.gives_result
        app.route("POST", self.api, Role.CALL, self.start)
        app.route("GET", self.api, Role.CALL, self.poll)
        app.route("POST", f"{self.api}-collect", Role.CALL, self.collect)

    def offer(self, visit: Visit) -> Offer:
        return Offer(self.buttons())

    def start(self, visit: Visit, request: Request) -> Response:
        polls = self.recorded_polls[visit.number] if visit.is_recorded else [6, 1, 2, 5][visit.number % 4]
        self.state(visit).update(job=visit.mint.uuid(), result=visit.mint.token(), left=str(polls))
        return self.style.json_reply({"job": self.state(visit)["job"]}, 202)

    def poll(self, visit: Visit, request: Request) -> Response:
        state = self.state(visit)
        visit.expect("the job", request.segment(2), state["job"])
        state["left"] = str(max(int(state["left"] or 1) - 1, 0))
        done = state["left"] == "0"
        signals: dict[str, dict[str, object]] = {
            "word": {"state": "done" if done else "running"},
            "flag": {"ready": done},
        }
        body = {"job": state["job"], **signals.get(self.signal, {})}
        if done and self.gives_result:
            body["result"] = state["result"]
        return self.style.json_reply(body, 202 if self.signal == "status" and not done else 200)

    def collect(self, visit: Visit, request: Request) -> Response:
        state, key = self.state(visit), "result" if self.gives_result else "job"
        visit.require(state["left"] == "0", "the job is not done yet")
        visit.expect(key, request.json(key), state[key])
        return self.finish_call(visit)

    def play(self, browser: Browser) -> None:
        browser.click(f"{self.noun}-go")
        job = browser.call(post_json(self.api, {"format": "pdf"})).json("job")
        while True:
            browser.clock.wait(0.02)
            got = browser.call(Request("GET", f"{self.api}/{job}"))
            if got.status == 200 and got.json("state") != "running" and got.json("ready") is not False:
                break
        key = "result" if self.gives_result else "job"
        browser.call(post_json(f"{self.api}-collect", {key: got.json(key)}))
        browser.follow("next")


class OwnRow(Step):
    """The user creates an item and then acts on it, while other users' items come and go around it."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.found_by = self.rng.choice(["link", "table", "json", "location"])
        if self.found_by == "table" and app.awkward_first:
            # A title with quotes would break the script's XPath.
            self.found_by = "link"
        self.newest_first, self.is_quiet_at_first = self.rng.random() < 0.5, self.rng.random() < 0.5
        self.numbered = self.rng.random() < 0.7
        self.items: list[tuple[str, str]] = []
        self.kinds += [f"flow:own-row-{self.found_by}", "value:short-id" if self.numbered else "value:uuid"]
        self.list, self.item = f"{self.path}/list", f"{self.path}/item"
        app.route("POST", f"{self.path}/new", Role.PAGE, self.create)
        app.route("GET", self.list, Role.PAGE, lambda visit, _: app.page(visit, "All items", self.listing))
        app.route("GET", self.item, Role.PAGE, self.open)
        app.route("GET", self.api, Role.CALL, self.list_as_json)
        app.route("POST", self.api, Role.CALL, self.close)

    def add(self, visit: Visit, title: str) -> str:
        identifier = Number(len(self.items) + 1) if self.numbered else visit.mint.uuid()
        self.items.append((identifier, title))
        return identifier

    def let_others_work(self, visit: Visit) -> None:
        if not (visit.is_recorded and self.is_quiet_at_first):
            for _ in range(visit.mint.rng.randint(1, 2)):
                self.add(visit, visit.mint.text())
        if not visit.is_recorded and self.app.seed % 3 == 0:
            self.add(visit, f"Copy of {visit.row['title']}")

    def rows(self, visit: Visit) -> list[tuple[str, str]]:
        self.let_others_work(visit)
        return self.items[::-1] if self.newest_first else self.items

    def offer(self, visit: Visit) -> Offer:
        return Offer(self.form(visit, {"method": "post", "action": f"{self.path}/new"}, self.text_box("subject")))

    def create(self, visit: Visit, request: Request) -> Response:
        title = request.form(self.app.codec).get("subject", "")
        visit.expect("subject", title, visit.row["title"])
        self.let_others_work(visit)
        # A proof may play a row again, and then only the latest item should bear its title.
        self.items = [(key, f"Closed item {key}" if text == title else text) for key, text in self.items]
        own = self.state(visit)["own"] = self.add(visit, title)
        return redirect(f"{self.item}/{own}" if self.found_by == "location" else self.list, 303)

    def listing(self, visit: Visit) -> Offer:
        if self.found_by == "json":
            return Offer('<ul id="items"></ul>' + self.buttons())
        lines = []
        for key, title in self.rows(visit):
            target, text = {"href": f"{self.item}/{key}"}, self.style.escape(title)
            if self.found_by == "link":
                lines.append(f"<tr><td>{self.style.tag('a', target, text)}</td><td>Open</td></tr>")
            else:
                lines.append(f"<tr><td>{text}</td><td>{self.style.tag('a', target, 'Edit')}</td></tr>")
        return Offer(f"<p>{len(self.items)} in all</p><table><tbody>\n" + "\n".join(lines) + "\n</tbody></table>")

    def list_as_json(self, visit: Visit, request: Request) -> Response:
        items = [{"id": typed(key), "subject": title} for key, title in self.rows(visit)]
        return self.style.json_reply({"total": len(items), "items": items})

    def open(self, visit: Visit, request: Request) -> Response:
        visit.expect("the item", request.segment(2), self.state(visit)["own"])
        self.let_others_work(visit)
        article = self.style.tag("article", {"id": "item", "data-id": request.segment(2)})
        return self.app.page(
            visit, "Item", lambda _: Offer(f"<p>{len(self.items)} in all</p>{article}{self.buttons()}")
        )

    def close(self, visit: Visit, request: Request) -> Response:
        visit.expect("the item", request.segment(2), self.state(visit)["own"])
        return self.finish_call(visit)

    def play(self, browser: Browser) -> None:
        title = browser.type("subject", "title")
        browser.submit(f"{self.noun}-go")
        if self.found_by == "json":
            own = {item["subject"]: item["id"] for item in browser.call(Request("GET", self.api)).json("items")}[title]
            browser.command("click", "linkText=${title}")
        else:
            if self.found_by != "location":
                is_link = self.found_by == "link"
                browser.command("click", "linkText=${title}" if is_link else "xpath=//tr[td='${title}']//a")
                row = [row for row in browser.page.all("tr") if row.all("td")[0].text == title][0]
                browser.navigate(Request("GET", row.all("a")[0]["href"]))
            own = browser.page.find("id", "item")["data-id"]
            browser.click(f"{self.noun}-go")
        browser.call(post_json(f"{self.api}/{own}/close", {"reason": 1}))
        browser.follow("next")


class Racing(Step):
    """Two like calls that each give a value, in either order, among timer calls of any number."""

    PANELS = ("left", "right")

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.swaps, self.beats = self.rng.choice([(True, (0, 0)), (False, (1, 3)), (False, (2, 0)), (True, (0, 1))])
        self.in_body = self.rng.random() < 0.5
        self.kinds += ["flow:other-order"] * self.swaps + ["flow:other-number"] * any(self.beats)
        app.route("POST" if self.in_body else "GET", f"{self.api}-panel", Role.CALL, self.panel)
        app.route("GET", f"{self.api}-unread", Role.CALL, lambda visit, _: self.style.json_reply({"unread": 0}))
        app.route("POST", self.api, Role.CALL, self.save)

    def offer(self, visit: Visit) -> Offer:
        return Offer(self.buttons())

    def panel(self, visit: Visit, request: Request) -> Response:
        name = request.json("name") if self.in_body else request.query().get("name")
        handle = self.state(visit)[str(name)] = visit.mint.token()
        return self.style.json_reply({"handle": handle})

    def save(self, visit: Visit, request: Request) -> Response:
        for index, name in enumerate(self.PANELS):
            visit.expect(f"the {name} handle", request.json("handles", index), self.state(visit)[name])
        return self.finish_call(visit)

    def play(self, browser: Browser) -> None:
        handles, url = {}, f"{self.api}-panel"
        for name in self.PANELS[:: -1 if self.swaps and browser.number % 2 else 1]:
            request = post_json(url, {"name": name}) if self.in_body else Request("GET", f"{url}?name={name}")
            handles[name] = browser.call(request).json("handle")
        for _ in range(self.beats[browser.number % 2]):
            browser.clock.wait(0.05)
            browser.call(Request("GET", f"{self.api}-unread"))
        browser.click(f"{self.noun}-go")
        browser.call(post_json(self.api, {"handles": [handles[name] for name in self.PANELS]}))
        browser.follow("next")
