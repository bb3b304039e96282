"""The limits on a lattice's size, and the refusal of one that is past them."""

import math
from collections.abc import Sequence

from ..ehmm import EHMM
from ..ehmm.arrays import Floats
from ..errors import TooLargeError
from ..system.limits import format_count, memory_limit, require_memory, work_limit
from .layout import Layout

MOST_SEQUENCES = 8
MOST_STATES = 400_000
_WAY_OUT = "Use fewer or shorter sequences, a band (--band) or a model with fewer states (tkf91)"


def check_work(ehmm: EHMM, lengths: Sequence[int], band: Floats | None) -> None:
    """Before anything is built for the lattice."""
    if band is None:
        cells = math.prod([length + 1 for length in lengths])
    else:
        cells = int((band[:, 1] - band[:, 0] + 1).clip(0).prod(axis=0).sum())
    states = ehmm.rough_state_count()
    if len(lengths) > MOST_SEQUENCES:
        limit = f"{MOST_SEQUENCES} sequences"
    elif states > MOST_STATES:
        limit = f"{MOST_STATES:,} states"
    elif cells * states > work_limit():
        limit = f"{work_limit():.3g} cells x states, which FASTEHMM_MAX_WORK raises"
    else:
        if (least := 8 * _slice(lengths) << len(lengths)) > 1 << 24:
            _require(lengths, least)
        return
    raise TooLargeError(
        f"The lattice of {len(lengths)} sequences has {format_count(cells)} cells of "
        f"{format_count(states)} states, and the limit is {limit}. {_WAY_OUT}."
    )


def check_memory(
    lengths: Sequence[int], layout: Layout, width: int, steps: int = 0, extra: int = 0
) -> None:
    """For a sweep's tables, the rows of this many steps, and `extra` bytes."""
    tables = (_slice(lengths) + 3 * width) * layout.time_rows
    tables += 2 * (lengths[0] + width) * layout.lane_rows
    _require(lengths, 8 * (tables + steps * len(layout.exponent_rows) * (width + 8)) + extra)


def _slice(lengths: Sequence[int]) -> int:
    return math.prod([length + 2 for length in lengths[1:]])


def _require(lengths: Sequence[int], needed: int) -> None:
    if needed > memory_limit():
        shape = " x ".join(f"{length + 1:,}" for length in lengths)
        require_memory(needed, f"A lattice of {shape} cells", _WAY_OUT)
