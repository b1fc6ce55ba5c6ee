"""The adaptive workload and remote engines, on real JMeter. Arguments choose among: labels, limit, remote, hold."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import urlopen

from common import SHOP, Figure, free_ports, loadsmith, run_parts, sample

HIGH_SEED = 10


class Counter(NamedTuple):
    name: str
    clerks: int
    service_ms: int
    room: int

    def slowdown_ms(self) -> float:
        """Users who never pause queue for the clerks, so each answer takes users / clerks service times."""
        return (max(HIGH_SEED / self.clerks, 1) - 1) * self.service_ms


# The slowest do not slow down at all, and two slow down without being among the five that do so most.
COUNTERS = [
    Counter("Archive", 50, 1100, 200),
    Counter("Basket", 3, 120, 44),
    Counter("Catalogue", 8, 400, 200),
    Counter("Delivery", 1, 60, 27),
    Counter("Export", 50, 1000, 200),
    Counter("Feedback", 4, 140, 33),
    Counter("Gifts", 9, 600, 200),
    Counter("History", 2, 110, 38),
    Counter("Invoice", 50, 900, 200),
    Counter("Journal", 2, 90, 23),
]
SENSITIVE = sorted(COUNTERS, key=Counter.slowdown_ms)[len(COUNTERS) // 2 :]


def test_case(number: int, counter: Counter) -> dict[str, Any]:
    url = [{"origin": "base_url"}, f"/{number}"]
    request = {"name": f"GET /{number}", "role": "document", "connection": 1, "method": "GET", "url": url}
    action = {"name": "Ask", "command": "open", "step": 1, "requests": [request | {"headers": [], "statuses": [200]}]}
    return {"name": counter.name, "steps": [{"action": action}]}


def adapt(options: str) -> Any:
    """One run against an app of its own."""
    settings = (f"{counter.clerks},{counter.service_ms},{counter.room}" for counter in COUNTERS)
    with tempfile.TemporaryDirectory() as out, sample("sample-counters", *settings) as url:
        session = {"version": 1, "name": "Counters", "trust": "system", "origins": [{"name": "base_url", "url": url}]}
        cases = [test_case(number, counter) for number, counter in enumerate(COUNTERS)]
        Path(out, "session.json").write_text(json.dumps(session | {"pools": [], "test_cases": cases}))
        loadsmith("render", out)
        return loadsmith("run", out, "--adapt", "--think", "0", *options.split(), may_fail=True)


def labels() -> Iterator[Figure]:
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(adapt, ["--duration 30s --max-users 100"] * 10))
    right = sum(counter.name in run["sensitive"] for run in runs for counter in SENSITIVE)
    total = len(runs) * len(SENSITIVE)
    yield f"labels: {right} of {total} right over ten runs of 30 s at 20/80 (target: 95%)", right >= 0.95 * total


def limit() -> Iterator[Figure]:
    strategies = ["bisect", "min", "max", "random"]
    with ThreadPoolExecutor(len(strategies)) as pool:
        runs = pool.map(adapt, (f"--duration 4m --interval 4s --strategy {strategy}" for strategy in strategies))
        courses = {strategy: run["adaptive"] for strategy, run in zip(strategies, runs)}
    needed = {}
    for strategy, course in courses.items():
        # One that never got there needs more intervals than it had.
        had = sum(interval["phase"] == 2 for interval in course["intervals"])
        needed[strategy] = course["stable_after_intervals"] or had + 1
        users = ", ".join(f"{course['held_users'].get(counter.name)}/{counter.room}" for counter in SENSITIVE)
        when = f"{course['stable_after_intervals']} of {had} intervals, at {course['stable_after_seconds']} s"
        yield f"{strategy}: {course['finding']} after {when}; users/capacity {users}", True
    found = courses["bisect"]
    worst = max(abs(found["held_users"].get(counter.name, 0) / counter.room - 1) for counter in SENSITIVE)
    is_near = found["finding"] == "stable" and worst <= 0.1
    yield f"limit: the worst test case is {worst:.1%} from its capacity (target: 10%)", is_near
    share = needed.pop("bisect") / min(needed.values())
    yield f"speed: {share:.0%} of the intervals of the best other strategy (target: 50%)", share <= 0.5


def convert_shop(out: str, shop: str, settings: str, data: Path = SHOP / "users.csv") -> None:
    Path(out, "loadsmith.toml").write_text(settings)
    loadsmith("convert", SHOP / "journey.side", "--data", data, "--base-url", shop, "--out", out)


def orders(shop: str) -> Any:
    with urlopen(f"{shop}/stored-orders", timeout=30) as response:
        return json.load(response)


@contextmanager
def engine(keys: str, hidden: str) -> Iterator[str]:
    """In its mount namespace an empty file system covers `hidden`."""
    [port] = free_ports(1)
    cover = 'mount -t tmpfs none "$0" && ! test -e "$0/session.json" && exec "$@"'
    java = ["java", "-Djava.rmi.server.hostname=127.0.0.1", f"-Dserver_port={port}", "-jar"]
    jmeter = [f"{os.environ['JMETER_HOME']}/bin/ApacheJMeter.jar", "-s", "-j", f"{port}.log"]
    command = ["unshare", "-rm", "sh", "-c", cover, hidden, *java, *jmeter]
    with subprocess.Popen(command, cwd=keys, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not any("Created remote object" in line for line in server.stdout or []):
                sys.exit("an engine did not start")
            time.sleep(5)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def remote() -> Iterator[Figure]:
    with ExitStack() as stack:
        out, keys = (stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(2))
        shop = stack.enter_context(sample("sample-shop", "0"))
        convert_shop(out, shop, '[workload]\npool = "once"\n')
        before = orders(shop)
        keystore = f"{os.environ['JMETER_HOME']}/bin/create-rmi-keystore.sh"
        subprocess.run(["sh", keystore, "-dname", "CN=rmi", "-keypass", "changeit"], cwd=keys, check=True)
        hosts = ",".join(stack.enter_context(engine(keys, out)) for _ in range(2))
        load = "--users 7 --loops 2 --think 0.02".split()
        run = loadsmith("run", out, "--remote", hosts, *load, may_fail=True, cwd=keys)
        stored = orders(shop)
        with Path(run["results"], "results.jtl").open() as samples:
            used = {row["threadName"].split("-")[0] for row in csv.DictReader(samples)} & set(hosts.split(","))
    with (SHOP / "users.csv").open(newline="") as file:
        rows = {row["username"]: (row["address"], [row["message"].splitlines()]) for row in csv.DictReader(file)}
    new = stored[len(before) :]
    right = sum(rows[it["user"]] == (it["address"], [text.splitlines() for text in it["messages"]]) for it in new)
    twice = len(stored) - len({order["user"] for order in stored})
    text = f"remote: {len(used)} engines stored {len(new)} of 14 orders, {right} right, {twice} rows used twice"
    yield text, run["passed"] and (len(used), len(new), right, twice) == (2, 14, 14, 0)


def jmeter_memory_mib(out: str) -> float:
    """The peak so far, of the JMeter that works in `out`."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(out):
                return int((process / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return 0


def hold() -> Iterator[Figure]:
    users, rampup, seconds, memory = 2000, 60, 300, 0.0
    with tempfile.TemporaryDirectory() as out, sample("sample-shop", "0") as shop, ThreadPoolExecutor(1) as pool:
        convert_shop(out, shop, "")
        options = f"--users {users} --rampup {rampup}s --duration {rampup + seconds + 5}s"
        running = pool.submit(loadsmith, "run", out, *options.split(), may_fail=True)
        while not running.done():
            memory = max(memory, jmeter_memory_mib(out))
            time.sleep(2)
        outcome, stored = running.result(), len(orders(shop))
    run = outcome["runs"][0]
    step = run["series"][1]["second"]
    held = step * sum(point["users"] == users for point in run["series"])
    text = f"hold: {users} users for {held} s, {run['failed_samples']} of {run['samples']} samples failed"
    yield f"{text}, {stored} orders (target: {seconds} s, none)", outcome["passed"] and held >= seconds
    cores = run["generator_cpu_percent"] / 100 * len(os.sched_getaffinity(0))
    yield f"cost: {cores:.2f} cores and {memory:.0f} MiB, at {run['total']['per_s']:.0f} requests a second", True


sys.exit(run_parts({part.__name__: part for part in (labels, limit, remote, hold)}))
