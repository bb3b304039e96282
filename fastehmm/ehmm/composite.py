"""The EHMM: one transducer on each branch of a tree, composed."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

import numpy as np

from ..errors import TooLargeError, TreeError, brief
from ..system.limits import SMALLER, Count, format_count, memory_limit, require_memory
from . import _counts, _matrix
from ._rule import Rule
from ._states import TOO_MANY, StateSpace
from .arrays import Booleans, Floats, Integers, Rows, Sparse
from .frozen import Frozen
from .null_states import Reduced, eliminate, require_room
from .transducer import Transducer
from .tree import Tree, describe_branch

if TYPE_CHECKING:
    from .circuit import Circuit
    from .explanation import Explanation
    from .operator import TransitionOperator

type State = tuple[int, ...]
type StateLike = Iterable[SupportsIndex]

_MOST_INDEXED = 2**31  # states
_QUICKLY_COUNTED = 3000  # branches


class EHMM(Frozen, Rule):
    """`EHMM(tree, transducers)`: the collapsed composite, with the erratum's transitions.

    A state is a tuple with one entry a branch: an index into that branch's `types`.
    """

    def __init__(self, tree: Tree, transducers: Iterable[Transducer]) -> None:
        """`Rule` has taken the arguments already, so that it cannot be set up twice."""

    def count_states(self) -> int:
        """The exact number of states, found without enumerating them."""
        return self._state_count

    def count_transitions(self) -> int:
        """The exact number of allowed transitions, found without enumerating them."""
        return self._transition_count

    def states(self) -> list[State]:
        """Start first and End last; between them by emitter, then as tuples with S lowest."""
        self._require("Listing", 150 + 17 * len(self.tree))
        return list(map(tuple, self.state_array().tolist()))

    def state_array(self) -> Rows:
        """`states()` as an array (states, branches) of the smallest unsigned type that fits."""
        self._require("Listing", self._dtype.itemsize * len(self.tree))
        return self._listed(self._space)

    @overload
    def index(self, state: Rows) -> Integers: ...
    @overload
    def index(self, state: StateLike) -> int: ...
    def index(self, state: Any) -> int | Integers:
        """A state's place in `states()`, or the places of an array (..., branches)."""
        if self._space.size >= TOO_MANY:
            count = format_count(self.rough_state_count())
            raise TooLargeError(f"{count} states are too many to number: the limit is 2**62")
        given = state if isinstance(state, np.ndarray) or not np.iterable(state) else list(state)
        shape = np.shape(self.emitter(given))
        rows = np.ascontiguousarray(given, np.uint64).reshape(-1, len(self.tree))
        indices = np.empty(len(rows), np.int64)
        self._space.index(rows, indices)
        return indices.reshape(shape) if shape else int(indices[0])

    def successors(self, src: StateLike) -> list[tuple[State, float]]:
        """Each state that `src` may go to, with the probability, in the order of `states()`."""
        source = self._checked(src, "source")
        space = StateSpace(self, source)
        count = format_count(space.size) + (" or more" if space.size >= TOO_MANY else "")
        needed = space.size * (250 + 17 * len(self.tree))
        require_memory(needed, f"Listing {count} successors", SMALLER)
        states = self._listed(space)
        weights = self.probability(source, states)
        return list(zip(map(tuple, states.tolist()), weights.tolist(), strict=True))

    def check_matrix_fits(self) -> None:
        """Raise `TooLargeError` if `transition_matrix()` would."""
        if len(self.tree) > _QUICKLY_COUNTED:
            self._require("Even an empty matrix of", 8)
        if self._matrix_bytes > memory_limit():
            states, entries = map(format_count, (self.count_states(), self.count_transitions()))
            require_memory(
                self._matrix_bytes,
                f"The matrix of {states} states and {entries} transitions",
                "Use fewer leaves, a transducer with fewer states or the matrix-free operator",
            )
        if self._space.size >= _MOST_INDEXED:
            self._require("The matrix of", 0, _MOST_INDEXED)

    def transition_matrix(self) -> Sparse:
        """The matrix, from x to, ordered as `states()`, with an entry for each allowed pair."""
        from scipy.sparse import csr_array

        return csr_array(self.transition_arrays(), shape=(self._space.size,) * 2)

    def transition_arrays(self) -> tuple[Floats, Integers, Integers]:
        """`transition_matrix()` as CSR data, indices and pointers, without importing SciPy."""
        self.check_matrix_fits()
        entries = self.count_transitions()
        data, indices, indptr = _matrix.csr_arrays(self._space, entries)
        if _matrix.extreme_weights(self._space):
            states = self.state_array()
            for state, start, stop in zip(states, indptr, indptr[1:], strict=False):
                data[start:stop] = self.probability(state, states[indices[start:stop]])
        pointers = indptr.astype(np.int32) if entries < 2**31 else indptr
        return data, indices, pointers

    def operator(self) -> TransitionOperator:
        """The same matrix as a SciPy `LinearOperator`: a product costs about states x branches."""
        from .operator import TransitionOperator

        return TransitionOperator(self.circuit())

    def circuit(self) -> Circuit:
        """The same matrix, factored one branch at a time."""
        from .circuit import build_circuit

        self._require("The operator on", 40 + 25 * len(self.tree), _MOST_INDEXED)
        return build_circuit(self._space, self.state_array(), self.transducers)

    def types(self, states: Integers) -> np.ndarray[Any, np.dtype[np.str_]]:
        """The type letter of each entry of an array of states."""
        self.emitter(states)  # checks them
        return self._letters(states)

    def column(self, states: Integers) -> Booleans:
        """For each entry of an array of states, whether the state puts a residue at that node."""
        from_emitter = np.arange(len(self.tree)) >= np.expand_dims(self.emitter(states), -1)
        types = self._letters(states)
        present: Booleans = from_emitter & ((types == "M") | (types == "I"))
        return present

    def reads_input(self, states: Integers) -> Booleans:
        """Whether each state absorbs a symbol of a conditional root's input."""
        at_root = self.emitter(states) == 0
        absorbing = self.transducers[0].states_of("MD")
        absorbs: Booleans = at_root & np.isin(np.asarray(states)[..., 0], absorbing)
        return absorbs

    def eliminate_null_states(self, observed: Iterable[int | str] | None = None) -> Reduced:
        """Sum out every state that neither emits to an observed node nor reads the input.

        Nodes are branch indices or names; the default is the leaves. Start and End are kept.
        """
        if observed is not None and not np.iterable(observed):
            raise TreeError(f"observed must list nodes, by index or name, not {brief(observed)}")
        nodes = list(self.tree.leaves if observed is None else map(self.node, observed))
        self.check_matrix_fits()
        states = self.state_array()
        keep = self.column(states)[:, nodes].any(axis=1) | self.reads_input(states)
        keep[[0, -1]] = True
        require_room(len(states), self.count_transitions(), int(keep.sum()))
        return eliminate(self.transition_matrix(), keep)

    def node(self, node: int | str) -> int:
        """The index of a node given by index or by name. A leaf wins over an inner namesake."""
        tree = self.tree
        if isinstance(node, Integral) and 0 <= int(node) < len(tree):
            return int(node)
        names = () if node is None or isinstance(node, np.ndarray) else tree.names
        named = [n for n, name in enumerate(names) if name == node]
        named = [n for n in named if not tree.children[n]] or named
        if len(named) == 1:
            return named[0]
        if named:
            places = " and ".join(describe_branch(tree, n) for n in named[:2])
            raise TreeError(f"{brief(node)} names more than one node: {places}")
        raise TreeError(
            f"{brief(node)} is neither a node's name nor a branch from 0 to {len(tree) - 1}"
        )

    def explain(self, src: StateLike, dst: StateLike) -> Explanation:
        """Each node's region, condition and term in one transition."""
        from .explanation import ROWS, Explanation, NodeTerm

        phi: list[int] = self._checked(src, "source").tolist()
        phi_: list[int] = self._checked(dst, "destination").tolist()
        pair = phi, phi_
        steps = zip(self.tree.names, *map(self.state_names, pair), self._nodes(*pair), strict=True)
        nodes = tuple(
            NodeTerm(n, name, source, destination, *ROWS[row], holds, term)
            for n, (name, source, destination, (row, holds, term)) in enumerate(steps)
        )
        return Explanation(
            nodes, self.factors(phi, phi_), self.probability(*pair), self.log_probability(*pair)
        )

    def state_names(self, state: StateLike) -> tuple[str, ...]:
        """The name of each branch's state."""
        entries = self._checked(state, "state").tolist()
        return tuple(t.names[psi] for t, psi in zip(self.transducers, entries, strict=True))

    @cached_property
    def _space(self) -> StateSpace:
        return StateSpace(self)

    @cached_property
    def _state_count(self) -> int:
        return _counts.count_states(self, 1)

    @cached_property
    def _transition_count(self) -> int:
        return _counts.count_transitions(self)

    @cached_property
    def _matrix_bytes(self) -> int:
        entries = self.count_transitions()
        index_bytes = 4 if entries < 2**31 else 12  # past that, a second copy in 64 bits
        scratch = _matrix.scratch_bytes(self._space, entries)
        return (8 + index_bytes) * entries + 12 * self._space.size + scratch

    @cached_property
    def _dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type(max(map(len, self.transducers)) - 1)

    def rough_state_count(self) -> Count:
        """`count_states()`, or past 2**62 its first digits: all can take seconds to find."""
        if self._space.size < TOO_MANY:
            return self._space.size
        import decimal

        with decimal.localcontext(prec=20, Emax=decimal.MAX_EMAX):
            return _counts.count_states(self, decimal.Decimal(1))

    def _require(self, work: str, bytes_a_state: int, limit: int = TOO_MANY) -> None:
        count = self.rough_state_count()
        work = f"{work} {format_count(count)} states"
        require_memory(count * bytes_a_state, work, SMALLER)
        if count >= limit:
            raise TooLargeError(f"{work} is past the limit of {limit:,}. {SMALLER}.")

    def _letters(self, states: Integers) -> np.ndarray[Any, np.dtype[np.str_]]:
        letters = np.array(list("".join(transducer.types for transducer in self.transducers)))
        starts = np.cumsum([0, *map(len, self.transducers[:-1])])
        return np.asarray(letters[np.asarray(states, np.intp) + starts])

    def _listed(self, space: StateSpace) -> Rows:
        states = np.empty((space.size, len(self.tree)), self._dtype)
        space.fill(states)
        return states

    def _arguments(self) -> tuple[Any, ...]:
        return self.tree, self.transducers

    def __repr__(self) -> str:
        kind = "conditional" if self.transducers[0].states_of("MD") else "joint"
        return (
            f"<{kind} EHMM: {len(self.tree):,} branches, {len(self.tree.leaves):,} leaves, "
            f"{format_count(self.rough_state_count())} states>"
        )
