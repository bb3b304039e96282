"""Holding BLAS to one thread: its sums, and so a fit's last digits, depend on how many it has."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""For the environment of a process that has yet to import NumPy."""
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0
_modules_held: int | None = None  # how many there were when `_limit` was last extended


def start_with_one_blas_thread() -> None:
    """For the life of the process. It saves starting threads, which would spin while idle."""
    global _holders
    if "numpy" not in sys.modules:
        os.environ.update(ONE_THREAD)
        _holders += 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last thread to leave lifts it."""
    global _holders, _modules_held
    with _lock:
        if not _holders:
            _modules_held = _hold()
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
                _modules_held = None


def hold_new_libraries() -> None:
    """To call after importing from SciPy, which has a BLAS of its own."""
    global _modules_held
    with _lock:
        if _modules_held not in (None, len(sys.modules)):
            _modules_held = _hold()


def _hold() -> int:
    _limit.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
    return len(sys.modules)


@lru_cache(1)
def _libraries(modules: int) -> Any:
    """A controller knows only the libraries that were loaded with so many modules."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
