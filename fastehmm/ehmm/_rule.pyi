from collections.abc import Iterable, Sequence
from typing import Any, Protocol, SupportsIndex, overload

import numpy as np

from .arrays import Booleans, Floats, Integers, Rows
from .factors import Factors
from .transducer import Transducer
from .tree import Tree

type _One = Sequence[SupportsIndex] | np.ndarray[tuple[int], np.dtype[np.integer[Any]]]
type _Many = Sequence[Sequence[SupportsIndex]] | Rows
type _Either = Sequence[SupportsIndex] | Sequence[_One] | Integers

class _OfState[One, Many](Protocol):
    @overload
    def __call__(self, state: _Many, *, threads: int = 1) -> Many: ...
    @overload
    def __call__(self, state: _One, *, threads: int = 1) -> One: ...
    @overload
    def __call__(self, state: _Either, *, threads: int = 1) -> One | Many: ...

class _OfPair[One, Many](Protocol):
    @overload
    def __call__(self, src: _Many, dst: _Either, *, threads: int = 1) -> Many: ...
    @overload
    def __call__(self, src: _Either, dst: _Many, *, threads: int = 1) -> Many: ...
    @overload
    def __call__(self, src: _One, dst: _One, *, threads: int = 1) -> One: ...
    @overload
    def __call__(self, src: _Either, dst: _Either, *, threads: int = 1) -> One | Many: ...

class Rule:
    def __init__(self, tree: Tree, transducers: Iterable[Transducer]) -> None: ...
    @property
    def tree(self) -> Tree: ...
    @property
    def transducers(self) -> tuple[Transducer, ...]: ...
    def log_terms(self) -> Floats: ...
    is_state: _OfState[bool, Booleans]
    emitter: _OfState[int, Integers]
    first_eclipsed: _OfState[int, Integers]
    allowed: _OfPair[bool, Booleans]
    factors: _OfPair[Factors[float], Factors[Floats]]
    probability: _OfPair[float, Floats]
    log_probability: _OfPair[float, Floats]
    def _checked(self, state: Iterable[SupportsIndex], role: str) -> Integers: ...
    def _nodes(self, src: _One, dst: _One) -> list[tuple[int, bool, float]]: ...
