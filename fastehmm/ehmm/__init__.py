"""Trees, transducers and their composite: the erratum."""

from .composite import EHMM
from .factors import Factors
from .transducer import Transducer
from .tree import Tree

__all__ = ["EHMM", "Factors", "Transducer", "Tree"]
