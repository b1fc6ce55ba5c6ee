"""Converting again: whether it gives the same scripts, and whether it passes every time. Arguments choose the parts."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import LOADSMITH, Figure, benchmark_apps, control, loadsmith, run_parts, running, started

CONVERSIONS = 30
# What an app appends to a file's address to tell its version: here a time, or a digest of one.
STAMP = re.compile(r"(?<=[?=])(\d{10}|[0-9a-f]{32})\b")
SCRIPTS = ["session.json", "jmeter/plan.jmx", "locust/locustfile.py"]


def convert(app: Path, data: Path, out: Path) -> None:
    loadsmith("convert", app / "journey.side", "--data", data, "--target", "jmeter,locust", "--out", out)


def same() -> Iterator[Figure]:
    for app in benchmark_apps():
        control(app, "install")
        work = Path(tempfile.mkdtemp(prefix=f"same-{app.name}-"))
        header, *rows = (app / "users.csv").read_text().splitlines(keepends=True)
        (work / "users.csv").write_text("".join([header, *reversed(rows[4:9] + rows[12:14])]))
        with started(app):
            convert(app, app / "users.csv", work / "first")
        with started(app):
            convert(app, app / "users.csv", work / "after a restart")
            convert(app, work / "users.csv", work / "with other rows")
        for name in "after a restart", "with other rows":
            changes = loadsmith("diff", work / "first", work / name, may_fail=True)["changes"]
            pairs = [[(work / folder / script).read_text() for folder in ("first", name)] for script in SCRIPTS]
            is_same = all(STAMP.sub("", first) == STAMP.sub("", second) for first, second in pairs)
            likeness = "the same" if all(first == second for first, second in pairs) else "the same but for stamps"
            text = (
                f"{app.name} {name}: {len(changes)} changes, scripts {likeness if is_same else f'differ, see {work}'}"
            )
            yield text, is_same and not changes


def steady() -> Iterator[Figure]:
    """With one core kept busy."""
    for app in benchmark_apps()[:2]:
        control(app, "install")
        passed = 0
        with running("sh", "-c", "while :; do :; done"), tempfile.TemporaryDirectory() as out:
            for _ in range(CONVERSIONS):
                with started(app):
                    command = [
                        LOADSMITH,
                        "convert",
                        app / "journey.side",
                        "--data",
                        app / "users.csv",
                        "--out",
                        Path(out),
                    ]
                    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
                passed += done.returncode == 0
                sys.stderr.write(done.stderr[-2000:] if done.returncode else "")
        yield f"{app.name}: {passed} of {CONVERSIONS} conversions in a row passed", passed == CONVERSIONS


sys.exit(run_parts({"same": same, "steady": steady}))
