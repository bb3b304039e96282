"""Where many families run: processes on this machine, or a Dask cluster."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    InvalidStateError,
    ThreadPoolExecutor,
)
from contextlib import suppress
from typing import Any

from .errors import InputError, brief
from .system.blas import ONE_THREAD, start_with_one_blas_thread
from .system.extras import require_extra

SECONDS_TO_CONNECT = 5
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

    def submit[Result](
        self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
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
        settings = {**ONE_THREAD, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
        arguments = os.getpid(), self._scratch
        return ProcessPoolExecutor(1, initializer=_serve, initargs=arguments, env=settings)


def _serve(parent: int, scratch: str) -> None:
    """Leave Ctrl-C and temporary files to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch
    start_with_one_blas_thread()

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


class Cluster(Executor):
    """The Dask scheduler at `address`. Shutting down drops the calls in progress.

    Dask's own executor never ends a call whose result it is fetching when the scheduler goes.
    """

    def __init__(self, address: str) -> None:
        require_extra("dask", "distributed")
        from distributed import Client

        try:
            _greet(address)
            self._client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except Exception as error:  # Whatever listens there may send anything.
            cause = " ".join(str(error).split()) or "it does not answer"
            raise InputError(
                f"cannot reach a Dask scheduler at {brief(address)}: {cause}"
            ) from None
        self.threads: int = sum(self._client.nthreads().values())
        self._executor: Executor = self._client.get_executor(pure=False)
        self._pending: set[Future[Any]] = set()
        self._lost = ConnectionError(f"lost the scheduler at {address}")
        self._is_shut = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit[Result](
        self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        if self._client.status == "closed":
            raise self._lost
        future = self._executor.submit(fn, *args, **kwargs)
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_shut.set()
        self._client.close()

    def _watch(self) -> None:
        was_closed = False  # a turn's delay lets Dask end the calls that it can
        while not self._is_shut.wait(0.5):
            for future in self._pending.copy() if was_closed else ():
                with suppress(InvalidStateError):
                    future.set_exception(self._lost)
            was_closed = self._client.status == "closed"


def _greet(address: str) -> None:
    """A `Client` would wait for ever on a port that is open but silent."""
    import asyncio

    from distributed import Security
    from distributed.comm import connect

    async def shake_hands() -> None:
        arguments = Security().get_connection_args("client")
        await (await connect(address, **arguments)).close()

    # The caller's thread may have a running event loop already, as a notebook's has.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, asyncio.wait_for(shake_hands(), SECONDS_TO_CONNECT)).result()
