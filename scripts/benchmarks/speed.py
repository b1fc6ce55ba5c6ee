"""loadsmith beside its peers, and on inputs of growing size. Arguments choose among the parts."""

import sys

from common import run_parts
from speeds import archives, commands, generator, proxy, recording

sys.exit(
    run_parts(
        {
            "recording": lambda: recording.apps(2),
            "suite": recording.suite,
            "proxy": proxy.measure,
            "har": archives.beside_peer,
            "scale": archives.at_scale,
            "generator": generator.measure,
            "commands": commands.measure,
        }
    )
)
