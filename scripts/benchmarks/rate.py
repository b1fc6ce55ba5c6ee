"""Holds 10,000 orders an hour on the sample shop, with users who sign in once, and measures the rate at the shop."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

PROGRAMS = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "release").resolve()
RATE, TOLERANCE = 10_000, 0.02
WARM_UP, WINDOW = 20, 90

SETTINGS = f"""
[workload]
users = 15
duration = "{WARM_UP + WINDOW + 5}s"
rampup = "5s"
think = "100ms"
rate = "{RATE}/h"

[[test_case]]
name = "Order a kettle"
loop_from = "Search"
end_from = "Sign out"
"""


def orders(shop: str) -> tuple[int, float]:
    with urlopen(f"{shop}/stored-orders", timeout=10) as response:
        return len(json.load(response)), time.monotonic()


def measured_rate(shop: str, command: list[str | Path]) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as load:
        time.sleep(WARM_UP)
        before, began = orders(shop)
        time.sleep(WINDOW)
        after, ended = orders(shop)
    if load.returncode:
        sys.exit(f"{command[0]} exited {load.returncode}")
    return (after - before) / (ended - began) * 3600


def main() -> int:
    with (
        tempfile.TemporaryDirectory() as out,
        subprocess.Popen([PROGRAMS / "sample-shop", "0"], stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            shop = next(iter(server.stdout or [])).strip()
            Path(out, "loadsmith.toml").write_text(SETTINGS)
            inputs = ["samples/shop/journey.side", "--data", "samples/shop/users.csv", "--base-url", shop]
            convert = [str(PROGRAMS / "loadsmith"), "convert", *inputs, "--target", "jmeter,locust", "--out", out]
            subprocess.run(convert, capture_output=True, check=True)
            rates = {
                "JMeter": measured_rate(shop, [PROGRAMS / "loadsmith", "run", out]),
                "Locust": measured_rate(shop, ["locust", "--headless", "-f", Path(out, "locust/locustfile.py")]),
            }
        finally:
            server.terminate()
    for engine, rate in rates.items():
        print(f"{engine}: {rate:.0f} orders an hour over {WINDOW} s, {rate / RATE - 1:+.1%} (target: within 2%)")
    return 0 if all(abs(rate / RATE - 1) <= TOLERANCE for rate in rates.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
