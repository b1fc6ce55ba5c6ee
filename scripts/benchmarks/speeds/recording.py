"""One recording, beside selenium-side-runner through mitmdump. A `users.csv` lies beside each script."""

import json
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from common import LOADSMITH, SHOP, Cost, Figure, benchmark_apps, control, cost_of, sample, started

from .peers import time_runner

ROUNDS = 3
SUITE_SIZE = 14

Setting = Callable[[], AbstractContextManager[object]]


def record(script: Path, work: Path) -> Cost:
    options = ["--data", script.with_name("users.csv"), "--out", work / "out", "--replays", 1, "--no-verify"]
    return cost_of(LOADSMITH, "convert", script, *options)


def round_of_both(script: Path, setting: Setting) -> tuple[float, float, float]:
    """The runner now and then loses a race with the page; such a run is repeated, not counted."""
    with setting(), tempfile.TemporaryDirectory() as work:
        own = record(script, Path(work))
    for _ in range(4):
        try:
            with setting(), tempfile.TemporaryDirectory() as work:
                return own.seconds, time_runner(script, Path(work)), own.peak_mb
        except RuntimeError as failure:
            output = str(failure)
    sys.exit(f"selenium-side-runner failed on {script}:\n{output}")


def compare(name: str, script: Path, setting: Setting) -> tuple[str, float]:
    own, peer, peak = map(statistics.median, zip(*(round_of_both(script, setting) for _ in range(ROUNDS))))
    return (
        f"{name}: {own:.2f} s (largest process {peak:.0f} MB) against {peer:.2f} s: {peer / own:.2f} times",
        peer / own,
    )


def apps(target: float) -> Iterator[Figure]:
    ratios = []
    for app in benchmark_apps():
        control(app, "install")
        text, ratio = compare(app.name, app / "journey.side", partial(started, app))
        ratios.append(ratio)
        yield text, True
    mean = statistics.geometric_mean(ratios)
    yield (
        f"recording: {mean:.2f} times as fast, as a geometric mean of medians of {ROUNDS} (target: {target})",
        mean >= target,
    )


def suite() -> Iterator[Figure]:
    """Each test case signs in to the shop, and goes further along its journey than the one before."""
    project = json.loads((SHOP / "journey.side").read_text())
    commands = project["tests"][0]["commands"]
    ends = [len(commands) - number * len(commands) // (SUITE_SIZE + 6) for number in reversed(range(SUITE_SIZE))]
    tests = [{"id": str(end), "name": f"Up to {end}", "commands": commands[:end]} for end in ends]
    suites = [{"id": "all", "name": "All", "timeout": 300, "parallel": False, "tests": [test["id"] for test in tests]}]
    with sample("sample-shop", 0) as url, tempfile.TemporaryDirectory() as work:
        script = Path(shutil.copytree(SHOP, Path(work, "shop")), "journey.side")
        script.write_text(json.dumps(project | {"url": url, "tests": tests, "suites": suites}))
        text, ratio = compare(f"suite of {len(tests)}", script, nullcontext)
    yield f"{text} (target: 2)", ratio >= 2
