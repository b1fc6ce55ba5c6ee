"""The floor for recording: no slower than a bare WebDriver client. `scripts/bench speed` has the goal."""

import sys

from common import run_parts
from speeds import recording

sys.exit(run_parts({"apps": lambda: recording.apps(1.3)}))
