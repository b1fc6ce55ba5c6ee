"""Judges loadsmith's correlation on generated apps. See README.md."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import report
from players import ENGINES
from trial import Options, check_seed, try_seed


def seeds(text: str) -> list[int]:
    """Reads `7`, `1..100`, or several of those with commas between."""
    spans = [item.partition("..") for item in text.split(",")]
    found = [seed for first, _, last in spans for seed in range(int(first), int(last or first) + 1)]
    if not found:
        raise ValueError(text)
    return list(dict.fromkeys(found))


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loadsmith", type=Path, metavar="BIN", help="the program to judge")
    parser.add_argument("--seeds", type=seeds, default="1..100", help="such as 1..1000 or 3,17 (default: 1..100)")
    parser.add_argument("--jobs", type=int, default=1, help="how many apps to try at once (default: 1)")
    parser.add_argument("--engine", choices=list(ENGINES), help="play the fresh rows in this tool, not with `verify`")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each app's files in DIR/seed-N")
    parser.add_argument("--show", type=int, metavar="SEED", help="print an app's plan and traffic, and stop")
    parser.add_argument("--self-check", action="store_true", help="test the apps and their judge, without loadsmith")
    arguments = parser.parse_args()
    if arguments.show is None and not arguments.self_check and not (arguments.loadsmith or Path()).is_file():
        parser.error("--loadsmith must name the program's file")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def main() -> int:
    arguments = read_arguments()
    if arguments.show is not None:
        with suppress(BrokenPipeError):
            report.show(arguments.show)
        return 0
    if arguments.self_check:
        attempt, percent = partial(check_seed), 100
    else:
        options = Options(arguments.loadsmith.resolve(), arguments.engine, arguments.keep)
        attempt, percent = partial(try_seed, options), report.REQUIRED_PERCENT
    results = []
    with ProcessPoolExecutor(arguments.jobs) as workers:
        for result in workers.map(attempt, arguments.seeds):
            report.print_result(result)
            results.append(result)
    report.print_summary(results)
    return 0 if report.passes(results, percent) else 1


if __name__ == "__main__":
    sys.exit(main())
