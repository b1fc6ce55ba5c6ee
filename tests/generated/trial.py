"""One app's trial: record, convert, play fresh rows, and ask the app what it got."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

import plan
import players
import stored
from app import RECORDINGS, App
from browser import Browser, Journey, replay_bytes

KNOWN_ROWS = 4
PROOF_USERS = 2


class Outcome(Enum):
    RIGHT = "right"
    REFUSED = "refused"
    WRONG = "PROVEN BUT WRONG"


@dataclass(frozen=True)
class Options:
    loadsmith: Path
    engine: str | None
    keep: Path | None


@dataclass
class Result:
    seed: int
    plan: str
    kinds: set[str]
    outcome: Outcome
    message: str
    suspects: set[str]
    """The kinds of the first step that the message names."""
    lost_constants: list[str] = field(default_factory=list)


def result(app: App, outcome: Outcome, message: str) -> Result:
    kinds = {*app.kinds, *(kind for step in app.steps for kind in step.kinds)}
    named = [step for step in app.steps if f"/{step.noun}" in message]
    suspect = min(named, key=lambda step: message.index(f"/{step.noun}"), default=None)
    return Result(app.seed, plan.describe(app), kinds, outcome, message, set(suspect.kinds if suspect else []))


@contextmanager
def workplace(keep: Path | None, seed: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="loadsmith-generated-") as temporary:
        folder = keep / f"seed-{seed}" if keep else Path(temporary)
        if keep:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        yield folder


def try_seed(options: Options, seed: int) -> Result:
    with plan.running(seed) as app, workplace(options.keep, seed) as folder:
        journeys = plan.record(app)
        stored.write_script(folder / "app.side", app.origin, journeys[0])
        stored.write_rows(folder / "users.csv", app.rows[:KNOWN_ROWS])
        stored.write_recordings(folder / "out", journeys)
        found = result(app, *judge(options, app, folder))
        if found.outcome != Outcome.REFUSED:
            session = (folder / "out" / "session.json").read_text(encoding="utf-8")
            found.lost_constants = [constant for constant in app.constants if constant not in session]
        return found


def judge(options: Options, app: App, folder: Path) -> tuple[Outcome, str]:
    allowed_host = app.second_host if app.second_host == "localhost" else ""
    if failure := players.convert(options.loadsmith, folder, options.engine or "jmeter", allowed_host):
        return Outcome.REFUSED, f"convert: {failure}{first_fault(app, RECORDINGS)}"
    # Earlier plays may have tried other explanations. The last one is what was called proven.
    if fault := app.verdict(app.visits[RECORDINGS:][-PROOF_USERS:], app.rows[:KNOWN_ROWS]):
        return Outcome.WRONG, f"in the proof: {fault}"
    fresh, earlier = app.rows[KNOWN_ROWS:], len(app.visits)
    app.strays.clear()
    stored.replace_rows(folder / "out" / "data" / "users.csv", fresh)
    failure = players.ENGINES[options.engine](folder) if options.engine else players.verify(options.loadsmith, folder)
    if failure:
        return Outcome.REFUSED, f"{options.engine or 'verify'}: {failure}{first_fault(app, earlier)}"
    if fault := next(iter(app.strays), None) or app.verdict(app.visits[earlier:], fresh):
        return Outcome.WRONG, f"with fresh rows: {fault}"
    return Outcome.RIGHT, ""


def first_fault(app: App, first_visit: int) -> str:
    faults = [fault for visit in app.visits[first_visit:] for fault in visit.faults] + app.strays
    return f" (the app: {faults[0]})" if faults else ""


def check_seed(seed: int) -> Result:
    """Tests the judge: it must accept its own browser on fresh rows, and reject a replay of recorded bytes."""
    with plan.running(seed) as app:
        journeys = plan.record(app)
        for row in app.rows[RECORDINGS:]:
            Browser(app, row).play()
        if fault := next(iter(app.strays), None) or app.verdict(app.visits, app.rows):
            return result(app, Outcome.REFUSED, f"the scripted browser: {fault}")
        for journey in journeys:
            if unnoticed := unnoticed_replay(app, journey):
                return result(app, Outcome.WRONG, f"recorded bytes passed {unnoticed}")
        return result(app, Outcome.RIGHT, "")


def unnoticed_replay(app: App, journey: Journey) -> str | None:
    """A step that varies, and yet took the recorded bytes without complaint."""
    earlier = len(app.visits)
    app.strays.clear()
    replay_bytes(journey)
    complaints = " ".join([*app.strays, *(fault for visit in app.visits[earlier:] for fault in visit.faults)])
    return next((f"/{step.noun}" for step in app.steps if step.varies and f"/{step.noun}" not in complaints), None)
