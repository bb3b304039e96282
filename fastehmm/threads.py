"""Running kernels, which release the GIL, on several threads."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import TypeVar

from .errors import EHMMError

Item = TypeVar("Item")
Result = TypeVar("Result")


def checked_threads(threads: object) -> int:
    if not isinstance(threads, Integral) or int(threads) < 1:
        raise EHMMError(f"threads must be a whole number from 1 up, not {threads!r}")
    return int(threads)


def ordered_map(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """`function` of each item. An error or Ctrl-C drops the items not yet started."""
    workers = min(checked_threads(threads), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))
