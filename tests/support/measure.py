"""A whole command's processor time and peak memory."""

import subprocess
import sys
from typing import NamedTuple

FASTEHMM = [sys.executable, "-m", "fastehmm"]
# A child inherits its parent's peak memory, so a small process starts it and reports on it.
_REPORTER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print('', used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)"
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measured(command, output):
    """Standard output goes to the file `output`."""
    with output.open("wb") as file:
        reporter = [sys.executable, "-c", _REPORTER, *map(str, command)]
        done = subprocess.run(reporter, stdout=file, stderr=subprocess.PIPE)
    assert done.returncode == 0, done.stderr.decode()
    seconds, peak = done.stderr.split()[-2:]
    return Cost(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6)
