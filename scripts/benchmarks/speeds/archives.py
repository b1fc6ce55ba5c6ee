"""From a HAR to a script: beside har2locust, and at two sizes."""

import gzip
import json
import shutil
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from common import LOADSMITH, Cost, Figure, cost_of

ROUNDS = 5
BODY_BYTES = 10_000
FILES_A_PAGE = 8
BROWSER = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) Chrome/156",
    "Accept-Language": "en",
    "Sec-Fetch-Site": "same-origin",
}


def write_har(path: Path, entries: Iterable[Any]) -> None:
    with path.open("w") as file:
        file.write('{"log": {"version": "1.2", "entries": [')
        for number, entry in enumerate(entries):
            file.write(("," if number else "") + json.dumps(entry))
        file.write("]}}")


def convert(har: Path) -> Cost:
    out = har.with_suffix("")
    shutil.rmtree(out, ignore_errors=True)
    return cost_of(LOADSMITH, "convert", har, "--target", "locust", "--out", out)


def repeated(entries: list[Any], times: int) -> Iterator[Any]:
    for hour in range(times):
        for entry in entries:
            later = datetime.fromisoformat(entry["startedDateTime"]) + timedelta(hours=hour)
            yield entry | {"startedDateTime": later.isoformat()}


def beside_peer() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as work:
        hars = []
        for packed in sorted(Path("../shared/corpus/app-hars").glob("*.har.gz")):
            hars.append(Path(work, packed.stem))
            hars[-1].write_bytes(gzip.decompress(packed.read_bytes()))
        largest = max(hars, key=lambda har: har.stat().st_size)
        hars.append(largest.with_stem(f"{largest.stem}-ten-times"))
        write_har(hars[-1], repeated(json.loads(largest.read_bytes())["log"]["entries"], 10))
        for har in hars:
            rounds = [(convert(har), cost_of("har2locust", har, cwd=har.parent)) for _ in range(ROUNDS)]
            own, peer = (Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds))
            yield (
                f"{har.name}, {har.stat().st_size / 1e6:.1f} MB: {own.seconds:.2f} s and {own.peak_mb:.0f} MB against "
                f"{peer.seconds:.2f} s and {peer.peak_mb:.0f} MB (target: half of each)",
                own.seconds * 2 <= peer.seconds and own.peak_mb * 2 <= peer.peak_mb,
            )


def journey(requests: int) -> Iterator[Any]:
    """Each page has a form with a token of its own, and files. A script's call posts the token. No body is there twice."""
    random, start = Random(requests), datetime(2027, 1, 1, tzinfo=UTC)
    words = [random.randbytes(4).hex() for _ in range(5000)]

    def entry(number: int, path: str, kind: str, media_type: str, text: str, sent: str | None = None) -> Any:
        filler = "".join(f"<p>{' '.join(random.choices(words, k=10))}</p>" for _ in range(BODY_BYTES // 96 + 1))
        headers = BROWSER | {"Sec-Fetch-Dest": kind, "Accept": "*/*", "Cookie": "session=k4cevgEEyG4LwNn3"}
        answer = {"Content-Type": media_type, "Cache-Control": "no-cache", "ETag": f'"{number}"', "Server": "app"}
        request: dict[str, object] = {
            "method": "POST" if sent else "GET",
            "url": f"http://app.test{path}",
            "headers": pairs(headers),
        }
        request |= {"postData": {"mimeType": "application/json", "text": sent}} if sent else {}
        response = {"status": 200, "headers": pairs(answer), "content": {"text": text.replace("FILLER", filler)}}
        when = (start + timedelta(milliseconds=100 * number)).isoformat()
        return {"startedDateTime": when, "time": 5, "request": request, "response": response}

    for first in range(0, requests, FILES_A_PAGE + 2):
        token = random.randbytes(16).hex()
        page = f'<title>Item {first}</title><form><input type="hidden" name="token" value="{token}"></form>FILLER'
        yield entry(first, f"/items/{first}", "document", "text/html", page)
        for number in range(first + 1, first + 1 + FILES_A_PAGE):
            yield entry(number, f"/static/{number}.js", "script", "text/javascript", "show('FILLER')")
        sent = json.dumps({"token": token})
        yield entry(
            first + FILES_A_PAGE + 1, f"/items/{first}/seen", "empty", "application/json", '{"html": "FILLER"}', sent
        )


def pairs(headers: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in headers.items()]


def at_scale() -> Iterator[Figure]:
    costs = []
    for requests in 10_000, 100_000:
        with tempfile.TemporaryDirectory() as work:
            har = Path(work, "journey.har")
            write_har(har, journey(requests))
            runs = [cost_of(LOADSMITH, "convert", har, "--out", Path(work, str(run))) for run in range(3)]
            costs.append(Cost(*map(statistics.median, zip(*runs))))
            extracted = Path(work, "0/session.json").read_text().count('"extractor"')
            text = f"{requests:,} requests, {har.stat().st_size / 1e6:,.0f} MB: {costs[-1].seconds:.1f} s, {costs[-1].peak_mb:.0f} MB"
            yield f"{text}, {extracted:,} tokens found", extracted == requests // (FILES_A_PAGE + 2)
    growth, peak = costs[1].seconds / costs[0].seconds, costs[1].peak_mb
    yield (
        f"scale: {growth:.1f} times the time, in {peak:.0f} MB (target: 12 times, 1,000 MB)",
        growth <= 12 and peak < 1000,
    )
