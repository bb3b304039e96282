"""The conformance suite, whole or as named parts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..system.extras import require_extra
from .cases import Case
from .comparison import check_case
from .scope import EVERYTHING, Scope, checked_scope
from .suite import suite


@dataclass(frozen=True)
class Check:
    """Call it to compare the backend with the reference on one group of cases."""

    name: str
    backend: Any = field(repr=False)
    cases: Sequence[Case] = field(repr=False)
    only: Scope = field(default=EVERYTHING, repr=False)

    def __call__(self) -> None:
        __tracebackhide__ = True
        for case in self.cases:
            check_case(self.backend, case, only=self.only)


def backend_checks(
    backend: Any, seed: int = 0, size: int = 40, *, only: Iterable[str] | None = None
) -> Iterator[Check]:
    """The checks, smallest cases first. `size` is the number of random models."""
    scope = checked_scope(only)
    for name, cases in suite(seed, size).items():
        if name in scope or name not in EVERYTHING:
            yield Check(name, backend, cases, scope)


def check_backend(
    backend: Any, seed: int = 0, size: int = 40, *, only: Iterable[str] | None = None
) -> None:
    """Raise `AssertionError`, with a smallest failing case, unless `backend` is right.

    `backend` is a module with `EHMM`, `Transducer` and `Tree`. `only` names the methods to check,
    and may add "refusals" and "extreme_weights"; by default all are checked.
    """
    __tracebackhide__ = True
    for check in backend_checks(backend, seed, size, only=only):
        check()


def parametrize_with_checks(
    *backends: Any, seed: int = 0, size: int = 40, only: Iterable[str] | None = None
) -> Any:
    """A pytest decorator that passes each `Check` of each backend as the argument `check`."""
    require_extra("testing", "pytest")
    import pytest

    scope = checked_scope(only)
    checks = [check for each in backends for check in backend_checks(each, seed, size, only=scope)]
    names = [f"{getattr(c.backend, '__name__', 'backend')}: {c.name}" for c in checks]
    return pytest.mark.parametrize("check", checks, ids=names)
