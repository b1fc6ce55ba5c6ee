"""Measures how well taps find and locate faults, and what they cost. Arguments choose among the parts."""

import sys

from common import run_parts
from observing import cost, faults, real

sys.exit(run_parts({"faults": faults.measure, "real": real.measure, "latency": cost.latency, "memory": cost.memory}))
