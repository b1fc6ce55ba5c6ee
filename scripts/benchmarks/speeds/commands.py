"""The other commands, each on an input and on one ten times its size."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

from common import LOADSMITH, Cost, Figure, cost_of

from .archives import journey, write_har

LARGEST_GROWTH = 15
# Below this, starting the program is most of the time.
SHORTEST_SECONDS = 0.05


def costs(size: int, work: Path) -> dict[str, Cost]:
    random = Random(size)
    for name, requests in ("old", size), ("new", size + 10):
        write_har(work / "journey.har", journey(requests))
        cost_of(LOADSMITH, "convert", "journey.har", "--out", name, cwd=work)
        rows = (
            f"{10**12 + at},{random.randint(50, 90)},step {at % 30},200,user 1-1,true,1\n" for at in range(size * 100)
        )
        (work / f"{name}.jtl").write_text(
            "timeStamp,elapsed,label,responseCode,threadName,success,allThreads\n" + "".join(rows)
        )
    sentences = (
        f"R{at},Page {at // 3} shall load within {at % 3 + 1} s with {10 ** (at % 3 + 1)} users.\n"
        for at in range(size // 2)
    )
    (work / "requirements.csv").write_text("id,text\n" + "".join(sentences))
    commands = {
        f"diff old new, {size:,} requests": "diff old new",
        **{
            f"render {target}, {size:,} requests": f"render old --target {target}"
            for target in ("jmeter", "locust", "opensta")
        },
        f"compare, {size * 100:,} samples": "compare old.jtl new.jtl",
        f"requirements check, {size // 2:,} sentences": "requirements check requirements.csv",
        f"requirements environments, {size // 2:,} sentences": "requirements environments requirements.csv",
        f"network generate, {size // 10:,} actions": "network generate new",
    }
    return {name: cost_of(LOADSMITH, *words.split(), cwd=work, statuses=(0, 1)) for name, words in commands.items()}


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        small, large = costs(1000, Path(first)), costs(10_000, Path(second))
    for before, (name, after) in zip(small.values(), large.items()):
        text = f"{name}: {after.seconds:.2f} s and {after.peak_mb:.0f} MB; a tenth of it {before.seconds:.2f} s"
        yield text, after.seconds <= LARGEST_GROWTH * max(before.seconds, SHORTEST_SECONDS)
