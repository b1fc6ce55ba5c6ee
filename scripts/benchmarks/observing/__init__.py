"""What the parts of the observation benchmark share."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "release")
LOADSMITH = Path(os.environ.get("LOADSMITH", RELEASE / "loadsmith")).resolve()
SHOP = Path(os.environ.get("SAMPLE_SHOP", RELEASE / "sample-shop")).resolve()

# A line for the summary, and whether it meets its target.
Figure = tuple[str, bool]


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def loadsmith(*arguments: object, may_fail: bool = False) -> Any:
    command = [str(word) for word in (LOADSMITH, *arguments, "--json")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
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


def tap(caller: str, callee: str, port: int | None = None, upstream: str = "") -> str:
    ends = "" if port is None else f'listen = "127.0.0.1:{port}"\nupstream = "{upstream}"\n'
    return f'[[tap]]\nfrom = "{caller}"\nto = "{callee}"\n{ends}'
