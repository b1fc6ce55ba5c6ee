"""The processor time of the recording proxy for each request, beside mitmdump's."""

import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from common import LOADSMITH, Figure, cpu_seconds, free_ports, nginx, running

from .peers import mitmdump

ROUNDS = 3
# The body's size, the path before the request's number, the seconds of load, and how many times less than mitmdump.
CASES = {
    "1 KB, a new file each time": (1000, "/", 3, 20),
    "1 MB, the same file": (1_000_000, "/?", 1, 8),
    "1 MB, a new file each time": (1_000_000, "/", 1, 8),
}


@contextmanager
def own_proxy(work: Path) -> Iterator[tuple[int, int]]:
    """`convert` gives its proxy to a program, which here only says where it is, and waits."""
    note = work / "proxy"
    note.unlink(missing_ok=True)
    subprocess.run(["mkfifo", note], check=True)
    program = ["sh", "-c", 'echo "$http_proxy" >"$0"; exec sleep 600', note]
    with running(LOADSMITH, "convert", "--out", work / "out", "--", *program, stderr=subprocess.DEVNULL) as process:
        yield process.pid, int(note.read_text().strip().rstrip("/").rpartition(":")[2])


def cpu_ms_per_request(pid: int, port: int, url: str, seconds: int, work: Path) -> float:
    script = work / "ask.lua"
    script.write_text(
        f'n = 0 function request() n = n + 1 return wrk.format(nil, "{url}" .. n, {{Host = "{url.split("/")[2]}"}}) end'
    )
    before = cpu_seconds(pid)
    command = ["wrk", "-t1", "-c8", f"-d{seconds}s", "-s", str(script), f"http://127.0.0.1:{port}"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.search(r"(\d+) requests in", text)
    if not found or "errors" in text or "Non-2xx" in text:
        sys.exit(text)
    return (cpu_seconds(pid) - before) * 1000 / int(found[1])


def measure() -> Iterator[Figure]:
    (app,) = free_ports(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        nginx(
            Path(folder),
            f"server {{ listen 127.0.0.1:{app}; root .; location / {{ try_files /page.html =404; }} }}",
            app,
        ),
    ):
        work = Path(folder)
        for name, (size, path, seconds, target) in CASES.items():
            (work / "page.html").write_text(Random(size).randbytes(size // 2).hex())
            times: tuple[list[float], list[float]] = [], []
            for _ in range(ROUNDS):
                for proxy, each in zip((own_proxy, mitmdump), times):
                    with proxy(work) as (pid, port):
                        each.append(cpu_ms_per_request(pid, port, f"http://127.0.0.1:{app}{path}", seconds, work))
            own, peer = map(statistics.median, times)
            text = f"proxy, {name}: {own:.3f} ms against {peer:.2f} ms: {peer / own:.1f} times less (target: {target})"
            yield text, peer / own >= target
