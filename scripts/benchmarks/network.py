"""Network conditions: coverage and its cost, the follow-ups, the shaper's delays, and runs of generated conditions.

An app is a folder with `app` (install, start, stop), `journey.side` and `users.csv`.
"""

import argparse
import csv
import json
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from common import SHOP, Figure, control, loadsmith, sample, started

PARTS = ["coverage", "follow-ups", "delays", "landings"]
REPEATS = 30
NOISE = 0.1
# Stalls near zero have no meaningful ratio.
NOISE_POINTS = 1.0
# Mean waits of 10, 15 and 44 ms.
CONDITIONS = [("ten", 12, 10, 62.3), ("fifteen", 6, 5, 70), ("longest", 6, 50, 5.4)]
DELAY_LOAD = ["--users", 4, "--duration", "45s", "--rampup", "10s", "--think", 0]
WARM_UP_MS = 10_000
LANDING_USERS, LANDING_LOOPS = 5, 4


def pairs(test: dict[str, Any]) -> list[tuple[Any, ...]]:
    band, subject, rate, stations = (
        test["aim"]["class"]["below"],
        test["aim"]["subject"],
        test["rate"],
        test["stations"],
    )
    return [(band, None, rate, stations), (band, subject, None, stations), (band, subject, rate, None)]


def coverage(name: str, out: Path) -> Iterator[Figure]:
    """Counts the pairs from the tests themselves. Each of the others must be named as a gap."""
    began = time.monotonic()
    loadsmith("network", "generate", out, "--coverage", "ueii")
    own_seconds = time.monotonic() - began
    suite = loadsmith("network", "generate", out, "--coverage", "ueii", "--compare-random", REPEATS)
    random_seconds = (time.monotonic() - began - 2 * own_seconds) / REPEATS
    subjects = len(json.loads((out / "saved/network.json").read_text())["steps"])
    per_class = 8 * 6 + subjects * (8 + 6)
    never = sum(1 if len(gap) > 1 else per_class for gap in suite["cannot_occur"])
    wanted = len(suite["classes"]) * per_class - never - len(suite["borderline"])
    covers = Counter(pair for test in suite["networks"] for pair in pairs(test))
    redundant = sum(all(covers[pair] > 1 for pair in pairs(test)) for test in suite["networks"])
    yield (
        f"{name}, UEII: {len(suite['networks'])} tests cover {len(covers)} of {wanted} pairs, {redundant} redundant; "
        f"{never} pairs cannot occur and {len(suite['borderline'])} are borderline",
        len(covers) == wanted and redundant == 0,
    )
    mean = {key: statistics.mean(tried[key] for tried in suite["random"]) for key in suite["random"][0]}
    share = suite["evaluations"] / mean["evaluations"]
    complete = sum(tried["coverage_percent"] == 100 for tried in suite["random"])
    yield (
        f"{name}, evaluations: {suite['evaluations']} ({own_seconds:.2f} s for the command) against "
        f"{mean['evaluations']:.0f} at random ({random_seconds:.2f} s), a share of {share:.3f} (target: 0.2). Random: "
        f"complete in {complete} of {REPEATS}, {mean['coverage_percent']:.1f}% covered, {mean['infeasible']:.0f} "
        f"infeasible draws, {mean['redundant'] / mean['evaluations']:.1%} redundant",
        share <= 0.2,
    )


def follow_ups() -> Iterator[Figure]:
    """Then simulates each follow-up after all, to see whether its relation is a sound oracle."""
    suite = loadsmith("network", "generate", "--stream", "--coverage", "ueii")
    seeds = {test["id"]: test for test in suite["networks"] if "aim" in test}
    derived = [test for test in suite["networks"] if "follows" in test]
    each = suite["evaluations"] / len(seeds)
    # Seeds in one cell can have the same follow-up, whose expected value would be found once.
    inputs = ("rate", "stations", "lambda")
    distinct = len({(seeds[test["follows"]["seed"]]["aim"]["subject"], *map(test.get, inputs)) for test in derived})
    yield (
        f"streaming: {len(seeds)} seeds took {suite['evaluations']} simulations, {each:.1f} each; {len(derived)} "
        f"follow-ups, {distinct} of them distinct, took none. That saves {distinct} simulations for expected values, "
        f"or {each * distinct:.0f} at the cost of a seed: {distinct / (distinct + len(seeds)):.0%} of the suite's",
        bool(derived),
    )
    held: Counter[str] = Counter()
    for test in derived:
        aim, relation = seeds[test["follows"]["seed"]]["aim"], test["follows"]["relation"]
        options = [f"--{key}={test[key]}" for key in inputs]
        player = loadsmith("network", "predict", *options, "--stream", "--buffer", aim["subject"].split()[1])
        worse_by = player["players"][0]["percent_stalled"] - aim["predicted"]
        miss = abs(worse_by) if relation == "equal_wait" else -worse_by
        held[relation] += miss <= max(NOISE * aim["predicted"], NOISE_POINTS)
    counts = Counter(test["follows"]["relation"] for test in derived)
    shown = ", ".join(f"{relation} {held[relation]} of {count}" for relation, count in counts.items())
    yield f"streaming, relations that hold for the simulated player's stalls: {shown}", True


class Empty(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


def request_times(out: Path, *options: object) -> tuple[Any, list[int], float]:
    """The run, the times of its requests after the warm-up, and the bytes of one."""
    outcome = loadsmith("run", out, *DELAY_LOAD, *options)
    with Path(outcome["results"], "results.jtl").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["label"] == "GET /"]
    rows = [row for row in rows if int(row["timeStamp"]) >= int(rows[0]["timeStamp"]) + WARM_UP_MS]
    size = statistics.median(int(row["bytes"]) + int(row["sentBytes"]) for row in rows)
    return outcome["runs"][0], [int(row["elapsed"]) for row in rows], size


def delays(work: Path) -> Iterator[Figure]:
    """A delay is what JMeter measures, less the unshaped time and the time that the bytes need at the bandwidth."""
    out = work / "delays"
    (out / "saved").mkdir(parents=True)
    networks = [dict(zip(("id", "rate", "stations", "lambda"), condition)) for condition in CONDITIONS]
    (out / "saved/network.json").write_text(json.dumps({"version": 1, "networks": networks}))
    with ThreadingHTTPServer(("127.0.0.1", 0), Empty) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        request = {"name": "GET /", "role": "document", "connection": 1, "method": "GET", "statuses": [200]}
        request |= {"url": [{"origin": "base_url"}, "/"], "headers": []}
        action = {"name": "Ask", "command": "open", "step": 1, "requests": [request] * 50}
        origins = [{"name": "base_url", "url": f"http://127.0.0.1:{server.server_port}"}]
        session = {"version": 1, "name": "Delays", "trust": "system", "origins": origins, "pools": []}
        session["test_cases"] = [{"name": "Visit", "steps": [{"action": action}]}]
        (out / "session.json").write_text(json.dumps(session))
        loadsmith("render", out)
        _, plain, size = request_times(out, "--rate", "2/s")
        for name, *_ in CONDITIONS:
            run, times, _ = request_times(out, "--network", name)
            model = run["network"]
            mean = statistics.mean(times) - statistics.mean(plain) - size * 8 / model["bandwidth_mbps"] / 1000
            deviation = statistics.stdev(times)
            wanted_mean, wanted_deviation = model["wait_mean_us"] / 1000, model["wait_sd_us"] / 1000
            errors = mean / wanted_mean - 1, deviation / wanted_deviation - 1
            yield (
                f"delays of {wanted_mean:.2f} ± {wanted_deviation:.2f} ms: {mean:.2f} ± {deviation:.2f} over "
                f"{len(times)} requests, {errors[0]:+.1%} and {errors[1]:+.1%} (target: within 10%; "
                f"unshaped {statistics.mean(plain):.2f} ms)",
                max(map(abs, errors)) <= 0.1,
            )
        server.shutdown()


def landings(name: str, out: Path, count: int, uses_baseline: bool) -> Iterator[Figure]:
    """Runs every condition of UE, and a seeded sample of those of UEII. Each sample of the aimed-at step is a case."""
    load = ["--users", LANDING_USERS, "--loops", LANDING_LOOPS, "--think", 0.1, "--rampup", "5s"]
    source = ["--baseline", loadsmith("run", out, *load)["results"]] if uses_baseline else []
    for criterion in ("ue", "ueii"):
        tests = loadsmith("network", "generate", out, "--coverage", criterion, *source)["networks"]
        for test in tests if criterion == "ue" else random.Random(1).sample(tests, min(count, len(tests))):
            outcome = loadsmith("run", out, *load, "--network", test["id"])
            aim, band = test["aim"], test["aim"]["class"]
            with Path(outcome["results"], "results.jtl").open(newline="") as file:
                times = [int(row["elapsed"]) / 1000 for row in csv.DictReader(file) if row["label"] == aim["subject"]]
            landed = sum(band["from"] <= seconds < band["below"] for seconds in times)
            yield (
                f"{name}, {criterion.upper()} {test['id']}, {aim['subject']} in {band['from']:g} to {band['below']:g} "
                f"s: predicted {aim['predicted']:.2f}, median {statistics.median(times):.2f}, {landed} of {len(times)} "
                "in class (target: 90%)",
                landed >= 0.9 * len(times),
            )


@contextmanager
def running(app: Path | None) -> Iterator[list[str | Path]]:
    """Gives what `convert` needs. None is the sample shop."""
    if app is None:
        with sample("sample-shop", 0) as url:
            yield [SHOP / "journey.side", "--data", SHOP / "users.csv", "--base-url", url]
        return
    control(app, "install")
    with started(app):
        yield [app / "journey.side", "--data", app / "users.csv"]


def figures(arguments: argparse.Namespace, work: Path) -> Iterator[Figure]:
    parts = arguments.only or PARTS
    if "follow-ups" in parts:
        yield from follow_ups()
    if "delays" in parts:
        yield from delays(work)
    for app in arguments.apps if {"coverage", "landings"} & set(parts) else []:
        name = app.name if app else "shop"
        with running(app) as inputs:
            loadsmith("convert", *inputs, "--out", work / name)
            if "coverage" in parts:
                yield from coverage(name, work / name)
            if "landings" in parts:
                yield from landings(name, work / name, arguments.sample, arguments.baseline)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", help="folders, or `shop`; default: the shop and ../shared/apps/django")
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--sample", type=int, default=6, help="how many UEII conditions to run besides those of UE")
    parser.add_argument("--baseline", action="store_true", help="generate from an unshaped run, not the recordings")
    arguments = parser.parse_args()
    names = arguments.apps or ["shop", *filter(os.path.isdir, ["../shared/apps/django"])]
    arguments.apps = [None if name == "shop" else Path(name).resolve() for name in names]
    found = []
    with tempfile.TemporaryDirectory() as work:
        for figure in figures(arguments, Path(work)):
            found.append(figure)
            print(figure[0], file=sys.stderr)
    print(*(text + ("" if is_met else "  MISSED") for text, is_met in found), sep="\n")
    return 0 if all(is_met for _, is_met in found) else 1


if __name__ == "__main__":
    sys.exit(main())
