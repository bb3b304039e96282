"""Published tables, in the order ARNDCQEGHILKMFPSTWYV. docs/site-models.md cites the papers."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..ehmm.arrays import Floats, read_only

MATRIX_NAMES = (
    *("lg", "wag", "jtt", "q.pfam", "q.pfam_gb", "q.lg", "q.bird", "q.insect", "q.mammal"),
    *("q.plant", "q.yeast", "dayhoff", "dcmut", "jttdcmut", "vt", "blosum62", "pmb", "cprev"),
    *("mtrev", "mtmam", "mtart", "mtzoa", "mtmet", "mtver", "mtinv", "rtrev", "hivb", "hivw"),
    *("flu", "flavi"),
)
PROFILE_COUNTS = range(10, 70, 10)
_LEAST_WEIGHT = 1e-3  # as in IQ-TREE, which so raises one of C60's


@cache
def matrix(name: str) -> tuple[Floats, Floats]:
    """The exchangeabilities' upper triangle, row by row, and the frequencies."""
    table = _file("matrices")[name]
    return _numbers(table["exchangeabilities"]), _numbers(table["frequencies"])


@cache
def profiles(count: int) -> tuple[Floats, Floats]:
    """Profile x symbol, and the profiles' weights. Le, Gascuel and Lartillot (2008)."""
    table = _file("profiles")[f"c{count}"]
    weights = _numbers(table["weights"]).clip(_LEAST_WEIGHT)
    frequencies = _numbers(" ".join(table["frequencies"])).reshape(count, -1)
    return frequencies, read_only(weights / weights.sum())


def _file(name: str) -> Any:
    return json.loads(Path(__file__).with_name(f"published_{name}.json").read_bytes())


def _numbers(text: str) -> Floats:
    return read_only(np.array(text.split(), float))
