"""JMeter's processor time for one journey: with our plan, with a plain plan of the same requests, and a browser's.

Both plans run against a stand-in that answers as the app did in one recording, as the app would refuse the plain one.
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Container, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

from common import Figure, benchmark_apps, control, cpu_seconds, running, started

from .recording import record

USERS, WARM_UP_SECONDS, SECONDS = 4, 25, 10
SAMPLER = """<HTTPSamplerProxy guiclass="HttpTestSampleGui" testname="{method}"><stringProp name="HTTPSampler.method">{method}</stringProp>
<stringProp name="HTTPSampler.path">{url}</stringProp><boolProp name="HTTPSampler.use_keepalive">true</boolProp>
<boolProp name="HTTPSampler.postBodyRaw">true</boolProp><elementProp name="HTTPsampler.Arguments" elementType="Arguments">
<collectionProp name="Arguments.arguments">{body}</collectionProp></elementProp></HTTPSamplerProxy><hashTree>
<HeaderManager guiclass="HeaderPanel" testname="Headers"><collectionProp name="HeaderManager.headers">{headers}</collectionProp>
</HeaderManager><hashTree/></hashTree>"""
BODY = """<elementProp name="" elementType="HTTPArgument"><stringProp name="Argument.value">{}</stringProp></elementProp>"""
HEADER = """<elementProp name="" elementType="Header"><stringProp name="Header.name">{}</stringProp>
<stringProp name="Header.value">{}</stringProp></elementProp>"""
PLAN = """<jmeterTestPlan version="1.2" properties="5.0"><hashTree><TestPlan guiclass="TestPlanGui" testname="Plain"/><hashTree>
<ThreadGroup guiclass="ThreadGroupGui" testname="Users"><intProp name="ThreadGroup.num_threads">{users}</intProp>
<boolProp name="ThreadGroup.same_user_on_next_iteration">false</boolProp>
<elementProp name="ThreadGroup.main_controller" elementType="LoopController"><intProp name="LoopController.loops">-1</intProp>
</elementProp></ThreadGroup><hashTree><CookieManager guiclass="CookiePanel" testname="Cookies">
<boolProp name="CookieManager.clearEachIteration">true</boolProp></CookieManager><hashTree/>{samplers}</hashTree></hashTree>
</hashTree></jmeterTestPlan>"""


class StandIn(ThreadingHTTPServer):
    """A cookie tells how far a user has come. It notes the requests of the first journey."""

    request_queue_size = 256

    def __init__(self, recordings: Path) -> None:
        self.exchanges: dict[tuple[str, str], list[tuple[int, Any]]] = {}
        exchanges = json.loads(next(recordings.glob("*.json")).read_text())["exchanges"]
        self.bodies = {body.name: body.read_bytes() for body in (recordings / "bodies").iterdir()}
        for position, exchange in enumerate(exchanges):
            if exchange["response"] and exchange["response"]["status"] != 304:
                key = exchange["method"], urlsplit(exchange["url"]).path
                self.exchanges.setdefault(key, []).append((position, exchange))
        self.journeys, self.noted = 0, list[str]()
        super().__init__(("127.0.0.1", urlsplit(exchanges[0]["url"]).port or 80), Answer)

    def error_statuses(self) -> set[str]:
        statuses = (exchange["response"]["status"] for known in self.exchanges.values() for _, exchange in known)
        return {str(status) for status in statuses if status >= 400}

    def handle_error(self, *_: Any) -> None:
        pass


class Answer(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: StandIn

    def answer(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reached = int(self.headers.get("Cookie", "").partition("reached=")[2].partition(";")[0] or -1)
        self.server.journeys += reached < 0
        known = self.server.exchanges[self.command, urlsplit(self.path).path]
        later = [pair for pair in known if pair[0] > reached] or known
        is_file = "Sec-Fetch-Dest" not in self.headers
        position, exchange = next(
            (pair for pair in (known if is_file else later) if pair[1]["url"].endswith(self.path)), later[0]
        )
        is_document = self.headers.get("Sec-Fetch-Dest") == "document"
        if is_document:
            position, exchange = next(pair for pair in later if ["sec-fetch-dest", "document"] in pair[1]["headers"])
        if self.server.journeys == 1:
            self.note(sent)
        response = exchange["response"]
        body = self.server.bodies.get(response.get("body"), b"")
        headers = [
            pair for pair in response["headers"] if pair[0] not in ("content-length", "transfer-encoding", "connection")
        ]
        headers += [("set-cookie", f"reached={position}; Path=/")] * is_document + [("content-length", len(body))]
        head = "".join(f"{name}: {value}\r\n" for name, value in headers if body or name != "content-encoding")
        self.wfile.write(f"HTTP/1.1 {response['status']} OK\r\n{head}\r\n".encode("latin-1") + body)

    def note(self, sent: bytes) -> None:
        own = [
            pair
            for pair in self.headers.items()
            if pair[0].lower() not in ("cookie", "host", "content-length", "connection")
        ]
        headers = "".join(HEADER.format(*map(escape, pair)) for pair in own)
        body = BODY.format(escape(sent.decode("ascii", "replace"))) if sent else ""
        url = escape(f"http://{self.headers['Host']}{self.path}")
        self.server.noted.append(SAMPLER.format(method=self.command, url=url, headers=headers, body=body))

    do_GET = do_POST = do_PUT = do_OPTIONS = answer


def jmeter(plan: Path, users: int, loops: int) -> list[object]:
    options = [
        f"-Jusers={users}",
        f"-Jloops={loops}",
        "-Jthink=0",
        "-l",
        plan.with_suffix(".jtl"),
        "-j",
        plan.with_suffix(".log"),
    ]
    return [
        "java",
        "-Xmx1g",
        "-XX:-UseDynamicNumberOfCompilerThreads",
        "-jar",
        f"{os.environ['JMETER_HOME']}/bin/ApacheJMeter.jar",
        "-n",
        "-t",
        plan,
        *options,
    ]


def working_seconds(pid: int) -> float:
    """Without the compiler's threads, which in a test of real length are soon done."""
    names = [name for name in Path(f"/proc/{pid}/task").glob("*/comm") if is_compiler(name)]
    return cpu_seconds(pid) - sum(cpu_seconds(f"{pid}/task/{name.parent.name}") for name in names)


def is_compiler(name: Path) -> bool:
    try:
        return "Compiler" in name.read_text()
    except OSError:
        return False


def cpu_ms_per_journey(plan: Path, server: StandIn, excused: Container[str] = ()) -> float:
    with running(*jmeter(plan, USERS, -1)) as process:
        time.sleep(WARM_UP_SECONDS)
        cpu, journeys = working_seconds(process.pid), server.journeys
        time.sleep(SECONDS)
        cpu, journeys = working_seconds(process.pid) - cpu, server.journeys - journeys
        process.kill()
    with plan.with_suffix(".jtl").open(newline="") as file:
        failed = [
            row for row in csv.DictReader(file) if row["success"] == "false" and row["responseCode"] not in excused
        ]
    return cpu * 1000 / journeys if not failed else sys.exit(f"{plan.name} failed: {failed[0]}")


def measure() -> Iterator[Figure]:
    ratios = []
    for app in benchmark_apps():
        with tempfile.TemporaryDirectory() as work:
            control(app, "install")
            with started(app):
                browser_ms = record(app / "journey.side", Path(work)).cpu_seconds * 1000
            # The stand-in knows only the first row's answers.
            pool, ours, plain = (
                Path(work, name) for name in ("out/data/users.csv", "out/jmeter/plan.jmx", "plain.jmx")
            )
            pool.write_text("".join(pool.read_text().splitlines(keepends=True)[:2]))
            with StandIn(Path(work, "out/.recordings")) as server:
                threading.Thread(target=server.serve_forever, daemon=True).start()
                subprocess.run(list(map(str, jmeter(ours, 1, 1))), stdout=subprocess.DEVNULL, check=True)
                plain.write_text(PLAN.format(users=USERS, samplers="".join(server.noted)))
                own_ms = cpu_ms_per_journey(ours, server)
                # The plain plan fails every error status, also one that the browser got.
                plain_ms = cpu_ms_per_journey(plain, server, server.error_statuses())
                server.shutdown()
        ratios.append((own_ms / plain_ms, browser_ms / own_ms))
        yield (
            f"{app.name}, {len(server.noted)} requests: {own_ms:.1f} ms, plain {plain_ms:.1f} ms, browser {browser_ms:.0f} ms",
            True,
        )
    over_plain, under_browser = map(statistics.geometric_mean, zip(*ratios))
    yield f"generator: {over_plain:.2f} times a plain plan (target: 1.3 at most)", over_plain <= 1.3
    yield f"generator: {under_browser:.0f} times less than a browser (target: 50)", under_browser >= 50
