"""Fails unless an installed kernel holds each given text, which shows how it was built."""

import sys
from importlib.util import find_spec
from pathlib import Path

package = Path(find_spec("fastehmm").origin).parent
(kernel,) = package.glob("history/_cells.*.so")
if missing := [mark for mark in sys.argv[1:] if mark.encode() not in kernel.read_bytes()]:
    sys.exit(f"{kernel} was not built as asked: it lacks {missing}")
