"""Aligning many families at once, on this machine's processors or on any executor."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..errors import EHMMError, InputError, brief, check_counts
from ..executors import Processes
from ..history.gaps import DEFAULT_BEAM
from ..history.options import check_effort
from ..io.alignment_writing import check_format
from ..io.collection import TreeFinder, family_name, family_names, is_tree_rule, sequence_files
from ..io.results import check_directory
from ..io.text import FilePath, read_text
from ..models.parameters import Parameters
from ..system.progress import Progress
from ..system.threads import processors
from ..trees.clades import Names, checked_names
from .composites import TreeLike
from .families import checked_model
from .job import Files, Job, fingerprint_of_family, fingerprint_of_settings, one_line, write_files
from .reading import tree_of

type FamilyLike = FilePath | tuple[FilePath, TreeLike | None]
"""A sequence file or a directory of them, alone or with a tree."""
type Status = Literal["done", "skipped", "failed"]

ASSUMED_WORKERS = 32  # an executor does not say how many it has
_SECONDS_A_REPORT = 0.5


class Outcome(NamedTuple):
    """What became of one family."""

    name: str
    status: Status
    sequences: Path
    directory: Path
    message: str = ""
    """Why it failed, in one line."""


class _Family(NamedTuple):
    name: str
    sequences: Path
    tree: TreeLike | None
    size: int


def align_many(
    families: FilePath | Iterable[FamilyLike] | Mapping[str, FamilyLike],
    directory: FilePath,
    model: Parameters | None = None,
    *,
    tree: TreeLike | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    effort: float = 1.0,
    refine: bool = False,
    samples: int = 0,
    seed: int = 0,
    beam: int = DEFAULT_BEAM,
    prune: bool = False,
    missing_ends: bool | None = None,
    clamp_lengths: bool = False,
    keep_lengths: bool = False,
    outgroup: Names | None = None,
    format: str = "fasta",
    progress: Progress | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> list[Outcome]:
    """`align` each family and save it in `directory`/its name, unless it is there already.

    `tree` serves the families that come without one: a tree, a directory of trees, or a pattern
    such as "{dir}/{stem}.nwk". `workers` is the number of processes to start, or the number
    that `executor` has. Only the caller reads the inputs and writes the results.
    """
    from ..aligning.chain_stage import check_chain_takes

    check_chain_takes(model := checked_model(model))
    check_counts(samples=samples, seed=seed, beam=beam, workers=workers or 0)
    if workers == 0:
        raise EHMMError("workers must be a whole number from 1 up, not 0")
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise EHMMError(f"executor must be an Executor, not {type(executor).__name__}")
    check_effort(effort)
    check_format(format)
    options: dict[str, Any] = {"effort": float(effort), "refine": bool(refine), "format": format}
    options |= {"samples": int(samples), "seed": int(seed), "beam": int(beam), "prune": bool(prune)}
    options |= {"clamp_lengths": bool(clamp_lengths), "keep_lengths": bool(keep_lengths)}
    if missing_ends is not None:
        options["missing_ends"] = bool(missing_ends)
    if names := checked_names(outgroup, "outgroup"):
        options["outgroup"] = names
    listed = _listed(families)
    check_directory(directory)
    if executor is None:
        workers = workers or processors()
        in_flight, threads = min(workers, len(listed)), workers // max(len(listed), 1) or 1
    else:
        in_flight, threads = 2 * (workers or max(ASSUMED_WORKERS, processors())), 1
    run = _Run(listed, Path(directory), progress, on_outcome)
    settings = fingerprint_of_settings(model, options)
    jobs = run.jobs({**options, "model": model, "threads": threads}, settings, tree)
    with Processes(in_flight) if executor is None else nullcontext(executor) as pool:
        lost = run.execute(jobs, pool, in_flight)
        # Alone, a family cannot be brought down by another's use of memory, or of its worker.
        run.execute(((family, replace(job, is_retry=True)) for family, job in lost), pool, 1)
    return [run.outcomes[family.name] for family in listed]


def _listed(families: Any) -> list[_Family]:
    if isinstance(families, str | os.PathLike):
        families = [families]
    if not isinstance(families, Iterable):
        raise InputError(f"families must be paths, not {type(families).__name__}")
    if isinstance(families, Mapping):
        names, pairs = list(map(_checked_name, families)), list(map(_pair, families.values()))
    else:
        pairs = [(file, own) for path, own in map(_pair, families) for file in sequence_files(path)]
        names = family_names([path for path, _ in pairs])
    return [
        _Family(name, path, own, os.path.getsize(path) if os.path.isfile(path) else 0)
        for name, (path, own) in zip(names, pairs, strict=True)
    ]


def _pair(family: Any) -> tuple[Path, TreeLike | None]:
    is_pair = isinstance(family, tuple | list) and len(family) == 2
    path, tree = family if is_pair else (family, None)
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"a family is a path, or a path and a tree, not {brief(family)}")
    if Path(path) == Path("-"):
        raise InputError("standard input cannot be one of many families: it has no name")
    return Path(path), tree


def _checked_name(name: object) -> str:
    if not isinstance(name, str) or name in ("", "..") or Path(name).name != name:
        raise InputError(f"a family's name must do for a directory's, and {brief(name)} does not")
    return name


class _Run:
    """The outcomes so far, and the work that leads to them."""

    def __init__(
        self,
        families: list[_Family],
        directory: Path,
        progress: Progress | None,
        on_outcome: Callable[[Outcome], object] | None,
    ) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self._families, self._directory = families, directory
        self._progress, self._on_outcome = progress, on_outcome
        self._total = self._left = sum(family.size + 1 for family in families)

    def jobs(
        self, options: Mapping[str, Any], settings: str, common: TreeLike | None
    ) -> Iterator[tuple[_Family, Job]]:
        """Those still to do, largest first. Each is read only when it is asked for."""
        finder = TreeFinder([family.sequences for family in self._families])
        shared = None if common is None or is_tree_rule(common) else tree_of(common)
        for family in sorted(self._families, key=lambda family: -family.size):
            folder = self._directory / family.name
            try:
                text = read_text(family.sequences)
                given = common if family.tree is None else family.tree
                if isinstance(given, str | os.PathLike) and is_tree_rule(given):
                    given = finder.find(os.fspath(given), family.sequences, family.name)
                tree = shared if given is None or given is common else tree_of(given)
                fingerprint = fingerprint_of_family(settings, text, tree)
                source = str(family.sequences)
                job = Job(source, text, tree, options, fingerprint, family_name(source))
                if not (is_saved := job.is_saved_in(folder)):
                    files = [family.sequences, given if isinstance(given, str | Path) else None]
                    samples, format = options["samples"] > 0, options["format"]
                    check_directory(folder, files, samples=samples, format=format)
            except (EHMMError, OSError, MemoryError) as error:
                self._settle(family, "failed", one_line(error))
                continue
            if is_saved:
                self._settle(family, "skipped")
            else:
                yield family, job

    def execute(
        self, jobs: Iterable[tuple[_Family, Job]], executor: Executor, in_flight: int
    ) -> list[tuple[_Family, Job]]:
        """Returns the jobs that the executor lost on their first try."""
        running: dict[Future[Files | str], tuple[_Family, Job]] = {}
        lost = []

        def collect() -> None:
            for future in wait(running, _SECONDS_A_REPORT, FIRST_COMPLETED).done:
                family, job = running.pop(future)
                if not future.cancelled() and future.exception() is None:
                    self._receive(family, future.result())
                elif job.is_retry:
                    self._settle(family, "failed", _why_lost(future))
                else:
                    lost.append((family, job))
            self._report()

        try:
            for family, job in jobs:
                try:
                    running[executor.submit(job.align_family)] = family, job
                except Exception as error:  # Each executor has exception types of its own.
                    self._settle(family, "failed", f"the executor refused it: {one_line(error)}")
                while len(running) >= in_flight:
                    collect()
            while running:
                collect()
        finally:
            # Killing our own processes ends their calls; loky cannot do that to cancelled ones.
            if not isinstance(executor, Processes):
                for future in running:
                    future.cancel()
        return lost

    def _receive(self, family: _Family, result: Files | str) -> None:
        if isinstance(result, str):
            return self._settle(family, "failed", result)
        try:
            write_files(result, self._directory / family.name)
        except OSError as error:
            return self._settle(family, "failed", one_line(error))
        return self._settle(family, "done")

    def _settle(self, family: _Family, status: Status, message: str = "") -> None:
        folder = self._directory / family.name
        self.outcomes[family.name] = Outcome(family.name, status, family.sequences, folder, message)
        self._left -= family.size + 1
        if self._on_outcome is not None:
            self._on_outcome(self.outcomes[family.name])
        self._report()

    def _report(self) -> None:
        if self._progress is not None:
            self._progress(1 - self._left / self._total)


def _why_lost(future: Future[Any]) -> str:
    error = None if future.cancelled() else future.exception()
    if error is None:
        return "the executor cancelled it"
    if isinstance(error, BrokenExecutor):
        return "its worker process died, also when it ran alone: memory may have run out"
    return f"the executor could not run it: {one_line(error)}"
