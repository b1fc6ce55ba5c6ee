"""The values that a browser makes, and how an app tells a good one."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from values import ALPHANUMERIC, HEX, Mint, Number, Reach

UUID = "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
CLOCK_TOLERANCE = timedelta(minutes=2)


@dataclass(frozen=True)
class Maker:
    name: str
    reach: Reach
    make: Callable[[Mint, float], str]
    accepts: Callable[[str, float], bool]
    unique: bool = False


def shaped(name: str, pattern: str, make: Callable[[Mint], str]) -> Maker:
    return Maker(name, Reach.WORD, lambda mint, _: make(mint), lambda text, _: bool(re.fullmatch(pattern, text)), True)


def random_text(name: str, alphabet: str, length: int, prefix: str = "") -> Maker:
    pattern = f"{prefix}[{re.escape(alphabet)}]{{{length}}}"
    return shaped(name, pattern, lambda mint: prefix + mint.letters(length, alphabet))


def epoch(name: str, per_second: int, ahead: int = 0) -> Maker:
    def accepts(text: str, now: float) -> bool:
        return text.isdecimal() and abs(int(text) / per_second - ahead - now) < CLOCK_TOLERANCE.seconds

    return Maker(name, Reach.WORD, lambda _, now: Number(int((now + ahead) * per_second)), accepts)


def dated(name: str, layout: str, reach: Reach) -> Maker:
    def spell(moment: datetime) -> str:
        return moment.strftime(layout.replace("%f", f"{moment.microsecond // 1000:03}"))

    def accepts(text: str, now: float) -> bool:
        try:
            sent = datetime.strptime(text, layout).replace(tzinfo=UTC)
        except ValueError:
            return False
        moment = datetime.fromtimestamp(now, UTC)
        is_near = abs(sent - moment) < CLOCK_TOLERANCE or text in (spell(moment), spell(moment - CLOCK_TOLERANCE))
        return is_near and spell(sent) == text

    return Maker(name, reach, lambda _, now: spell(datetime.fromtimestamp(now, UTC)), accepts)


MILLISECONDS = epoch("milliseconds", 1000)
MAKERS = [
    shaped("uuid", UUID, Mint.uuid),
    shaped("uuid-upper", UUID.upper(), lambda mint: mint.uuid().upper()),
    shaped("fraction", r"0\.\d{8,20}", lambda mint: f"{mint.rng.random():.16f}"),
    random_text("random-hex", HEX, 16),
    random_text("random-base36", string.digits + string.ascii_lowercase, 11),
    random_text("random-letters", ALPHANUMERIC, 24),
    random_text("random-digits", string.digits, 8),
    random_text("random-prefixed", ALPHANUMERIC, 14, "req_"),
    MILLISECONDS,
    epoch("seconds", 1),
    epoch("an-hour-ahead", 1, ahead=3600),
    dated("iso-milliseconds", "%Y-%m-%dT%H:%M:%S.%fZ", Reach.TOKEN),
    dated("iso-seconds", "%Y-%m-%dT%H:%M:%SZ", Reach.TOKEN),
    dated("compact-time", "%Y%m%dT%H%M%SZ", Reach.WORD),
    dated("sql-time", "%Y-%m-%d %H:%M:%S", Reach.TEXT),
    dated("http-date", "%a, %d %b %Y %H:%M:%S GMT", Reach.TEXT),
    dated("iso-date", "%Y-%m-%d", Reach.WORD),
    dated("us-date", "%m/%d/%Y", Reach.TOKEN),
    dated("dotted-date", "%d.%m.%Y", Reach.WORD),
]
