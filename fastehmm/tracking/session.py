"""Two fresh worker processes on one processor, taking turns in slices of a few milliseconds.

A shared machine changes speed in phases that last longer than that, so the two slices of a
pair nearly always meet the same conditions.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..errors import InputError
from ..system.blas import ONE_THREAD
from .verdicts import Timings

SLICE_SECONDS = 0.003
PAIRS = 20


class Build(NamedTuple):
    title: str
    folder: Path


class Measured(NamedTuple):
    """By benchmark: its timings, or why it has none."""

    timings: dict[str, Timings]
    left_out: dict[str, str]


class _Worker:
    def __init__(self, title: str, process: subprocess.Popen[str], log: IO[bytes]) -> None:
        self.title, self.process, self._log = title, process, log

    def receive(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            status = self.process.wait()
            self._log.seek(0)
            output = self._log.read().decode(errors="replace").strip()[-3000:]
            raise InputError(f"pytest stopped on {self.title} with status {status}:\n{output}")
        return json.loads(line)

    def ask(self, command: Any = None) -> Any:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # `receive` says why
            print(json.dumps(command), file=self.process.stdin, flush=True)
        return self.receive()


@contextmanager
def _started(build: Build, project: Path, arguments: Sequence[str]) -> Iterator[_Worker]:
    script = Path(__file__).with_name("worker.py")
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-P", script, build.folder, *arguments],
            cwd=project,
            # Under an outer pytest-xdist, its variables would turn the benchmarks off.
            env={k: v for k, v in os.environ.items() if not k.startswith("PYTEST_XDIST")}
            | ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )
        try:
            yield _Worker(build.title, process, log)
        finally:
            try:
                process.communicate(timeout=5)  # a worker ends when its input does
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()


def measure(
    base: Build,
    head: Build,
    project: Path,
    arguments: Sequence[str],
    number: int,
    only: Collection[str] | None = None,
) -> Measured:
    """One session. Its `number` decides which processor it uses, and which side goes first."""
    measured = Measured({}, {})
    with ExitStack() as stack:
        old, new = (stack.enter_context(_started(b, project, arguments)) for b in (base, head))
        old_tests, new_tests = old.receive(), new.receive()
        if sys.platform == "linux":
            processors = sorted(os.sched_getaffinity(0))
            for worker in (old, new):
                os.sched_setaffinity(
                    worker.process.pid, {processors[number // 2 % len(processors)]}
                )
        for name in dict.fromkeys(new_tests + old_tests) if only is None else only:
            if name not in old_tests or name not in new_tests:
                lacking = new if name in old_tests else old
                measured.left_out[name] = f"{lacking.title} does not have it"
                continue
            outcome = _take_turns(name, (new, old) if number % 2 else (old, new), new)
            if isinstance(outcome, str):
                measured.left_out[name] = outcome
            else:
                measured.timings[name] = Timings(outcome[old], outcome[new])
    return measured


def _take_turns(
    name: str, workers: Sequence[_Worker], head: _Worker
) -> dict[_Worker, list[float]] | str:
    """Each worker's seconds a call in each slice, or why there are none."""
    replies = {worker: worker.ask(name) for worker in workers}
    times: dict[_Worker, list[float]] = {worker: [] for worker in workers}

    def running() -> list[_Worker]:
        return [w for w, reply in replies.items() if not _is_last(reply)]

    both = len(running()) == len(workers)
    slowest = max(reply.get("seconds", 0) for reply in replies.values())
    plan = [max(1, round(SLICE_SECONDS / max(slowest, 1e-8))), PAIRS if both else 0]
    declined = [] if both else running()
    replies |= {worker: worker.ask(plan) for worker in running()}
    while running():
        for worker in running():
            replies[worker] = worker.ask()
            if not _is_last(replies[worker]):
                times[worker].append(replies[worker])
    if replies[head]["failed"]:
        raise InputError(f"{name} fails on {head.title}: {replies[head]['reason']}")
    for worker, reply in replies.items():
        if reply["reason"] and worker not in declined:
            return f"on {worker.title}: {reply['reason']}"
    return times


def _is_last(reply: Any) -> bool:
    return isinstance(reply, dict) and "reason" in reply
