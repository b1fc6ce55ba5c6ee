"""From a seed to a running app and its two recordings."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from app import RECORDINGS, App, Farewell, Step
from browser import Browser, Journey
from flows import Conditional, OwnRow, Polling, Racing
from native import Form, Link
from scripted import Counter, Made, Relay, Typed
from server import serving
from signin import Basic, Bearer, PasswordForm, Refresh, SignIn, SingleSignOn

SIGN_INS: dict[Callable[[App], SignIn], int] = {PasswordForm: 58, Bearer: 16, Basic: 10, SingleSignOn: 16}
STEPS: dict[Callable[[App], Step], int] = {
    Relay: 46,
    Form: 12,
    Made: 13,
    Typed: 6,
    OwnRow: 6,
    Link: 5,
    Polling: 4,
    Racing: 3,
    Conditional: 3,
    Counter: 2,
}


def draw(seed: int) -> App:
    app = App(seed)
    rng = app.rng
    sign_in = rng.choices(list(SIGN_INS), list(SIGN_INS.values()))[0](app)
    steps = rng.choices(list(STEPS), list(STEPS.values()), k=rng.randint(2, 4))
    if all(step is Typed for step in steps):
        steps[0] = Relay
    if sign_in.gives_bearer and rng.random() < 0.4:
        steps[-2] = Refresh
    for step in [*steps, Farewell]:
        step(app)
    return app


@contextmanager
def running(seed: int) -> Iterator[App]:
    app = draw(seed)
    with ExitStack() as servers:
        app.origin = f"http://127.0.0.1:{servers.enter_context(serving(app.answer))}"
        if app.second_host:
            app.second_origin = f"http://{app.second_host}:{servers.enter_context(serving(app.answer))}"
        yield app


def record(app: App) -> list[Journey]:
    # After the 12th, so that the day cannot be taken for the month.
    day = datetime(2024, app.rng.randint(1, 12), app.rng.randint(13, 28), tzinfo=UTC)
    app.clock.staged = day.timestamp() + app.rng.uniform(3600, 80_000)
    journeys = []
    for row in app.rows[:RECORDINGS]:
        journeys.append(Browser(app, row).play())
        app.clock.wait(app.rng.uniform(2, 9))
    app.clock.staged = None
    if fault := app.verdict(app.visits, app.rows):
        raise RuntimeError(f"seed {app.seed}: the app rejects its own browser: {fault}")
    return journeys


def describe(app: App) -> str:
    steps = [f"{step.noun}[{' '.join(step.kinds)}]" for step in app.steps if step.kinds]
    return " ".join([*app.kinds, *steps])
