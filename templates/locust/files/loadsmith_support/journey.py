"""One virtual user: its iterations, actions and requests."""

import keyword
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import gevent
import gevent.pool
from locust import task

from .cache import Cache
from .first_use import first_use_alone
from .page import Failure, Page, Pending
from .streaming import Streaming
from .values import NOT_FOUND
from .workload import DATA, ask, settings

TIMEOUTS = (10, 60)
PARALLEL_FILES = 6
DESCRIBES_BROWSER = re.compile("user-agent|accept-language|accept-encoding|sec-ch-.*", re.IGNORECASE)
THIS_MACHINE = re.compile(r"http://(localhost|127[.0-9]+)[:/]")


class Journey(Streaming):
    abstract = True
    title = ""
    # Its part of the rate.
    share = 1.0
    # Whether an iteration goes on where the last one ended. Otherwise each is a new visitor.
    returns = False
    # These keep the values that they had in `init`.
    init_columns: list[str] = []

    def init(self, v: SimpleNamespace) -> None:
        pass

    def loop(self, v: SimpleNamespace) -> None:
        pass

    def end(self, v: SimpleNamespace) -> None:
        pass

    def on_start(self) -> None:
        super().on_start()
        self.options: Any = self.environment.parsed_options
        origins = {name: getattr(self.options, name, None) or url for name, url in settings.origins.items()}
        origins["base_url"] = self.environment.host or origins["base_url"]
        self.values = SimpleNamespace(**{name: url.rstrip("/") for name, url in origins.items()})
        self.client.headers.clear()
        self.client.headers.update(settings.headers)
        self.client.verify = str(DATA / "ca.pem") if settings.trust == "ca_file" else settings.trust != "any"
        self.cache, self.step, self.seconds = Cache(), "", 0.0
        self.iterations, self.requests_sent, self.is_signed_in, self.has_row = 0, 0, False, False
        self.is_between_iterations, self.is_finished = False, False
        gevent.sleep(ask(self.environment, "arrive")["delay"])

    def on_stop(self) -> None:
        if self.is_signed_in and self.is_between_iterations:
            self.is_signed_in = False
            with suppress(Failure):
                self.end(self.values)
        self.close_streams()

    def wait_time(self) -> float:
        """Locust would replace a user that stopped, so one that has finished waits for the end of the run."""
        if self.iterations == settings.loops_of(self.options):
            self.finish()
        return 60 if self.is_finished else self.pace()

    def pace(self) -> float:
        return float(ask(self.environment, "pace", title=self.title, share=self.share)["delay"])

    @task
    def iterate(self) -> None:
        if self.iterations == 0:
            gevent.sleep(self.pace())
        if self.is_finished or not self.take_row():
            return
        self.iterations += 1
        self.is_between_iterations = False
        try:
            if not self.is_signed_in:
                self.client.cookies.clear()
                self.cache = Cache()
                if not self.returns:
                    self.client.close()
                self.init(self.values)
                self.is_signed_in = self.returns
            self.seconds = 0.0
            self.loop(self.values)
            self.report(self.title, self.seconds, None)
            self.is_between_iterations = True
        except Failure as failure:
            self.is_signed_in = False
            self.report(self.title, self.seconds, failure)

    def finish(self) -> None:
        if not self.is_finished:
            self.is_finished = True
            self.on_stop()
            ask(self.environment, "finish")

    def take_row(self) -> bool:
        if settings.pool is None or (settings.pool.kind == "per-user" and self.has_row):
            return True
        row = ask(self.environment, "row")["cells"]
        if row is None:
            self.report(self.title, 0, Failure(f"the data pool {settings.pool.name} has no unused row left"))
            self.finish()
            return False
        self.has_row = True
        for name, cell in row.items():
            if not (self.is_signed_in and name in self.init_columns):
                setattr(self.values, f"{name}_" if keyword.iskeyword(name) else name, cell)
        return True

    def report(self, name: str, seconds: float, failure: Failure | None) -> None:
        self.environment.events.request.fire(
            request_type="TX", name=name, response_time=seconds * 1000, response_length=0, exception=failure, context={}
        )

    @contextmanager
    def action(self, name: str, step: str, think_ms: tuple[int, int] | None = None) -> Iterator[None]:
        """A transaction, and the think time after it."""
        self.step, started, failure = step, time.perf_counter(), None
        self.waited = 0.0
        try:
            yield
        except Failure as raised:
            failure = raised
        seconds = time.perf_counter() - started - self.waited
        self.seconds += seconds
        self.report(name, seconds, failure)
        if failure:
            raise failure
        gevent.sleep(random.uniform(*(think_ms or settings.think_ms)) * self.options.think / 1000)

    @contextmanager
    def request(
        self,
        name: str,
        url: str,
        method: str = "GET",
        headers: dict[str, str] | None = None,
        query: str | None = None,
        body: str | bytes | None = None,
    ) -> Iterator[Page]:
        self.requests_sent += 1
        is_first_use = settings.first_use_alone and self.iterations == 1
        with first_use_alone((self.title, self.requests_sent)) if is_first_use else nullcontext(0.0) as waited:
            self.waited += waited
            with self.exchange(name, url if query is None else f"{url}?{query}", method, headers, body) as page:
                yield page

    @contextmanager
    def exchange(
        self, name: str, url: str, method: str, headers: dict[str, str] | None, body: str | bytes | None
    ) -> Iterator[Page]:
        if THIS_MACHINE.match(url):
            # Browsers send Secure cookies to this machine over plain HTTP too.
            for cookie in self.client.cookies:
                cookie.secure = False
        failure = None
        with self.client.request(
            method,
            url,
            name=name.removeprefix(f"{method} "),
            headers={header: value.encode("latin-1", "replace") for header, value in (headers or {}).items()},
            data=body.encode() if isinstance(body, str) else body,
            allow_redirects=False,
            timeout=TIMEOUTS,
            catch_response=True,
        ) as response:
            try:
                yield Page(response, url, self.step, self.fetch_files)
                response.success()
            except Pending:
                self.is_pending = time.monotonic() < self.patience
                failure = None if self.is_pending else Failure(f"{self.step}: not done in time")
                response.failure(failure) if failure else response.success()
            except Failure as raised:
                failure = raised
                response.failure(raised)
        if failure:
            raise failure

    def poll(self, pause_ms: int, longest_seconds: int) -> Iterator[None]:
        """Goes round for as long as the request inside says that its job is not done."""
        self.patience, self.is_pending = time.monotonic() + longest_seconds, False
        yield
        while self.is_pending:
            self.is_pending = False
            gevent.sleep(pause_ms / 1000)
            self.waited += pause_ms / 1000
            yield

    def fetch_files(self, page: Page, files: list[tuple[int, str]]) -> None:
        sent: Any = page.response.request.headers
        headers: dict[str, Any] = {name: None for name in settings.headers if not DESCRIBES_BROWSER.fullmatch(name)}
        is_page = "html" in page.response.headers.get("Content-Type", "")
        headers |= {"Accept": "*/*", "Referer": page.response.url if is_page else sent.get("Referer")}
        basic = sent.get("Authorization", b"")

        def fetch(file: tuple[int, str]) -> str | None:
            status, url = file
            is_behind_basic = basic.startswith(b"Basic ") and urlsplit(url)[:2] == urlsplit(page.url)[:2]
            credentials = {"Authorization": basic} if is_behind_basic else {}
            with self.client.get(
                url,
                name="static files",
                headers=headers | self.cache.conditions.get(url, {}) | credentials,
                allow_redirects=False,
                timeout=TIMEOUTS,
                catch_response=True,
            ) as response:
                if response.status_code not in (status, 200, 304):
                    problem = f"{urlsplit(url).path} got {response.status_code}"
                    response.failure(f"{self.step}: {problem}")
                    return problem
                response.success()
                self.cache.store(url, response)
                return None

        stale = [file for file in files if not self.cache.is_fresh(file[1])]
        for problem in filter(None, gevent.pool.Pool(PARALLEL_FILES).map(fetch, stale)):
            page.fail(problem)

    def cookie(self, name: str) -> str:
        return next((cookie.value or "" for cookie in self.client.cookies if cookie.name == name), NOT_FOUND)

    def set_cookie(self, origin: str, name: str, value: str) -> None:
        host = urlsplit(origin).hostname or ""
        # The jar's name for a host without a dot.
        self.client.cookies.set(name, value, domain=host if "." in host else f"{host}.local", path="/")
