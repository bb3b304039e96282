"""The erratum's formulas in plain Python, written to be read. Standard library only."""

from .ehmm import EHMM, Factors
from .errors import EHMMError, StateError, TransducerError, TreeError
from .transducer import Transducer
from .tree import Tree

__all__ = [
    "EHMM",
    "EHMMError",
    "Factors",
    "StateError",
    "Transducer",
    "TransducerError",
    "Tree",
    "TreeError",
]
