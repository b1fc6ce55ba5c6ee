"""What a tap costs: its latency beside nginx's as a reverse proxy, and its memory under load."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from common import LOADSMITH, Figure, free_ports, nginx, running, say

from . import tap

ROUNDS, ROUND_SECONDS = 9, 2
LOAD_MINUTES, LARGEST_GROWTH = 10, 1.1
TRACE = "traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00"
MICROSECONDS = {"us": 1, "ms": 1e3, "s": 1e6}

# nginx at its best: no log, and connections to the upstream that stay open.
PROXY = """upstream app { server 127.0.0.1:%d; keepalive 64; keepalive_requests 100000000; }
server { listen 127.0.0.1:%d;
  location / { proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ""; } }"""


@contextmanager
def servers() -> Iterator[tuple[Path, dict[str, str], subprocess.Popen[str]]]:
    """A server with an answer of 1 kB, and three ways to it. Gives a folder, the URLs and the taps' process."""
    ports = dict(zip(["direct", "nginx", "HTTP tap", "byte relay"], free_ports(4), strict=True))
    app = ports["direct"]
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work)
        taps = tap("a", "b", ports["HTTP tap"], f"http://127.0.0.1:{app}")
        (folder / "loadsmith.toml").write_text(taps + tap("a", "c", ports["byte relay"], f"tcp://127.0.0.1:{app}"))
        with (
            nginx(folder, f"server {{ listen 127.0.0.1:{app}; return 200 {'x' * 1000}; }}", app),
            nginx(folder, PROXY % (app, ports["nginx"]), ports["nginx"]),
            running(LOADSMITH, "observe", "taps", folder, "--json", port=ports["byte relay"]) as process,
        ):
            yield folder, {way: f"http://127.0.0.1:{port}/" for way, port in ports.items()}, process


def median_latency(url: str, connections: int) -> float:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{ROUND_SECONDS}s", "--latency", "-H", TRACE, url]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.search(r"^ +50% +([\d.]+)(\w+)", text, re.MULTILINE)
    if not found or "errors" in text or "Non-2xx" in text:
        sys.exit(text)
    return float(found[1]) * MICROSECONDS[found[2]]


def latency() -> list[Figure]:
    figures = []
    with servers() as (_, urls, _):
        for connections in 1, 16:
            say(f"latency with {connections} connections")
            # The ways take turns, so that a busy moment hits them alike.
            rounds = [{way: median_latency(url, connections) for way, url in urls.items()} for _ in range(ROUNDS)]
            medians = {way: statistics.median(times[way] for times in rounds) for way in urls}
            added = {way: median - medians["direct"] for way, median in medians.items()}
            for way in "HTTP tap", "byte relay":
                text = (
                    f"{way}, {connections} at a time: adds {added[way]:.0f} µs to {medians['direct']:.0f} µs, and nginx"
                    f" {added['nginx']:.0f} µs: {added[way] / added['nginx']:.2f} times (target: at most 2)"
                )
                figures.append((text, added[way] <= 2 * added["nginx"]))
    return figures


def resident_mib(process: subprocess.Popen[str]) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def memory() -> list[Figure]:
    say(f"memory over {LOAD_MINUTES} minutes")
    with servers() as (folder, urls, process), ExitStack() as stack:
        pace = folder / "pace.lua"
        pace.write_text("function delay() return 20 end")
        for way in "HTTP tap", "byte relay":
            for connections, header in (32, TRACE), (2, "Connection: close"):
                load = ["-t1", f"-c{connections}", f"-d{LOAD_MINUTES}m", "-s", pace, "-H", header, urls[way]]
                stack.enter_context(running("wrk", *load))
        sizes = []
        for _ in range(LOAD_MINUTES):
            time.sleep(60)
            sizes.append(resident_mib(process))
        process.terminate()
        calls = sum(figures["calls"] for figures in json.loads(process.communicate()[0])["taps"])
    text = f"memory after each minute of {calls:,} calls: {', '.join(f'{size:.1f}' for size in sizes)} MiB"
    return [(f"{text} (target: within 10% of the first)", calls > 0 and max(sizes) <= LARGEST_GROWTH * sizes[0])]
