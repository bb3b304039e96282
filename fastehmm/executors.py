"""Where many families run: processes on this machine, or a Dask cluster."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from .errors import InputError
from .extras import require_extra

Result = TypeVar("Result")

SECONDS_TO_CONNECT = 5
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_FILES_A_PROCESS, _OTHER_FILES = 8, 256


class Processes(Executor):
    """A process for each call in progress, up to `most`. Shutting down kills them.

    A pool breaks as a whole when a process dies, so each process has a pool to itself.
    Unlike the standard library's, loky's do not run the caller's script again.
    """

    def __init__(self, most: int) -> None:
        _allow_open_files(most * _FILES_A_PROCESS + _OTHER_FILES)
        self._latest: dict[Any, Future[Any] | None] = {}
        self._scratch = tempfile.mkdtemp(prefix="fastehmm-")

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        def submit_to(pool: Any) -> Future[Result]:
            self._latest[pool] = None  # so that Ctrl-C during the start still ends the process
            future: Future[Result] = pool.submit(fn, *args, **kwargs)
            self._latest[pool] = future
            return future

        for pool in [pool for pool, call in self._latest.items() if call is None or call.done()]:
            with suppress(BrokenExecutor):
                return submit_to(pool)
            del self._latest[pool]
            pool.shutdown()
        return submit_to(self._new_pool())

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        while self._latest:
            self._latest.popitem()[0].shutdown(kill_workers=True)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _new_pool(self) -> Any:
        from loky import ProcessPoolExecutor

        # A large family after a small one is no leak.
        settings = {**_ONE_THREAD, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
        arguments = os.getpid(), self._scratch
        return ProcessPoolExecutor(1, initializer=_serve, initargs=arguments, env=settings)


def _serve(parent: int, scratch: str) -> None:
    """Leave Ctrl-C and temporary files to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    if sys.platform != "win32":
        threading.Thread(target=watch, daemon=True).start()


def _allow_open_files(count: int) -> None:
    """The usual 1,024 would not do for the pipes of a machine with 200 processors."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < count else count, hard))


@contextmanager
def dask_cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """Yields an executor for the scheduler at `address`, and the threads that it has now."""
    require_extra("dask", "distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split()) or "it does not answer"
        raise InputError(f"cannot reach a Dask scheduler at {address!r}: {cause}") from None
    with client:
        yield client.get_executor(pure=False), sum(client.nthreads().values())
