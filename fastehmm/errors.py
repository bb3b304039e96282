"""The errors that bad input raises. All are `ValueError`s."""

import reprlib
from collections.abc import Sequence
from numbers import Integral
from typing import Any

_NAMES_LISTED = 5
_LONGEST = 120  # characters of one value in a message


class EHMMError(ValueError):
    """Bad input. `branch` is the branch at fault, where there is one."""

    def __init__(self, message: str, branch: int | None = None) -> None:
        super().__init__(message)
        self.branch = branch


class TreeError(EHMMError):
    """The tree is malformed."""


class TransducerError(EHMMError):
    """A transducer's types or weights are malformed."""


class StateError(EHMMError):
    """An argument is no collapsed state of this EHMM."""


class ModelError(EHMMError):
    """A model's parameters are out of range, or do not fit together."""


class InputError(EHMMError):
    """A file or a sequence cannot be used."""


class TooLargeError(EHMMError):
    """The work is past a limit of size, and was not started."""


class MissingExtraError(EHMMError, ImportError):
    """A library that this feature needs is not installed."""


class _Brief(reprlib.Repr):
    def repr_ndarray(self, array: Any, level: int) -> str:
        return f"an array of shape {array.shape}"


def brief(value: object) -> str:
    """A user's value for a message: its `repr`, on one line, and cut if it is long."""
    text = _Brief(maxlevel=2, maxstring=_LONGEST, maxother=_LONGEST).repr(value)
    return shortened(" ".join(line.strip() for line in text.splitlines()))


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


def listed(names: Sequence[str | None]) -> str:
    """The first few names, for a message."""
    shown = ", ".join(
        "(unnamed)" if name is None else brief(name) for name in names[:_NAMES_LISTED]
    )
    rest = len(names) - _NAMES_LISTED
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def check_counts(**counts: object) -> None:
    for name, value in counts.items():
        if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 0:
            raise EHMMError(f"{name} must be a whole number from 0 up, not {brief(value)}")
