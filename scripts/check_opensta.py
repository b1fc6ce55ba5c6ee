"""Converts each app for OpenSTA, plays the script in the SCL interpreter, and checks what the app stored.

An app is a folder with `app` (install, start, effects, stop), `journey.side` and `users.csv`.
"""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "release").resolve()


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=1200, check=False)


def control(app: Path, verb: str) -> None:
    done = run(app / "app", verb)
    if done.returncode:
        sys.exit(done.stderr)


def passes(app: Path, out: Path) -> bool:
    with (app / "users.csv").open(newline="", encoding="utf-8") as file:
        wanted = sorted(f"{row['username']}\t{row['title']}\t{row['note']}" for row in csv.DictReader(file))
    control(app, "start")
    inputs = [app / "journey.side", "--data", app / "users.csv"]
    converted = run(PROGRAMS / "loadsmith", "convert", *map(str, inputs), "--target", "opensta", "--out", out)
    if converted.returncode:
        print(f"{app.name}:", *(line for line in converted.stderr.splitlines() if "×" in line), sep="\n")
        return False
    control(app, "start")
    played = run(PROGRAMS / "scl-check", out / "opensta", "--users", str(len(wanted)))
    stored = sorted(run(app / "app", "effects").stdout.splitlines())
    print(f"{app.name}: {len(set(stored) & set(wanted))}/{len(wanted)} journeys stored, {len(stored)} records")
    if played.returncode:
        print(played.stdout[-2000:], played.stderr[-2000:])
    return stored == wanted and not played.returncode


def main() -> int:
    failed = 0
    for app in (Path(argument).resolve() for argument in sys.argv[1:]):
        control(app, "install")
        try:
            with tempfile.TemporaryDirectory() as work:
                failed += not passes(app, Path(work, "out"))
        finally:
            run(app / "app", "stop")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
