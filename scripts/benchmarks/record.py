"""Times one recording of each app beside selenium-side-runner through mitmdump.

An app is a folder with `app` (install, start, stop), `journey.side` and `users.csv`.
"""

import argparse
import csv
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

TARGET = 1.3
LOADSMITH = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "release/loadsmith").resolve()
LONGEST_RUN = 180


def run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


def time_loadsmith(app: Path, work: Path) -> float:
    started = time.monotonic()
    options = ["--replays", "1", "--no-verify"]
    run(LOADSMITH, "convert", app / "journey.side", "--data", app / "users.csv", "--out", work / "out", *options)
    return time.monotonic() - started


def script_with_data(app: Path, work: Path) -> Path:
    """The runner takes no data file, and wants full paths for uploads."""
    project = json.loads((app / "journey.side").read_text())
    with (app / "users.csv").open(newline="", encoding="utf-8") as file:
        row = next(csv.DictReader(file))
    stores = [{"id": name, "command": "store", "target": value, "value": name} for name, value in row.items()]
    for test in project["tests"]:
        for command in test["commands"]:
            if command["command"] == "type" and command["value"] and (app / command["value"]).is_file():
                command["value"] = str(app / command["value"])
        test["commands"][:0] = stores
    path = work / "journey.side"
    path.write_text(json.dumps(project))
    return path


def runner_settings(port: int, work: Path) -> Path:
    switches = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "disable-extensions"]
    switches += ["disable-background-networking", "disable-component-update", "disable-dev-shm-usage"]
    switches += [f"proxy-server=http://127.0.0.1:{port}", "proxy-bypass-list=<-loopback>"]
    switches += ["no-sandbox"] if os.geteuid() == 0 else []
    options = {"args": switches, "binary": shutil.which("chromium") or shutil.which("google-chrome")}
    path = work / "settings.yml"
    path.write_text(json.dumps({"capabilities": {"browserName": "chrome", "goog:chromeOptions": options}}))
    return path


def start_mitmdump(work: Path) -> tuple[subprocess.Popen[bytes], int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Without streaming, an event stream would hold one of the browser's connections for good.
    addon = work / "addon.py"
    addon.write_text(
        "from mitmproxy import http\n"
        "def http_connect(flow):\n    flow.response = http.Response.make(403)\n"
        "def request(flow):\n"
        "    if flow.request.host != '127.0.0.1':\n        flow.response = http.Response.make(403)\n"
        "def responseheaders(flow):\n"
        "    flow.response.stream = 'event-stream' in flow.response.headers.get('content-type', '')\n"
    )
    command = ["mitmdump", "-q", "--listen-host", "127.0.0.1", "-p", str(port), "-w", str(work / "flows")]
    proxy = subprocess.Popen([*command, "-s", str(addon)], stdout=subprocess.DEVNULL)
    deadline = time.monotonic() + 30
    while proxy.poll() is None and time.monotonic() < deadline:
        with socket.socket() as attempt:
            if attempt.connect_ex(("127.0.0.1", port)) == 0:
                return proxy, port
        time.sleep(0.05)
    proxy.kill()
    sys.exit("mitmdump did not start")


def time_peer(app: Path, work: Path) -> float:
    """From the runner's start to its verdict. The proxy's start and the runner's exit are not counted."""
    proxy, port = start_mitmdump(work)
    try:
        command = ["timeout", str(LONGEST_RUN), "selenium-side-runner", "--config-file"]
        command += [str(runner_settings(port, work)), str(script_with_data(app, work))]
        started = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as runner:
            lines = [(time.monotonic() - started, line) for line in runner.stdout or []]
    finally:
        proxy.terminate()
        proxy.wait()
    verdicts = [seconds for seconds, line in lines if "Finished test" in line and "Success" in line]
    if not verdicts:
        raise RuntimeError("".join(line for _, line in lines)[-2000:])
    return verdicts[-1]


def on_fresh_app(app: Path, measure: Callable[[Path, Path], float]) -> float:
    """The runner now and then loses a race with the page; such a run is repeated, not counted."""
    for attempts_left in reversed(range(4)):
        run(app / "app", "start")
        try:
            with tempfile.TemporaryDirectory() as work:
                return measure(app, Path(work))
        except RuntimeError as failure:
            if not attempts_left:
                sys.exit(f"selenium-side-runner failed on {app.name}:\n{failure}")
        finally:
            run(app / "app", "stop")
    raise AssertionError


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", type=Path, help="default: those in ../shared/apps")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    apps = [app.resolve() for app in arguments.apps or sorted(p.parent for p in Path("../shared/apps").glob("*/app"))]
    if not apps:
        parser.error("no apps were found")

    lines, ratios = [f"{'app':<12}{'loadsmith':>10}{'peer':>8}{'ratio':>7}"], []
    for app in apps:
        run(app / "app", "install")
        rounds = [(on_fresh_app(app, time_loadsmith), on_fresh_app(app, time_peer)) for _ in range(arguments.rounds)]
        own, peer = (statistics.median(times) for times in zip(*rounds))
        ratios.append(peer / own)
        lines.append(f"{app.name:<12}{own:>9.2f}s{peer:>7.2f}s{peer / own:>7.2f}")
        print(lines[-1], file=sys.stderr)
    mean = statistics.geometric_mean(ratios)
    print(*lines, f"geometric mean {mean:.2f}, target {TARGET} (medians of {arguments.rounds})", sep="\n")
    return 0 if mean >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
