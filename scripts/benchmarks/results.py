"""Times `loadsmith run --from-results` against JMeter's report generator on one large file."""

import argparse
import json
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from common import LOADSMITH

MOST_MEGABYTES = 200
LEAST_SPEEDUP = 5
LOADSMITH_LIMIT_SECONDS = 5 * 60
JMETER_LIMIT_SECONDS = 30 * 60

ACTIONS = 25
USERS = 500
HEADER = (
    "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,"
    "failureMessage,bytes,sentBytes,grpThreads,allThreads,URL,Latency,IdleTime,Connect\n"
)
# The generator's percentiles cover only its latest 20,000 samples; tests/run.rs compares those.
COMPARED = {
    "count": "sampleCount",
    "errors": "errorCount",
    "mean_ms": "meanResTime",
    "min_ms": "minResTime",
    "max_ms": "maxResTime",
    "per_s": "throughput",
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    exit_code: int
    timed_out: bool


def write_samples(path: Path, count: int) -> None:
    """Actions of three requests and a transaction, with long-tailed times and 0.5% errors."""
    rng = random.Random(4)
    with path.open("w", encoding="utf-8") as out:
        out.write(HEADER)
        for index in range(count):
            action, part = divmod(index % (4 * ACTIONS), 4)
            elapsed = min(int(rng.lognormvariate(4.5 + action / ACTIONS, 1.0)), 60_000)
            code, success = ("200", "true") if rng.random() > 0.005 else ("500", "false")
            if part < 3:
                label, message = f"GET /page/{action}/{part}", "OK"
                url = f"http://127.0.0.1/page/{action}/{part}"
            else:
                label, url = f"Action {action}", "null"
                message = '"Number of samples in transaction : 3, number of failing samples : 0"'
            out.write(
                f"{1_700_000_000_000 + index // 2},{elapsed},{label},{code},{message},"
                f"Journey 1-{index % USERS + 1},text,{success},,2559,640,{USERS},{USERS},"
                f"{url},{elapsed // 2},0,0\n"
            )


def measure(command: list[str], output: Path, limit_seconds: int) -> Cost:
    """Runs the command beside its output file. The memory is the peak of its largest process."""
    started = time.monotonic()
    with output.open("wb") as out:
        child = subprocess.Popen(command, cwd=output.parent, stdout=out, start_new_session=True)
    timer = threading.Timer(limit_seconds, os.killpg, (child.pid, signal.SIGKILL))
    timer.start()
    try:
        _, status, usage = os.wait4(child.pid, 0)
    except KeyboardInterrupt:
        os.killpg(child.pid, signal.SIGKILL)
        raise
    finally:
        timer.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.monotonic() - started
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, peak_bytes / 1e6, child.returncode, seconds >= limit_seconds)


def disagreements(summary: Path, statistics: Path) -> list[str]:
    run = json.loads(summary.read_bytes())["runs"][0]
    ours = {row["label"]: row for row in [*run["transactions"], *run["requests"], run["total"]]}
    theirs = json.loads(statistics.read_bytes())
    if ours.keys() != theirs.keys():
        return ["the labels"]
    return [
        f"{name} of {label}"
        for label, row in ours.items()
        for name, their_name in COMPARED.items()
        if not math.isclose(row[name], theirs[label][their_name], rel_tol=1e-6)
    ]


def compare(jmeter: Path, samples: int, folder: Path) -> int:
    print(f"Writing {samples:,} samples", file=sys.stderr)
    write_samples(folder / "samples.jtl", samples)
    print("Running loadsmith", file=sys.stderr)
    summarise = [str(LOADSMITH), "run", "--from-results", "samples.jtl", "--results", "ours"]
    ours = measure(summarise, folder / "loadsmith.out", LOADSMITH_LIMIT_SECONDS)
    # The failed samples make it exit with 1.
    if not (folder / "ours/report.html").exists():
        print(f"loadsmith wrote no report (exit code {ours.exit_code})")
        return 1
    print("Running JMeter's report generator", file=sys.stderr)
    generate = [str(jmeter), "-g", "samples.jtl", "-o", "theirs"]
    theirs = measure(generate, folder / "jmeter.out", JMETER_LIMIT_SECONDS)
    statistics = folder / "theirs/statistics.json"
    if not theirs.timed_out and not statistics.exists():
        print((folder / "jmeter.out").read_text(encoding="utf-8", errors="replace"))
        print(f"JMeter wrote no report (exit code {theirs.exit_code})")
        return 1

    speedup = theirs.seconds / ours.seconds
    at_least = "over " if theirs.timed_out else ""
    differing = [] if theirs.timed_out else disagreements(folder / "ours/summary.json", statistics)
    agreement = "not compared" if theirs.timed_out else ", ".join(differing) or "none"
    print(f"samples      {samples:,} ({(folder / 'samples.jtl').stat().st_size / 1e6:.0f} MB)")
    print(f"loadsmith    {ours.seconds:.1f} s, {ours.megabytes:.0f} MB (target: under {MOST_MEGABYTES} MB)")
    print(f"JMeter       {at_least}{theirs.seconds:.1f} s, {theirs.megabytes:.0f} MB")
    print(f"speed-up     {at_least}{speedup:.1f} (target: {LEAST_SPEEDUP} or more)")
    print(f"differences  {agreement}")
    return int(ours.megabytes >= MOST_MEGABYTES or speedup < LEAST_SPEEDUP or bool(differing))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="?", type=int, default=10_000_000)
    arguments = parser.parse_args()
    jmeter = Path(os.environ.get("JMETER_HOME", ""), "bin/jmeter").resolve()
    if arguments.samples < 1:
        parser.error("give one sample or more")
    if not jmeter.is_file():
        parser.error("set JMETER_HOME to JMeter's folder")
    with tempfile.TemporaryDirectory() as folder:
        return compare(jmeter, arguments.samples, Path(folder))


if __name__ == "__main__":
    sys.exit(main())
