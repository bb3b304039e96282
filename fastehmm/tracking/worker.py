"""One side of a comparison: pytest-benchmark, running a slice of time whenever it is told to.

Usage: python -P worker.py BUILD PYTEST_ARGUMENT...

It runs as a script and imports nothing of fastehmm, which may be the project under test.
Messages are lines of JSON. After the list of tests, each test is this exchange:

    its name        -> {"seconds": of one call, with any setup and teardown}
    [calls, slices] -> "ready"
    null            -> the seconds a call, once for each slice
    null            -> {"reason": null, "failed": false}

A test that fails or skips gives that last reply early, with the reason.
"""

import itertools
import json
import os
import sys
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from statistics import fmean
from typing import Any, NamedTuple, TextIO

import pytest

WARMING_CALLS = 3


class Work(NamedTuple):
    """What to time, as `pedantic` takes it."""

    target: Callable[..., Any]
    args: Any = ()
    kwargs: Any = None
    setup: Callable[[], Any] | None = None
    teardown: Callable[..., Any] | None = None

    def run_once(self) -> None:
        args, kwargs = (self.setup and self.setup()) or (self.args, self.kwargs or {})
        self.target(*args, **kwargs)
        if self.teardown:
            self.teardown(*args, **kwargs)


class BuildFirst:
    """Finds the build's packages ahead of a source tree or an installed copy of the same name."""

    def __init__(self, build: str) -> None:
        self._build = build

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._build]) if path is None else None


class Worker:
    """A pytest plugin."""

    def __init__(self, commands: TextIO, replies: TextIO) -> None:
        self._commands, self._replies = commands, replies
        self._timed = self._failed = False
        self._reason: str | None = None
        self._skipped_files: dict[str, str] = {}

    def _exchange(self, reply: Any) -> Any:
        print(json.dumps(reply), file=self._replies, flush=True)
        line = self._commands.readline()
        if not line:
            pytest.exit("the comparison is over", 0)
        return json.loads(line)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Interrupted("the benchmarks cannot be collected")
        tests = {
            t.nodeid: t for t in session.items if "benchmark" in getattr(t, "fixturenames", ())
        }
        name = self._exchange([*tests, *self._skipped_files])
        while True:
            self._timed, self._failed, self._reason = False, False, self._skipped_files.get(name)
            if name in tests:
                session.config.hook.pytest_runtest_protocol(item=tests[name], nextitem=None)
            unused = None if self._timed else "it times nothing"
            name = self._exchange({"reason": self._reason or unused, "failed": self._failed})

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if isinstance(report.longrepr, tuple):
            self._skipped_files[report.nodeid] = report.longrepr[2]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._failed |= report.failed
        if isinstance(report.longrepr, tuple):
            self._reason = report.longrepr[2]
        elif not report.passed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self._reason = crash.message if crash else report.longreprtext

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Function) -> None:
        """Change the fixture in place, as other fixtures may hold it already."""
        fixture: Any = item.funcargs["benchmark"]
        take_turns = partial(self._take_turns, fixture, fixture.pedantic)

        class TakingTurns(type(fixture)):  # type: ignore[misc]
            def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
                return take_turns(Work(function, args, kwargs))

            def pedantic(self, *args: Any, **how: Any) -> Any:
                named = {key: how[key] for key in Work._fields if key in how}
                return take_turns(Work(*args[: len(Work._fields)], **named))

        fixture.__class__ = TakingTurns

    def _take_turns(self, fixture: Any, pedantic: Callable[..., Any], work: Work) -> Any:
        seconds = min(timeit.repeat(work.run_once, number=1, repeat=WARMING_CALLS))
        calls, slices = self._exchange({"seconds": seconds})
        if not slices:
            pytest.skip("the other side has nothing to time")
        # Setup and teardown come around each round, untimed, so then a round is one call.
        rounds, iterations = (calls, 1) if work.setup or work.teardown else (1, calls)
        counter = itertools.count(1)

        def end_round(*args: Any, **kwargs: Any) -> None:
            if work.teardown:
                work.teardown(*args, **kwargs)
            done = next(counter)
            if done % rounds == 0 and done <= slices * rounds:  # pedantic may call once more
                self._exchange(fmean(fixture.stats.stats.data[-rounds:]))

        self._timed = True
        self._exchange("ready")
        taking_turns = work._replace(teardown=end_round)
        return pedantic(*taking_turns, rounds=slices * rounds, iterations=iterations)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])  # for the build's metadata
    sys.meta_path.insert(0, BuildFirst(sys.argv[1]))
    options = ["-q", "-p", "no:cacheprovider", "--benchmark-enable", "--benchmark-quiet"]
    # Keep the pipes private, so that nothing that a test prints can get into them.
    with open(os.dup(0)) as commands, open(os.dup(1), "w") as replies, open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        worker = Worker(commands, replies)
        sys.exit(pytest.main([*options, "--maxfail=0", *sys.argv[2:]], plugins=[worker]))
