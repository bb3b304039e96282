"""The conformance suite, whole or as named parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..system.extras import require_extra
from .cases import Case, suite
from .comparison import check_case


@dataclass(frozen=True)
class Check:
    """Call it to compare the backend with the reference on one group of cases."""

    name: str
    backend: Any = field(repr=False)
    cases: Sequence[Case] = field(repr=False)

    def __call__(self) -> None:
        __tracebackhide__ = True
        for case in self.cases:
            check_case(self.backend, case)


def backend_checks(backend: Any, seed: int = 0, size: int = 40) -> Iterator[Check]:
    """The checks, smallest cases first. `size` is the number of random models."""
    for name, cases in suite(seed, size).items():
        yield Check(name, backend, cases)


def check_backend(backend: Any, seed: int = 0, size: int = 40) -> None:
    """Raise `AssertionError`, with a smallest failing case, unless `backend` is right.

    `backend` is a module with `EHMM`, `Transducer` and `Tree`.
    """
    __tracebackhide__ = True
    for check in backend_checks(backend, seed, size):
        check()


def parametrize_with_checks(*backends: Any, seed: int = 0, size: int = 40) -> Any:
    """A pytest decorator that passes each `Check` of each backend as the argument `check`."""
    require_extra("testing", "pytest")
    import pytest

    checks = [check for backend in backends for check in backend_checks(backend, seed, size)]
    names = [f"{getattr(c.backend, '__name__', 'backend')}: {c.name}" for c in checks]
    return pytest.mark.parametrize("check", checks, ids=names)
