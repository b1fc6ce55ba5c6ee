"""What a page's script does to a value between finding and sending it.

The escaping that a place calls for is not here: it belongs to the sources and sinks.
"""

import base64
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from urllib.parse import unquote

from values import Reach
from wire import compact, component


@dataclass(frozen=True)
class Transform:
    name: str
    apply: Callable[[str], str]
    undo: Callable[[str], str] | None
    gives: Reach
    takes: Reach = Reach.TEXT
    mistaken_for: Callable[[str], str] = str
    """A sample on which this gives the same result cannot show the transform."""


def to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def to_base64url(content: bytes) -> str:
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


def from_base64url(text: str) -> str:
    if set(text) & set("+/="):
        raise ValueError("not base64url")
    return base64.urlsafe_b64decode(text + "==").decode()


def between(before: str, after: str) -> Transform:
    def undo(text: str) -> str:
        if not (text.startswith(before) and text.endswith(after)):
            raise ValueError("the text around the value is missing")
        return text.removeprefix(before).removesuffix(after)

    return Transform("inside-longer", lambda text: before + text + after, undo, Reach.TOKEN, Reach.TOKEN)


def digest(algorithm: str, spelling: str) -> Transform:
    spellings: dict[str, Callable[[bytes], str]] = {"hex": bytes.hex, "base64": to_base64, "base64url": to_base64url}
    return Transform(
        f"{algorithm}-{spelling}",
        lambda text: spellings[spelling](hashlib.new(algorithm, text.encode()).digest()),
        None,
        Reach.TOKEN if spelling == "base64" else Reach.WORD,
    )


def to_jwt(text: str) -> str:
    parts = [b'{"alg":"HS256","typ":"JWT"}', compact({"iss": "app", "ref": text}).encode()]
    return ".".join(map(to_base64url, [*parts, hashlib.sha256(parts[1]).digest()]))


BASE64 = Transform(
    "base64",
    lambda text: to_base64(text.encode()),
    lambda text: base64.b64decode(text, validate=True).decode(),
    Reach.TOKEN,
    mistaken_for=lambda text: to_base64url(text.encode()),
)
BASE64URL = Transform(
    "base64url", lambda text: to_base64url(text.encode()), from_base64url, Reach.WORD, mistaken_for=BASE64.apply
)
URL = Transform("url", component, unquote, Reach.TOKEN)
IN_JSON = Transform(
    "json", lambda text: compact({"v": 2, "ref": text}), lambda text: json.loads(text)["ref"], Reach.TEXT
)
IN_JWT = Transform("jwt", to_jwt, lambda text: json.loads(from_base64url(text.split(".")[1]))["ref"], Reach.WORD)
LONGER = [between("Item:", ""), between("v2|", "|web"), between("ref-", "-main")]
CASES = [
    Transform("upper", str.upper, None, Reach.WORD, Reach.WORD),
    Transform("lower", str.lower, None, Reach.WORD, Reach.WORD),
]
ALGORITHMS = ["md5", "sha1", "sha256"]
DIGESTS = [digest(name, spelling) for name in ALGORITHMS for spelling in ("hex", "base64", "base64url")]


class Chain(list[Transform]):
    """Transforms in order. Those that cannot be undone come first."""

    def apply(self, value: str) -> str:
        for transform in self:
            value = transform.apply(value)
        return value

    def undo(self, value: str) -> str:
        """Decodes as far as is possible. Encoders differ in their bytes, so an app compares what they encode."""
        for transform in reversed(self):
            if transform.undo:
                value = transform.undo(value)
        return value

    def irreversible(self) -> "Chain":
        return Chain(transform for transform in self if not transform.undo)

    def reach(self, reach: Reach) -> Reach | None:
        """That of the result, or None if the chain does not suit such a value."""
        for transform in self:
            if reach > transform.takes:
                return None
            reach = transform.gives
        return reach

    def shows_on(self, sample: str) -> bool:
        """Whether a recording of this sample gives every transform away."""
        for transform in self:
            if transform.apply(sample) == transform.mistaken_for(sample):
                return False
            sample = transform.apply(sample)
        return True


def draw_encoding(rng: Random) -> Chain:
    outer, inner = rng.choice([BASE64, BASE64URL, URL]), rng.choice([IN_JSON, rng.choice(LONGER)])
    return Chain(rng.choice([[outer], [outer], [inner], [inner], [inner, outer], [BASE64, URL]]))


def draw_sending(rng: Random) -> Chain:
    """What happens before the value is sent."""
    case, hashed, encoding = rng.choice(CASES), rng.choice(DIGESTS), draw_encoding(rng)
    chains = [
        [],
        encoding,
        [case],
        [hashed],
        [case, hashed],
        [digest(rng.choice(ALGORITHMS), "hex"), CASES[0]],
        [rng.choice([case, hashed]), *encoding],
    ]
    return Chain(rng.choices(chains, [50, 26, 7, 11, 2, 2, 2])[0])


def draw_packing(rng: Random) -> Chain:
    """How the app packs the value, for the script to unpack."""
    return Chain(rng.choices([[], draw_encoding(rng), [IN_JWT]], [80, 17, 3])[0])
