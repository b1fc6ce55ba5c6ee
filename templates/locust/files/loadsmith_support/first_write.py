"""Apps set up keys and tables on first use, and simultaneous first uses can overwrite each other's."""

import time

from gevent.event import Event

LONGEST_WAIT = 5


class FirstWrite:
    def __init__(self) -> None:
        self.is_sent = False
        self.answered = Event()

    def wait(self) -> float:
        """Lets the first user pass, and holds the others until it has its answer. Returns the seconds waited."""
        started = time.perf_counter()
        if self.is_sent:
            self.answered.wait(LONGEST_WAIT)
        self.is_sent = True
        return time.perf_counter() - started


FIRST_WRITE = FirstWrite()
