"""Seeds faults into the sample shop's components, one at a time, and counts those that are detected and located.

The faults are drawn from the places that the shop itself reports. Nothing here reads the oracles.
"""

import csv
import json
import os
import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from common import PROGRAMS, Figure, free_ports, loadsmith, running, say

from . import tap

SEED = int(os.environ.get("SEED", "1"))
FAULTS, CLEAN_RUNS, LEARNED_ROWS = 150, 100, 8
# A check takes one row, and up to two more to confirm a time.
ROWS_A_CHECK = 3
LINKS = [("front", "catalogue"), ("front", "orders"), ("orders", "catalogue"), ("orders", "payment")]
ENTRANCE = ("browser", "front")
SETUPS = {"all taps": [ENTRANCE, *LINKS], "two taps, behind the front end": LINKS[:2], "no taps": []}
KINDS = ["wrong answer", "wrong request", "missing call", "extra calls", "error", "slow"]
WORDS = ["Mill", "Lane", "Harbour", "Größenweg", "Café", '"Zoë"', "R&D", "50%", "+", "<b>", "it's", "7", "221b", "東京"]

Fault = dict[str, Any]


def write_rows(path: Path, chance: random.Random) -> None:
    with open("samples/shop/users.csv", newline="", encoding="utf-8") as file:
        header, *accounts = csv.reader(file)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in range(LEARNED_ROWS + ROWS_A_CHECK * (FAULTS + CLEAN_RUNS)):
            texts = [" ".join([*chance.choices(WORDS, k=chance.randint(1, 6)), f"{kind}{row}"]) for kind in "AM"]
            writer.writerow([*accounts[row % len(accounts)][:2], *texts])


def ask(front: str, method: str = "GET", fault: Fault | None = None) -> Any:
    body = json.dumps(fault).encode() if method == "PUT" else None
    with urlopen(Request(f"{front}/fault", body, {"Content-Type": "application/json"}, method=method)) as answer:
        return json.loads(answer.read() or "null")


@contextmanager
def shop(out: Path, tapped: list[tuple[str, str]]) -> Iterator[str]:
    """Starts the components, writes their taps into the folder, and gives the front end's URL."""
    ports = dict(zip(tapped, free_ports(len(tapped)), strict=True))
    detours = [f"{a}:{b}=http://127.0.0.1:{port}" for (a, b), port in ports.items() if (a, b) != ENTRANCE]
    with running(PROGRAMS / "sample-shop", "services", 0, *detours) as process:
        urls: dict[str, str] = json.loads(next(iter(process.stdout or [])))
        links = dict.fromkeys([*tapped, *LINKS])
        out.mkdir(exist_ok=True)
        (out / "loadsmith.toml").write_text("".join(tap(a, b, ports.get((a, b)), urls[b]) for a, b in links))
        yield urls["front"]


def draw(sites: dict[str, dict[str, list[str]]], chance: random.Random) -> tuple[str, Fault]:
    kind = chance.choice(KINDS)
    is_call, is_value = kind in ("wrong request", "missing call", "extra calls"), kind.startswith("wrong")
    places = [(part, site, values) for part, own in sites.items() for site, values in own.items()]
    component, site, values = chance.choice([p for p in places if (">" in p[1]) == is_call and (p[2] or not is_value)])
    mistake: Fault
    if is_value:
        operator = chance.choice(["nudge", "reverse", "inflate", "clear", "null"])
        mistake = {"kind": "wrong_value", "pointer": chance.choice(values), "operator": operator}
    elif kind == "extra calls":
        mistake = {"kind": "extra_calls", "count": chance.choice([1, 2, 10])}
    elif kind == "error":
        mistake = {"kind": "error", "status": chance.choice([404, 500, 503])}
    elif kind == "slow":
        mistake = {"kind": "slow", "milliseconds": chance.randint(50, 400)}
    else:
        mistake = {"kind": "missing_call"}
    return kind, {"component": component, "site": site, **mistake}


def suspects(out: Path, front: str, check: int) -> list[str]:
    row = LEARNED_ROWS + 1 + ROWS_A_CHECK * check
    result = loadsmith("observe", "check", out, "--base-url", front, "--row", row, may_fail=True)
    found: list[str] = result["suspects"]
    return found


def try_faults(out: Path, front: str, faults: list[tuple[str, Fault]], chance: random.Random) -> list[list[str]]:
    """Draws more faults while there are too few. One that changes nothing, such as a negated 0, is drawn again."""
    sites, found = ask(front)["sites"], list[list[str]]()
    while len(found) < FAULTS:
        is_new = len(found) == len(faults)
        kind, fault = draw(sites, chance) if is_new else faults[len(found)]
        if is_new and (kind, fault) in faults:
            continue
        ask(front, "PUT", fault)
        named = suspects(out, front, len(found))
        if is_new and not ask(front)["hits"]:
            continue
        faults.extend([(kind, fault)] * is_new)
        found.append(named)
    ask(front, "PUT", None)
    return found


def tally(outcomes: list[tuple[str, list[str]]]) -> tuple[int, int, str]:
    """From each fault's component and suspects."""
    detected, located = sum(bool(named) for _, named in outcomes), sum(named == [part] for part, named in outcomes)
    wrong, total = sum(bool(named) and part not in named for part, named in outcomes), len(outcomes)
    text = f"{detected} of {total} detected ({detected / total:.1%}), {located} located ({located / total:.1%})"
    return detected, located, f"{text}, {wrong} blamed on others"


def measure() -> list[Figure]:
    chance, faults, figures = random.Random(SEED), list[tuple[str, Fault]](), list[Figure]()
    with tempfile.TemporaryDirectory() as work:
        rows, converted = Path(work, "users.csv"), Path(work, "converted")
        write_rows(rows, chance)
        with shop(converted, []) as front:
            loadsmith("convert", "samples/shop/journey.side", "--data", rows, "--base-url", front, "--out", converted)
        for name, tapped in SETUPS.items():
            say(f"{name}: {FAULTS} faults with seed {SEED}, then {CLEAN_RUNS} clean runs")
            out = shutil.copytree(converted, Path(work, name))
            with shop(out, tapped) as front:
                loadsmith("observe", "learn", out, "--base-url", front, "--plays", LEARNED_ROWS)
                results = try_faults(out, front, faults, chance)
                alarms = sum(bool(suspects(out, front, FAULTS + run)) for run in range(CLEAN_RUNS))
            found = list(zip(faults, results, strict=True))
            detected, located, text = tally([(fault["component"], named) for (_, fault), named in found])
            if ENTRANCE in tapped:
                is_met = detected >= 0.95 * FAULTS and located >= 0.9 * FAULTS
                figures.append((f"{name}: {text} (targets: 95% and 90%)", is_met))
                for (_, fault), named in found:
                    if named != [fault["component"]]:
                        say(f"  suspects {named} for {fault}")
            else:
                figures.append((f"{name}: {text}", True))
            for kind in KINDS:
                own = [(fault["component"], named) for (drawn, fault), named in found if drawn == kind]
                figures.append((f"  {kind}: {tally(own)[2]}", True))
            text = f"  false alarms: {alarms} in {CLEAN_RUNS} clean runs on fresh rows (target: at most 1 in 50)"
            figures.append((text, alarms * 50 <= CLEAN_RUNS))
    return figures
