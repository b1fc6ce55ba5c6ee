"""Puts a tap in front of Wagtail and one between it and Redis, which keeps its sessions, and delays each in turn."""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from common import LOADSMITH, Figure, free_ports, loadsmith, running, say

from . import tap

RECIPE = Path("tests/apps/wagtail").resolve()
INSTALLED = Path(os.environ.get("APPS_HOME") or Path(tempfile.gettempdir(), "loadsmith-apps"), "wagtail/files")
DELAYS = {"wagtail": "1s", "redis": "20ms"}

SETTINGS = """from newsroom.settings import *
SESSION_ENGINE = "django.contrib.sessions.backends.cache"
CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": "redis://127.0.0.1:%d"}}
"""


def delays(times: dict[str, str]) -> str:
    return "".join(f'[[control]]\nname = "{part}"\nto = "{part}"\ndelay = "{time}"\n' for part, time in times.items())


def locate(out: Path, url: str, times: dict[str, str]) -> tuple[list[int], list[Figure]]:
    """Learns, then checks with no delay and with each. Also gives the data rows that were played."""
    rows: list[int] = loadsmith("observe", "learn", out, "--base-url", url)["rows"]
    figures = []
    for part in [None, *times]:
        control = ["--control", part] if part else []
        result = loadsmith("observe", "check", out, "--base-url", url, "--row", rows[-1] + 1, *control, may_fail=True)
        rows += result["rows"]
        calls = ", ".join(f"{figures['calls']} calls to {figures['to']}" for figures in result["taps"])
        text = f"{f'{times[part]} before {part}' if part else 'no delay'}: suspects {result['suspects']} ({calls})"
        figures.append((text, result["suspects"] == ([part] if part else [])))
    return rows, figures


def stored(effects: str, users: Path, rows: list[int]) -> Figure:
    with users.open(newline="", encoding="utf-8") as file:
        lines = [f"{row['username']}\t{row['title']}\t{row['note']}" for row in csv.DictReader(file)]
    wanted, found = Counter(lines[row - 1] for row in rows), Counter(effects.splitlines())
    text = f"journeys stored through the taps: {(wanted & found).total()} of {len(rows)}"
    return f"{text}, and {(found - wanted).total()} stray records", wanted == found


def measure() -> list[Figure]:
    say("Wagtail with Redis")
    subprocess.run([RECIPE / "app", "install"], check=True, stdout=sys.stderr)
    app, redis, redis_tap = free_ports(3)
    url, python = f"http://127.0.0.1:{app}", INSTALLED / "venv/bin/python"
    with tempfile.TemporaryDirectory() as work:
        out = Path(work, "out")
        out.mkdir()
        taps = tap("browser", "wagtail", 0, url) + tap("wagtail", "redis", redis_tap, f"tcp://127.0.0.1:{redis}")
        (out / "loadsmith.toml").write_text(taps + delays(DELAYS))
        Path(work, "tapped.py").write_text(SETTINGS % redis_tap)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--target", work, "redis==5.2.1"], check=True)
        variables = {
            **os.environ,
            "PYTHONPATH": f"{RECIPE}:{work}",
            "PYTHONDONTWRITEBYTECODE": "1",
            "DJANGO_SETTINGS_MODULE": "tapped",
            "NEWSROOM_HOME": work,
            "NEWSROOM_STATIC": str(INSTALLED / "static"),
            "HOME": work,
        }
        serve = [python, "-m", "gunicorn", "--bind", f"127.0.0.1:{app}", "--threads", 4, "--keep-alive", 75]
        serve += ["--log-level", "warning", "--graceful-timeout", 2, "django.core.wsgi:get_wsgi_application()"]

        def reset() -> None:
            for name in "site.db-wal", "site.db-shm":
                Path(work, name).unlink(missing_ok=True)
            for name in "site.db", "key":
                shutil.copy(INSTALLED / name, work)

        with running("redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", "", port=redis, cwd=work):
            reset()
            with running(*serve, port=app, env=variables), running(LOADSMITH, "observe", "taps", out, port=redis_tap):
                inputs = [RECIPE / "journey.side", "--data", RECIPE / "users.csv", "--base-url", url]
                loadsmith("convert", *inputs, "--out", out)
            reset()
            with running(*serve, port=app, env=variables):
                rows, figures = locate(out, url, DELAYS)
            with running(LOADSMITH, "observe", "taps", out, port=redis_tap):
                effects = subprocess.check_output(
                    [python, "-m", "newsroom.content", "effects"], env=variables, text=True
                )
    return [(f"Wagtail, {text}", is_met) for text, is_met in [*figures, stored(effects, RECIPE / "users.csv", rows)]]
