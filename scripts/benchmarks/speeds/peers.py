"""selenium-side-runner and mitmdump."""

import csv
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import free_ports, running

LONGEST_RUN = 180


def script_with_data(script: Path, work: Path) -> Path:
    """The runner takes no data file, and wants full paths for uploads."""
    project, app = json.loads(script.read_text()), script.parent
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


@contextmanager
def mitmdump(work: Path) -> Iterator[tuple[int, int]]:
    """Gives its process id and its port."""
    (port,) = free_ports(1)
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
    with running(*command, "-s", addon, port=port, stderr=subprocess.DEVNULL) as proxy:
        yield proxy.pid, port


def time_runner(script: Path, work: Path) -> float:
    """From the runner's start to its last verdict. The proxy's start and the runner's exit are not counted."""
    with mitmdump(work) as (_, port):
        command = ["timeout", str(LONGEST_RUN), "selenium-side-runner", "--config-file"]
        command += [str(runner_settings(port, work)), str(script_with_data(script, work))]
        started = time.monotonic()
        tests, output = len(json.loads(script.read_text())["tests"]), ""
        # `timeout` leads a process group, and passes the signal on to it. The runner would linger for half a minute.
        with running(*command, stderr=subprocess.STDOUT) as runner:
            for line in runner.stdout or []:
                output += line
                tests -= "Finished test" in line and "Success" in line
                if not tests:
                    return time.monotonic() - started
    raise RuntimeError(output[-2000:])
