"""How a family is read and worked on, apart from its model."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

from ..errors import EHMMError, brief, check_counts
from ..system.progress import Progress
from ..system.threads import checked_threads
from .gaps import DEFAULT_BEAM, check_beam

EFFORTS = 0.1, 100


def check_effort(effort: object) -> None:
    least, most = EFFORTS
    if not isinstance(effort, Real) or not least <= float(effort) <= most:
        raise EHMMError(f"effort must be a number from {least} to {most}, not {brief(effort)}")


class Done(float):
    """The share of the work that is done, and the `stage` that it is at."""

    stage = ""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments of the whole-family functions, checked."""

    effort: float = 1.0
    samples: int = 0
    seed: int = 0
    beam: int = DEFAULT_BEAM
    prune: bool = False
    missing_ends: bool | None = None
    clamp_lengths: bool = False
    keep_lengths: bool = False
    outgroup: tuple[str, ...] = ()
    threads: int = 1
    progress: Progress | None = None

    def __post_init__(self) -> None:
        check_beam(self.beam)
        check_effort(self.effort)
        check_counts(samples=self.samples, seed=self.seed)
        checked_threads(self.threads)
        if self.progress is not None and not callable(self.progress):
            raise EHMMError(
                f"progress must be a function of the share done, not {brief(self.progress)}"
            )

    def report(self, done: float) -> None:
        if self.progress is not None:
            self.progress(done)

    def stage(self, name: str, start: float, stop: float) -> Self:
        """The options of a stage that takes the work from one share to another."""

        def report(share: float) -> None:
            done = Done(start + (stop - start) * share)
            done.stage = getattr(share, "stage", name)
            self.report(done)

        return replace(self, progress=report)
