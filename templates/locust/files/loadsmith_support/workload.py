"""What all users share: options, data rows, pacing and the end of the run.

The master keeps it and workers ask, so that rows and the rate hold across machines.
"""

import csv
import hashlib
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gevent
from gevent.event import AsyncResult
from locust import User, events
from locust.env import Environment
from locust.runners import WorkerRunner

DATA = Path(__file__).resolve().parents[2] / "data"

# A late iteration may make up for this much, in seconds.
CATCH_UP = 1.0

Row = dict[str, str]


@dataclass
class Pool:
    name: str
    kind: str
    # A row that is used once is known by its first cells.
    key_columns: int

    def rows(self) -> Iterator[Row]:
        csv.field_size_limit(1 << 30)
        with (DATA / f"{self.name}.csv").open(newline="", encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        return self.unused(rows) if self.kind == "once" else itertools.cycle(rows)

    def unused(self, rows: list[Row]) -> Iterator[Row]:
        ledger = DATA.parent / "saved" / f"{self.name}.used"
        ledger.parent.mkdir(exist_ok=True)
        used = set(ledger.read_text().split()) if ledger.exists() else set()
        for row in rows:
            key = hashlib.sha256("\x1f".join(list(row.values())[: self.key_columns]).encode()).hexdigest()
            if key not in used:
                used.add(key)
                with ledger.open("a") as file:
                    file.write(f"{key}\n")
                yield row


@dataclass
class Settings:
    origins: dict[str, str] = field(default_factory=dict)
    trust: str = "system"
    pool: Pool | None = None
    users: int = 1
    loops: int = 0
    seconds: int = 0
    rampup: int = 0
    steps: int = 0
    rate: float = 0
    first_use_alone: bool = True
    # How long users get to finish an iteration and their end part when the time is up.
    grace_seconds: int = 0
    think_ms: tuple[int, int] = (0, 0)
    boundary: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    def loops_of(self, options: Any) -> int:
        return int(options.loops) if options.loops else -1


settings = Settings()


def configure(**given: Any) -> None:
    vars(settings).update(given)
    User.host = settings.origins["base_url"]


@events.init_command_line_parser.add_listener
def add_options(parser: Any) -> None:
    parser.add_argument("--loops", type=int, default=0, help="iterations for each user; -1 for no end")
    parser.add_argument("--think", type=float, default=1.0, help="a factor on the think times")
    parser.add_argument("--rate", type=float, default=settings.rate, help="iterations an hour; 0 for no pacing")
    parser.add_argument("--rampup", type=float, default=settings.rampup, help="seconds until all users run")
    parser.add_argument("--steps", type=int, default=settings.steps, help="ramp up in this many steps")
    for name, url in settings.origins.items():
        if name != "base_url":
            parser.add_argument(f"--{name.replace('_', '-')}", default=url, help="where this origin is")
    parser.set_defaults(num_users=settings.users, spawn_rate=max(settings.users, 100))
    parser.set_defaults(stop_timeout=str(settings.grace_seconds))


class Coordinator:
    def __init__(self, environment: Environment) -> None:
        self.runner: Any = environment.runner
        self.options: Any = environment.parsed_options
        self.rows = settings.pool.rows() if settings.pool else iter(())
        self.started, self.arrived, self.finished = time.monotonic(), 0, 0
        self.next_start: dict[str, float] = {}

    def arrive(self) -> dict[str, Any]:
        users = max(self.runner.target_user_count, 1)
        steps = self.options.steps or users
        step = min(self.arrived, users - 1) * steps // users
        self.arrived += 1
        return {"delay": max(self.started + self.options.rampup * step / steps - time.monotonic(), 0)}

    def pace(self, title: str, share: float) -> dict[str, Any]:
        if not self.options.rate:
            return {"delay": 0}
        now = time.monotonic()
        start = max(self.next_start.get(title, now), now - CATCH_UP)
        self.next_start[title] = start + 3600 / (self.options.rate * share)
        return {"delay": max(start - now, 0)}

    def row(self) -> dict[str, Any]:
        return {"cells": next(self.rows, None)}

    def finish(self) -> dict[str, Any]:
        self.finished += 1
        if self.finished == self.runner.target_user_count:
            gevent.spawn_later(0.1, self.runner.quit)
        return {}


coordinators: dict[Environment, Coordinator] = {}
waiting: dict[int, AsyncResult] = {}
question_numbers = itertools.count()


def ask(environment: Environment, question: str, **details: Any) -> Any:
    if not isinstance(environment.runner, WorkerRunner):
        return getattr(coordinators[environment], question)(**details)
    number = next(question_numbers)
    answer = waiting[number] = AsyncResult()
    environment.runner.send_message("loadsmith_question", {"number": number, "name": question, "details": details})
    return answer.get()


@events.init.add_listener
def connect(environment: Environment, **_: Any) -> None:
    runner: Any = environment.runner
    options: Any = environment.parsed_options

    def answer(msg: Any, **_: Any) -> None:
        reply = ask(environment, msg.data["name"], **msg.data["details"])
        runner.send_message("loadsmith_answer", {"number": msg.data["number"], "reply": reply}, msg.node_id)

    def receive(msg: Any, **_: Any) -> None:
        waiting.pop(msg.data["number"]).set(msg.data["reply"])

    if isinstance(runner, WorkerRunner):
        runner.register_message("loadsmith_answer", receive)
        return
    runner.register_message("loadsmith_question", answer)
    if options.headless and not options.loops and not options.run_time:
        options.run_time = settings.seconds or None
        options.loops = settings.loops or (0 if settings.seconds else 1)


@events.test_start.add_listener
def begin(environment: Environment, **_: Any) -> None:
    if not isinstance(environment.runner, WorkerRunner):
        coordinators[environment] = Coordinator(environment)
