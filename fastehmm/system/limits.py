"""The memory rule: work that would not fit is refused before it starts."""

import os
import re
import sys
from functools import cache
from typing import TYPE_CHECKING

from ..errors import EHMMError, TooLargeError
from .cgroups import memory_limits

if TYPE_CHECKING:
    from decimal import Decimal

type Count = int | Decimal

LIMIT_VARIABLE = "FASTEHMM_MAX_MEMORY"
SMALLER = "Use fewer leaves or a transducer with fewer states"
_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}


def memory_limit() -> int:
    """The bytes that one call may use: FASTEHMM_MAX_MEMORY, or half of what there is."""
    setting = os.environ.get(LIMIT_VARIABLE)
    if not setting:
        return _installed_memory() // 2
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([KMGT]?)B?", setting.strip().upper())
    if match is None:
        raise EHMMError(f"{LIMIT_VARIABLE}={setting!r} is not a size such as 500M or 8G")
    return int(float(match[1]) * _UNITS[match[2]])


def work_limit() -> float:
    """The cells x states that one lattice may have: minutes of work, by default."""
    setting = os.environ.get("FASTEHMM_MAX_WORK") or "1e13"
    if not re.fullmatch(r"\d+(\.\d+)?([eE]\+?\d+)?", setting):
        raise EHMMError(f"FASTEHMM_MAX_WORK={setting!r} is not a number such as 1e14")
    return float(setting)


def require_memory(needed: Count, work: str, way_out: str) -> None:
    """Refuse `work` if it needs more bytes than the limit."""
    limit = memory_limit()
    if needed > limit:
        raise TooLargeError(
            f"{work} needs {format_bytes(needed)}, and the limit is {format_bytes(limit)}. "
            f"{way_out}, or raise {LIMIT_VARIABLE}."
        )


def format_count(count: Count) -> str:
    """Every digit of a count, or the first three of one too long to read."""
    if count < 10**18:
        return f"{int(count):,}"
    from decimal import Decimal

    return f"{Decimal(count):.2e}"


def format_bytes(count: Count) -> str:
    for unit in "TGM":
        if _UNITS[unit] <= count < 1000 * _UNITS[unit]:
            return f"{format_count(count)} bytes ({int(count) / _UNITS[unit]:.1f} {unit}B)"
    return f"{format_count(count)} bytes"


@cache
def _installed_memory() -> int:
    """Physical memory, or less where a control group or `ulimit -v` says so."""
    if sys.platform == "win32":
        import psutil

        return int(psutil.virtual_memory().total)
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *memory_limits()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    return min(limits)
