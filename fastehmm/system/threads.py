"""Running kernels, which release the GIL, on several threads."""

import math
import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from numbers import Integral

from ..errors import EHMMError, brief
from .cgroups import processor_quotas


def checked_threads(threads: object) -> int:
    if not isinstance(threads, (int, Integral)) or int(threads) < 1:
        raise EHMMError(f"threads must be a whole number from 1 up, not {brief(threads)}")
    return int(threads)


@cache
def processors() -> int:
    """Those that the process may run on, or as many as its quota of time keeps busy."""
    if sys.platform == "win32":  # where Python does not read the affinity
        import psutil

        return len(psutil.Process().cpu_affinity())
    return min([os.process_cpu_count() or 1, *map(math.ceil, processor_quotas())])


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """`function` of each item. An error or Ctrl-C drops the items not yet started."""
    workers = min(checked_threads(threads), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))


def together[Item](advance: Callable[[Item], bool], items: Sequence[Item]) -> None:
    """Call `advance` on each item, in a thread of its own, until it returns false.

    The items may wait for each other, so an error or Ctrl-C in one stops all.
    """
    if len(items) == 1:
        while advance(items[0]):
            pass
        return
    failed: list[BaseException] = []

    def work(item: Item) -> None:
        try:
            while not failed and advance(item):
                pass
        except BaseException as error:
            failed.append(error)

    helpers = [threading.Thread(target=work, args=(item,)) for item in items[1:]]
    try:
        for helper in helpers:
            helper.start()
        work(items[0])
        for helper in helpers:
            helper.join()
    except BaseException as error:
        failed.append(error)
    if failed:
        raise failed[0]
