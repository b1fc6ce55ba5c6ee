"""Compares what a browser and one JMeter user send to an app, as seen arriving at the app's port.

Exits 1 on a difference that the conversion's summary does not list. Needs root, tcpdump and JMETER_HOME.
An app is a folder with `app` (install, start, stop), `journey.side` and `users.csv`.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

LOADSMITH = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "release/loadsmith").resolve()
REQUEST = re.compile(rb"(GET|POST|PUT|PATCH|DELETE|OPTIONS|HEAD) (/\S*) HTTP/1\.[01]\r\n((?:[^\r\n]+\r\n)*)")
PRIMARY = re.compile(rb"(?i)sec-fetch-dest: (document|iframe|empty)")

# Whether it is primary, then its method and target.
Request = tuple[bool, str]


def run(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, timeout=1200, check=True).stdout


def masked(target: str) -> str:
    """Tokens and times differ between any two runs."""
    return re.sub(r"\b[0-9a-f]{10,}\b", "*", target)


def arriving(app: Path, work: Path, *command: str | Path) -> Counter[Request]:
    port = run(app / "app", "start").strip().rsplit(":", 1)[1]
    capture = work / "capture"
    dump = ["tcpdump", "-i", "lo", "-B", "65536", "-U", "-Z", "root", "-w", str(capture), f"tcp dst port {port}"]
    with subprocess.Popen(dump, stderr=subprocess.PIPE) as tcpdump:
        try:
            assert tcpdump.stderr and b"listening" in tcpdump.stderr.readline()
            run(*command)
            time.sleep(1.5)  # The kernel hands packets over in blocks, once a second.
        finally:
            tcpdump.terminate()
    found = REQUEST.findall(capture.read_bytes())
    return Counter((bool(PRIMARY.search(head)), masked(f"{verb.decode()} {url.decode()}")) for verb, url, head in found)


def unlisted_differences(app: Path, work: Path) -> int:
    convert: list[str | Path] = [LOADSMITH, "convert", app / "journey.side", "--data", app / "users.csv", "--out"]
    run(app / "app", "start")
    summary = json.loads(run(*convert, work / "out", "--json"))
    differences = [difference for case in summary["test_cases"] for difference in case["differences"]]
    reasons = {name: difference["reason"] for difference in differences for name in difference["requests"]}

    browser = arriving(app, work, *convert, work / "again", "--replays", "1", "--no-verify")
    jmeter: list[str | Path] = [Path(os.environ["JMETER_HOME"], "bin/jmeter"), "-n", "-t", work / "out/jmeter/plan.jmx"]
    user = arriving(app, work, *jmeter, "-j", work / "jmeter.log", "-Jthink=0")

    unlisted = 0
    for primary, target in sorted(browser | user):
        sent, replayed = browser[primary, target], user[primary, target]
        if sent == replayed or (not primary and 0 < replayed <= sent):
            continue
        reason = reasons.get(target.split("?")[0])
        unlisted += reason is None
        print(f"  {target[:100]}: browser {sent}, JMeter {replayed}; {reason or 'NOT LISTED'}")
    for name, requests in ("browser", browser), ("JMeter", user):
        files = [count for (primary, _), count in requests.items() if not primary]
        print(f"{app.name}, {name}: {requests.total() - sum(files)} primary, {sum(files)} for {len(files)} files")
    return unlisted


def main() -> int:
    unlisted = 0
    for app in (Path(argument).resolve() for argument in sys.argv[1:]):
        run(app / "app", "install")
        try:
            with tempfile.TemporaryDirectory() as work:
                unlisted += unlisted_differences(app, Path(work))
        finally:
            run(app / "app", "stop")
    return 1 if unlisted else 0


if __name__ == "__main__":
    sys.exit(main())
