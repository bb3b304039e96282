"""The collapsed EHMM, to be read beside the erratum.

Nodes count from 0 here: the erratum's node 2 is 0, and its N + 1 is `len(tree)`.
A trailing underscore is the erratum's prime: `phi_` is φ'.
"""

import math
import operator
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, SupportsIndex

from .errors import EHMMError, StateError, TransducerError, TreeError
from .logspace import exp, log
from .transducer import Transducer
from .tree import Tree

type State = tuple[int, ...]
type StateLike = Iterable[SupportsIndex]


class Factors(NamedTuple):
    W: float
    X: float
    Y: float
    Z: float


@dataclass(frozen=True, init=False)
class EHMM:
    """One transducer on each branch of a tree, composed."""

    tree: Tree
    transducers: tuple[Transducer, ...]

    def __init__(self, tree: Tree, transducers: Iterable[Transducer]) -> None:
        if not isinstance(tree, Tree):
            raise TreeError(f"tree must be a Tree, not {type(tree).__name__}")
        given = tuple(transducers) if isinstance(transducers, Iterable) else ()
        if len(given) != len(tree):
            raise EHMMError(f"give one transducer a branch: {len(tree)}, not {len(given)}")
        for n, transducer in enumerate(given):
            if not isinstance(transducer, Transducer):
                raise TransducerError(f"branch {n}: {transducer!r} is not a Transducer", n)
        object.__setattr__(self, "tree", tree)
        object.__setattr__(self, "transducers", given)

    # Definitions

    def _chi(self, phi: Sequence[int], n: int) -> str:
        """χ_n: the type of node n's state."""
        return self.transducers[n].types[phi[n]]

    def _descendants(self, n: int) -> range:
        """D(n)."""
        return range(n + 1, self.tree.subtree_ends[n])

    def _beta(self, phi: State) -> int:
        """β(φ): the highest n with χ_n = I, or the root if there is none."""
        return max((n for n in range(len(phi)) if self._chi(phi, n) == "I"), default=0)

    def _gamma(self, phi: State) -> int:
        """γ(φ): the lowest n > β(φ) outside D(β(φ)), or one past the last node."""
        beta = self._beta(phi)
        outside = (n for n in range(beta + 1, len(phi)) if n not in self._descendants(beta))
        return min(outside, default=len(phi))

    def _regions(self, phi: State, phi_: State) -> tuple[range, int, range, range, range]:
        """The nodes of the five rows of the erratum's table."""
        m, gamma, gamma_ = self._beta(phi_), self._gamma(phi), self._gamma(phi_)
        return (
            range(m),
            m,
            range(m + 1, gamma_),
            range(gamma_, gamma),
            range(max(gamma, gamma_), len(phi)),
        )

    # The test and the product

    def allowed(self, src: StateLike, dst: StateLike) -> bool:
        """Whether every node meets the condition of its row."""
        phi, phi_ = self._state(src, "source"), self._state(dst, "destination")
        before, m, below, eclipsed, after = self._regions(phi, phi_)
        T = self.transducers

        def keeps_waiting(n: int) -> bool:
            return phi[n] == phi_[n] and self._chi(phi, n) == "W"

        return (
            all(phi[n] == phi_[n] for n in before)
            and T[m]._tau(phi[m], phi_[m]) > 0
            and all(
                T[n]._log_upsilon(phi[n], phi_[n]) > -math.inf or keeps_waiting(n) for n in below
            )
            and all(T[n]._tau(phi[n], phi_[n]) > 0 or keeps_waiting(n) for n in eclipsed)
            and all(phi[n] == phi_[n] for n in after)
        )

    def _terms(
        self, src: StateLike, dst: StateLike, logs: bool
    ) -> tuple[list[float], list[float], list[float], list[float]]:
        """Each node's term, or its logarithm, under the factor that it belongs to."""
        phi, phi_ = self._state(src, "source"), self._state(dst, "destination")
        before, m, below, eclipsed, after = self._regions(phi, phi_)
        chi, T = self._chi, self.transducers
        value = log if logs else float

        def delta(n: int) -> float:
            return value(1 if phi[n] == phi_[n] else 0)

        def tau(n: int) -> float:
            return value(T[n]._tau(phi[n], phi_[n]))

        def upsilon(n: int) -> float:
            return (T[n]._log_upsilon if logs else T[n]._upsilon)(phi[n], phi_[n])

        W = [delta(n) for n in before] + [delta(n) for n in after]
        X = [tau(m)]
        Y = [delta(n) if chi(phi, n) == chi(phi_, n) == "W" else upsilon(n) for n in below]
        Z = [delta(n) if chi(phi, n) == "W" else tau(n) for n in eclipsed]
        return W, X, Y, Z

    def factors(self, src: StateLike, dst: StateLike) -> Factors:
        """W, X, Y and Z. An empty product is 1."""
        terms = self._terms(src, dst, logs=False)
        return Factors(*(0.0 if 0 in t else math.prod(t, start=1.0) for t in terms))

    def probability(self, src: StateLike, dst: StateLike) -> float:
        """t(φ, φ') = W·X·Y·Z."""
        W, X, Y, Z = self.factors(src, dst)
        t = W * X * Y * Z
        if W == 0 or X == 0:
            return 0.0
        if all(sys.float_info.min <= x < math.inf for x in (Y, Z, X * Y, t)):
            return t
        # Weights above 1 can bring a product back from beyond the range of a float.
        return exp(self.log_probability(src, dst))

    def log_probability(self, src: StateLike, dst: StateLike) -> float:
        """log t(φ, φ'), which is finite even where t underflows."""
        return math.fsum(term for terms in self._terms(src, dst, logs=True) for term in terms)

    def emitter(self, state: StateLike) -> int:
        """β(φ)."""
        return self._beta(self._state(state, "state"))

    def first_eclipsed(self, state: StateLike) -> int:
        """γ(φ)."""
        return self._gamma(self._state(state, "state"))

    # Which tuples are states

    def _types_around(self, e: int, phi: Sequence[int], n: int) -> str:
        """The types that node n may have around emitter e, given the nodes before it."""
        if n == e:
            # A root in S, E or W starts the all-S, all-E or all-W tuples.
            return "I" if e > 0 else "IMDSEW"
        if n > e and n not in self._descendants(e):
            return "W"
        if n == 0:
            return "SMI"
        parent = self._chi(phi, self.tree.parents[n])
        if e in self._descendants(n):
            return "SI" if parent == "S" else "MI"
        return {"S": "S", "M": "MD", "I": "MD", "D": "W", "W": "W", "E": "E"}[parent]

    def _misfit(self, phi: State) -> int | None:
        """The first node that keeps φ from being a collapsed state."""
        e = self._beta(phi)
        for n in range(len(phi)):
            if self._chi(phi, n) not in self._types_around(e, phi, n):
                return n
        return None

    def is_state(self, state: StateLike) -> bool:
        """Whether a tuple of branch states is a collapsed state."""
        return self._misfit(self._tuple(state, "state")) is None

    def states(self) -> list[State]:
        """Start first and End last; between them by emitter, then as tuples with S lowest."""
        found: list[State] = []
        for e in range(len(self.tree)):
            partial: list[State] = [()]
            for n, transducer in enumerate(self.transducers):
                partial = [
                    (*phi, psi)
                    for phi in partial
                    for psi in transducer.states_of(self._types_around(e, phi, n))
                ]
            found += partial

        def order(phi: State) -> tuple[bool, int, list[int]]:
            s_lowest = [-1 if self._chi(phi, n) == "S" else psi for n, psi in enumerate(phi)]
            return self._chi(phi, 0) == "E", self._beta(phi), s_lowest

        return sorted(found, key=order)

    def successors(self, src: StateLike) -> list[tuple[State, float]]:
        """Each state that `src` may go to, with the probability, in the order of `states`."""
        phi = self._state(src, "source")
        return [(d, self.probability(phi, d)) for d in self.states() if self.allowed(phi, d)]

    def count_states(self) -> int:
        """The number of collapsed states, by a recursion over the tree.

        A subtree can be all waiting; follow an emitting parent; or hold the emitter,
        under an emitting parent or under a parent in S. Four counts go up the tree.
        """
        counts: dict[int, tuple[int, int, int, int]] = {}
        for n in reversed(range(len(self.tree))):
            wait, follow, emit, start = 1, 1, 0, 0
            for child in reversed(self.tree.children[n]):
                child_wait, child_follow, child_emit, child_start = counts.pop(child)
                emit = child_emit * wait + child_follow * emit
                start = child_start * wait + start
                follow *= child_follow
                wait *= child_wait
            waits, matches, deletes, inserts = map(self.transducers[n].types.count, "WMDI")
            inserting = inserts * (follow + emit)
            counts[n] = (
                waits * wait,
                matches * follow + deletes * wait,
                inserting + matches * emit,
                inserting + start,
            )
        all_waiting, absorbing, _, with_inserter = counts[0]
        return 2 + all_waiting + absorbing + with_inserter + matches * emit

    # Checking arguments

    def _tuple(self, state: StateLike, role: str) -> State:
        branches = len(self.tree)
        try:
            given = tuple(state)
        except TypeError:
            raise StateError(f"{role} must be a sequence of integers, one a branch") from None
        if len(given) != branches:
            raise StateError(f"{role} has {len(given)} entries: give one a branch, {branches}")
        phi = []
        for n, entry in enumerate(given):
            try:
                phi.append(operator.index(entry))
            except TypeError:
                raise StateError(f"{role}, branch {n}: {entry!r} is not an integer", n) from None
            if not 0 <= phi[n] < len(self.transducers[n]):
                raise StateError(f"{role}, branch {n}: index {phi[n]} is out of range", n)
        return tuple(phi)

    def _state(self, state: StateLike, role: str) -> State:
        phi = self._tuple(state, role)
        n = self._misfit(phi)
        if n is not None:
            raise StateError(
                f"{role} is no collapsed state: branch {n} cannot have type {self._chi(phi, n)}", n
            )
        return phi
