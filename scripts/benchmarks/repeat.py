"""Converting again: whether it gives the same scripts, and whether it passes every time. Arguments choose the parts."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import LOADSMITH, Figure, benchmark_apps, control, loadsmith, run_parts, running, started

CONVERSIONS = 30
# What an app appends to a file's address to tell its version: here a time, or a digest of one.
STAMP = re.compile(r"(?<=[?=])(\d{10}|[0-9a-f]{32})\b")
SCRIPTS = ["session.json", "jmeter/plan.jmx", "locust/locustfile.py"]


def convert(app: Path, data: Path, out: Path) -> Any:
    return loadsmith("convert", app / "journey.side", "--data", data, "--target", "jmeter,locust", "--out", out)


def left_out(summary: Any) -> set[str]:
    """The files that a conversion lists as not sent, or not sent as often."""
    differences = (difference for case in summary["test_cases"] for difference in case["differences"])
    return {name.split()[-1] for difference in differences for name in difference["requests"] if "." in name[-6:]}


def likeness(first: Path, second: Path, occasional: set[str]) -> str | None:
    """The files that one conversion lists as left out shift the lines and connections of the others' lists."""
    texts = [[(folder / script).read_text() for script in SCRIPTS] for folder in (first, second)]
    if texts[0] == texts[1]:
        return "the same"
    texts = [[STAMP.sub("", text) for text in each] for each in texts]
    if texts[0] == texts[1]:
        return "the same but for stamps"
    kept = [[line for line in each[-1].splitlines() if not any(path in line for path in occasional)] for each in texts]
    return "the same in Locust but for stamps and the files listed as left out" if kept[0] == kept[1] else None


def same() -> Iterator[Figure]:
    for app in benchmark_apps():
        control(app, "install")
        work = Path(tempfile.mkdtemp(prefix=f"same-{app.name}-"))
        header, *rows = (app / "users.csv").read_text().splitlines(keepends=True)
        (work / "users.csv").write_text("".join([header, *reversed(rows[4:9] + rows[12:14])]))
        with started(app):
            first = convert(app, app / "users.csv", work / "first")
        with started(app):
            pools = {"after a restart": app / "users.csv", "with other rows": work / "users.csv"}
            later = {name: convert(app, pool, work / name) for name, pool in pools.items()}
        for name, summary in later.items():
            changes = loadsmith("diff", work / "first", work / name, may_fail=True)["changes"]
            alike = likeness(work / "first", work / name, left_out(first) | left_out(summary))
            text = f"{app.name} {name}: {len(changes)} changes, scripts {alike or f'differ, see {work}'}"
            yield text, bool(alike) and not changes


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
