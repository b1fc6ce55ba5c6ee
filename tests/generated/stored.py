"""Writes what loadsmith reads: the script, the data, and the recordings in its stored format."""

import csv
import hashlib
import json
from pathlib import Path
from typing import Any

from browser import Exchange, Journey
from values import Row
from wire import Message

TEST = "Journey"


def write_rows(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def replace_rows(path: Path, rows: list[Row]) -> None:
    """Keeps any column that the conversion added to the pool."""
    with path.open(newline="", encoding="utf-8") as file:
        first = next(csv.DictReader(file))
    write_rows(path, [first | row for row in rows])


def write_script(path: Path, origin: str, journey: Journey) -> None:
    commands = [
        {"id": str(number), "command": command.name, "target": command.target, "value": command.value}
        for number, command in enumerate(journey.commands, 1)
    ]
    tests = [{"id": "1", "name": TEST, "commands": commands}]
    project = {"id": "0", "version": "2.0", "name": "generated", "url": origin, "tests": tests, "suites": []}
    path.write_text(json.dumps(project, indent=1))


def write_recordings(out: Path, journeys: list[Journey]) -> None:
    bodies = out / ".recordings" / "bodies"
    bodies.mkdir(parents=True)
    for index, journey in enumerate(journeys):
        steps = [
            {"number": number, "command": command.name, "started": microseconds(command.started), **command.noted}
            for number, command in enumerate(journey.commands, 1)
        ]
        recording = {
            "version": 1,
            "test": TEST,
            "row": {column: text for column, text in journey.row.items() if is_used(column, journey)},
            "row_index": index,
            "opened": [journey.opened],
            "steps": steps,
            "exchanges": [stored_exchange(exchange, bodies) for exchange in journey.exchanges],
        }
        (bodies.parent / f"test-0001-replay-{index + 1:02}.json").write_text(json.dumps(recording))


def is_used(column: str, journey: Journey) -> bool:
    return any(f"${{{column}}}" in command.target + command.value for command in journey.commands)


def microseconds(seconds: float) -> int:
    return round(seconds * 1_000_000)


def stored_exchange(exchange: Exchange, bodies: Path) -> dict[str, Any]:
    request, response, ended = exchange.request, exchange.response, microseconds(exchange.ended)
    answer = {"began": ended - 200, "http_version": "HTTP/1.1", "status": response.status}
    return {
        "started": microseconds(exchange.started),
        "ended": ended,
        "connection": exchange.connection,
        "method": request.method,
        "url": request.url,
        **stored_message(request, bodies),
        "response": answer | stored_message(response, bodies),
    }


def stored_message(message: Message, bodies: Path) -> dict[str, Any]:
    stored: dict[str, Any] = {"headers": [(name.lower(), value) for name, value in message.headers]}
    if message.body:
        stored["body"] = hashlib.sha256(message.body).hexdigest()
        (bodies / stored["body"]).write_bytes(message.body)
    return stored
