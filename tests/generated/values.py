"""The values that an app issues, and the data rows of its users."""

import base64
import string
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from random import Random

Row = dict[str, str]

ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
ADJECTIVES = "Quiet Broken Yellow Urgent Spare Narrow Early Heavy Frozen Wooden Golden Hollow".split()
THINGS = "kettle ladder harbour meadow printer lantern bicycle window garden compass pencil tunnel".split()
AWKWARD = ["O'Neil & Sons", '"half" <off>', "1+1=2; 50%", "a/b?c#d", "&amp; %41", "${x}, {y}"]
FOREIGN = {
    "utf-8": ["café Zoë", "日本語 ✓", "naïve \\n 🙂"],
    "windows-1252": ["café Zoë", "5 € – Müller"],
    "Shift_JIS": ["日本語", "表示 ソート"],
}


class Reach(IntEnum):
    """Which characters a value may hold, or a place can carry."""

    WORD = 0
    TOKEN = 1
    """Also `+/=%:|`, but no space, quote or accent."""
    TEXT = 2


class Number(str):
    """Digits that JSON carries as a number."""


@dataclass(frozen=True)
class Mint:
    """What one visit's values are drawn from."""

    rng: Random
    plain: bool
    charset: str = "utf-8"

    def letters(self, length: int, alphabet: str = ALPHANUMERIC) -> str:
        return "".join(self.rng.choices(alphabet, k=length))

    def hex(self, length: int = 32) -> str:
        return self.letters(length, HEX)

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def base64(self, size: int) -> str:
        return base64.b64encode(self.rng.randbytes(size)).decode()

    def token(self) -> str:
        """Base64 that happens to hold no special character in the recordings."""
        return self.letters(24) if self.plain else f"{self.letters(7)}+{self.letters(6)}/{self.letters(6)}A=="

    def text(self) -> str:
        words = f"{self.rng.choice(ADJECTIVES)} {self.rng.choice(THINGS)} {self.letters(5, string.ascii_lowercase)}"
        if self.plain:
            return words
        return " ".join([words, *self.rng.sample(AWKWARD, 3), self.rng.choice(FOREIGN[self.charset])])


@dataclass(frozen=True)
class Shape:
    name: str
    reach: Reach
    make: Callable[[Mint], str]


SHAPES = [
    Shape("hex", Reach.WORD, Mint.hex),
    Shape("uuid", Reach.WORD, Mint.uuid),
    Shape("letters", Reach.WORD, lambda mint: mint.letters(20)),
    Shape("17-digits", Reach.WORD, lambda mint: "9" + mint.letters(16, string.digits)),
    Shape("base64", Reach.TOKEN, lambda mint: mint.base64(32)),
    Shape("sometimes-special", Reach.TOKEN, Mint.token),
    Shape("text", Reach.TEXT, Mint.text),
]


def data_rows(rng: Random, charset: str, awkward_first: bool) -> list[Row]:
    """Two rows for the recordings, two for the proof, and four that neither sees."""
    rows = []
    for index in range(8):
        mint = Mint(rng, index < 2 and not awkward_first, charset)
        name = f"{rng.choice(THINGS)}{index + 1:02}"
        rows.append(
            {
                "username": name if mint.plain else f"o'{name}+qa@example.test",
                "password": mint.letters(11) + ("" if mint.plain else '&%+ "=:' + FOREIGN[charset][0]),
                "title": mint.text(),
                "note": mint.text(),
            }
        )
    return rows
