"""Holding BLAS to one thread: its sums, and so a fit's last digits, depend on how many it has."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""For the environment of a process that has yet to import NumPy."""
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


def start_with_one_blas_thread() -> None:
    """For the life of the process. It saves starting threads, which would spin while idle."""
    global _holders
    if "numpy" not in sys.modules:
        os.environ.update(ONE_THREAD)
        _holders += 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last thread to leave lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def _libraries() -> Any:
    """A controller knows only the libraries loaded so far, and SciPy has a BLAS of its own."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
