"""Holds 10,000 orders an hour on the sample shop, with users who sign in once, and measures the rate at the shop."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from common import LOADSMITH, SHOP, loadsmith, sample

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
    with tempfile.TemporaryDirectory() as out, sample("sample-shop", 0) as shop:
        Path(out, "loadsmith.toml").write_text(SETTINGS)
        inputs = [SHOP / "journey.side", "--data", SHOP / "users.csv", "--base-url", shop]
        loadsmith("convert", *inputs, "--target", "jmeter,locust", "--out", out)
        rates = {
            "JMeter": measured_rate(shop, [LOADSMITH, "run", out]),
            "Locust": measured_rate(shop, ["locust", "--headless", "-f", Path(out, "locust/locustfile.py")]),
        }
    for engine, rate in rates.items():
        print(f"{engine}: {rate:.0f} orders an hour over {WINDOW} s, {rate / RATE - 1:+.1%} (target: within 2%)")
    return 0 if all(abs(rate / RATE - 1) <= TOLERANCE for rate in rates.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
