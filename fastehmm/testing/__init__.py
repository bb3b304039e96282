"""Checks anyone's implementation of the API against `fastehmm.reference`."""

from .cases import Case
from .checks import Check, backend_checks, check_backend, parametrize_with_checks
from .comparison import check_case
from .scope import METHODS

__all__ = [
    "METHODS",
    "Case",
    "Check",
    "backend_checks",
    "check_backend",
    "check_case",
    "parametrize_with_checks",
]
