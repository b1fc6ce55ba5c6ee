"""Measures how well taps find and locate faults, and what they cost. Arguments choose among the parts."""

import sys
from collections.abc import Callable

from observing import Figure, cost, faults, real

PARTS: dict[str, Callable[[], list[Figure]]] = {
    "faults": faults.measure,
    "real": real.measure,
    "latency": cost.latency,
    "memory": cost.memory,
}


def main() -> int:
    names = sys.argv[1:] or list(PARTS)
    if not set(names) <= set(PARTS):
        sys.exit(f"usage: scripts/bench observe [{'|'.join(PARTS)}]...")
    figures = [figure for name in names for figure in PARTS[name]()]
    for text, is_met in figures:
        print(text if is_met else f"MISSED: {text}")
    return 0 if all(is_met for _, is_met in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
