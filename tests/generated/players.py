"""Runs loadsmith and the load tools. Each function returns why the program reported failure, or None."""

import csv
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from stored import TEST

TIME_LIMIT = 120
MESSAGE_LENGTH = 260
USERS, LOOPS = 2, 2


def run(command: Sequence[str | Path], folder: Path, log: str) -> str | None:
    """Keeps the program's output in `log`."""
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=TIME_LIMIT, check=False
        )
    except subprocess.TimeoutExpired:
        return f"no end after {TIME_LIMIT} s"
    output = done.stdout + done.stderr
    (folder / log).write_text(output)
    return (first_complaint(output) or f"exit code {done.returncode}") if done.returncode else None


def first_complaint(output: str) -> str:
    """loadsmith's first error, or else the end of the output."""
    error = output.partition("×")[2].replace(f'test "{TEST}":', "") or output[-MESSAGE_LENGTH:]
    return " ".join(re.split("×|help:", error)[0].replace("│", "").split())[:MESSAGE_LENGTH]


def convert(loadsmith: Path, folder: Path, target: str, allowed_host: str) -> str | None:
    command = ["convert", "app.side", "--data", "users.csv", "--out", "out", "--from-recordings", "--target", target]
    return run([loadsmith, *command, *(["--allow-host", allowed_host] if allowed_host else [])], folder, "convert.log")


def verify(loadsmith: Path, folder: Path) -> str | None:
    return run([loadsmith, "verify", "out"], folder, "verify.log")


def jmeter(folder: Path) -> str | None:
    home = os.environ.get("JMETER_HOME")
    program = Path(home, "bin", "jmeter") if home else "jmeter"
    load = [f"-Jusers={USERS}", f"-Jloops={LOOPS}", "-Jrampup=0", "-Jthink=0"]
    if failure := run([program, "-n", "-t", "out/jmeter/plan.jmx", "-l", "samples.csv", *load], folder, "engine.log"):
        return failure
    if not (folder / "samples.csv").exists():
        return "JMeter wrote no samples"
    with (folder / "samples.csv").open(newline="", encoding="utf-8", errors="replace") as file:
        failed = [sample for sample in csv.DictReader(file) if sample["success"] != "true"]
    return f"{failed[0]['label']}: {failed[0]['failureMessage'] or failed[0]['responseMessage']}" if failed else None


def locust(folder: Path) -> str | None:
    load = ["-u", str(USERS), "-r", str(USERS), "--loops", str(LOOPS), "--think", "0", "--only-summary"]
    failure = run(["locust", "-f", "out/locust/locustfile.py", "--headless", *load], folder, "engine.log")
    if failure and (folder / "engine.log").exists():
        report = (folder / "engine.log").read_text().partition("Error report")[2].splitlines()
        return " ".join(report[3].split()) if len(report) > 3 else failure
    return failure


ENGINES = {"jmeter": jmeter, "locust": locust}
