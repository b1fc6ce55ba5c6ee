"""Apps build keys and caches on first use, and simultaneous first uses can spoil each other's."""

import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from gevent.event import Event

LONGEST_WAIT = 5

_answered: dict[Hashable, Event] = {}


@contextmanager
def first_use_alone(request: Hashable) -> Iterator[float]:
    """Lets the first user at a request pass, and holds the others until it is done. Gives the seconds waited."""
    started = time.perf_counter()
    if request in _answered:
        _answered[request].wait(LONGEST_WAIT)
    answered = _answered.setdefault(request, Event())
    try:
        yield time.perf_counter() - started
    finally:
        answered.set()
