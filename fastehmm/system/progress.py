"""How long work tells how far it is."""

from collections.abc import Callable

type Progress = Callable[[float], object]
"""Called now and then with the share of the work that is done."""
