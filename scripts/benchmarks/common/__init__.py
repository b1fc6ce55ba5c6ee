"""What the benchmarks share."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

PROGRAMS = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "release").resolve()
LOADSMITH = PROGRAMS / "loadsmith"
SHOP = Path("samples/shop").resolve()

# A line for the summary, and whether it meets its target.
Figure = tuple[str, bool]


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def loadsmith(*arguments: object, may_fail: bool = False, cwd: str | None = None) -> Any:
    command = [str(word) for word in (LOADSMITH, *arguments, "--json")]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=900, check=False)
    if done.returncode > int(may_fail):
        sys.exit(f"{' '.join(command)} exited {done.returncode}\n{done.stderr[-3000:]}")
    return json.loads(done.stdout)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(*command: object, port: int | None = None, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Waits until it listens on `port`, if there is one."""
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            deadline = time.monotonic() + 120
            while port and not is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command[0]} did not start")
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()


@contextmanager
def sample(program: str, *arguments: object) -> Iterator[str]:
    """Gives the address of a sample app."""
    with running(PROGRAMS / program, *arguments) as server:
        yield next(iter(server.stdout or [])).strip()


@contextmanager
def nginx(folder: Path, server: str, port: int) -> Iterator[None]:
    temporary = "".join(f"{kind}_temp_path .; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    settings = folder / f"{port}.conf"
    settings.write_text(
        f"daemon off; master_process off; pid {port}.pid; events {{}}\n"
        f"http {{ access_log off; keepalive_requests 100000000; {temporary}\n{server} }}"
    )
    with running("nginx", "-p", folder, "-c", settings, "-e", "stderr", port=port):
        yield


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def cost_of(*command: object, cwd: Path | None = None, statuses: tuple[int, ...] = (0,)) -> Cost:
    """From start to exit. The processor time includes the children's, and the memory is that of the largest process.

    GNU time measures, as a child of this process would inherit its peak memory.
    """
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as usage:
        started = time.monotonic()
        timed = ["time", "-q", "-f", "%U %S %M", "-o", usage.name, *words]
        done = subprocess.run(timed, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
        seconds = time.monotonic() - started
        if done.returncode not in statuses:
            sys.exit(f"{' '.join(words)} exited {done.returncode}\n{done.stderr[-3000:]}")
        user, system, peak = map(float, usage.read().split())
    return Cost(seconds, user + system, peak * 1024 / 1e6)


def cpu_seconds(pid: int | str) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def benchmark_apps() -> list[Path]:
    """Each is a folder with `app` (install, start, stop), `journey.side` and `users.csv`. APPS chooses by name."""
    apps = sorted(script.parent.resolve() for script in Path("../shared/apps").glob("*/app"))
    chosen = [app for app in apps if app.name in os.environ.get("APPS", app.name).split()]
    return chosen or sys.exit("no apps were found in ../shared/apps")


def control(app: Path, verb: str) -> None:
    done = subprocess.run([app / "app", verb], capture_output=True, text=True, timeout=1200, check=False)
    if done.returncode:
        sys.exit(f"{app.name} did not {verb}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


@contextmanager
def started(app: Path) -> Iterator[None]:
    try:
        control(app, "start")
        yield
    finally:
        control(app, "stop")


def run_parts(parts: dict[str, Callable[[], Iterable[Figure]]]) -> int:
    """Runs those that the arguments name, or all, and prints their figures last."""
    names = sys.argv[1:] or list(parts)
    if not set(names) <= set(parts):
        sys.exit(f"usage: scripts/bench {Path(sys.argv[0]).stem} [{'|'.join(parts)}]...")
    lines = []
    for name in names:
        for text, is_met in parts[name]():
            lines.append(text if is_met else f"MISSED: {text}")
            say(lines[-1])
    print(*lines, sep="\n")
    return int(any(line.startswith("MISSED") for line in lines))
