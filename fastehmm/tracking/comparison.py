"""A whole comparison: build both sides, measure, and confirm each suspect."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from ..errors import InputError
from ..system.extras import require_extra
from .builds import build
from .history import Record, hardware, now
from .repository import Repository
from .session import measure
from .verdicts import Timings, is_suspect, judge

SESSIONS = 5
THRESHOLD = 0.10


def compare(
    project: Path,
    revision: str,
    arguments: Sequence[str],
    store: Path,
    *,
    sessions: int = SESSIONS,
    threshold: float = THRESHOLD,
    isolated: bool = True,
    note: Callable[[str], None] = lambda message: None,
) -> Record:
    """Run the working tree's benchmarks, which pytest `arguments` select, on both sides."""
    require_extra("tracking", "pip", "pytest", "pytest_benchmark")
    repository = Repository(project, store)
    commits = repository.commit(revision), repository.commit("HEAD")
    changed = repository.has_changes()
    base, head = (
        build(repository, c, store / "builds", isolated, note) for c in (commits[0], None)
    )
    left_out: dict[str, str] = {}

    def run(first: int, only: Collection[str] | None) -> dict[str, list[Timings]]:
        timings = defaultdict(list)
        for number in range(first, first + sessions):
            measured = measure(base, head, project, arguments, number, only)
            left_out.update(measured.left_out)
            for name, each in measured.timings.items():
                timings[name].append(each)
        return timings

    note(f"timing {base.title} and {head.title} in {sessions} pairs of processes")
    found = run(0, None)
    if not found:
        reasons = "".join(f"\n{name}: {reason}" for name, reason in left_out.items())
        raise InputError(f"no benchmark ran on both sides{reasons}")
    suspects = [name for name, timings in found.items() if is_suspect(timings, threshold)]
    again: dict[str, list[Timings]] = {}
    if suspects:
        note(f"timing again: {', '.join(suspects)}")
        again = run(sessions, suspects)
    verdicts = [judge(name, found[name], again.get(name, ()), threshold) for name in found]
    return Record(now(), *commits, changed, hardware(), threshold, verdicts, left_out)
