"""What each state of each branch absorbs and emits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..ehmm import EHMM, Tree
from ..ehmm.arrays import Floats, extremes, read_only
from ..ehmm.tree import describe_branch
from ..errors import ModelError, brief
from .alphabets import Alphabet
from .lengths import branch_lengths
from .substitution import SubstitutionModel

type BranchTables = Mapping[Any, ArrayLike]


@dataclass(frozen=True, eq=False)
class Emissions:
    """Tables for custom transducers: one mapping for every branch, or a list with one a branch.

    A key is a state's index, its name or its type letter, looked up in that order. An M state
    has a matrix, absorbed x emitted. An I state has a vector, and so may a D state. With
    `category_weights`, each column draws one category, and a table may have that as a first axis.
    """

    alphabet: Alphabet
    tables: BranchTables | Sequence[BranchTables]
    category_weights: ArrayLike = (1.0,)

    @classmethod
    def from_substitution(cls, tree: Tree, model: SubstitutionModel) -> Emissions:
        """M substitutes along the branch's length, and I draws from the equilibrium."""
        root = tree.labels[0]
        lengths = (root if isinstance(root, Real) else 0.0, *branch_lengths(tree)[1:])
        inserted = model.frequencies if len(model.components) == 1 else model.class_frequencies
        by_length = {
            length: {"M": model.transition_probabilities(float(length)), "I": inserted}
            for length in set(lengths)
        }
        return cls(model.alphabet, [by_length[length] for length in lengths], model.weights)


class Tables:
    """Emissions checked against an EHMM: `of[branch][state]` has categories as first axis."""

    def __init__(self, ehmm: EHMM, emissions: Emissions) -> None:
        if not isinstance(emissions.alphabet, Alphabet):
            raise ModelError(f"expected an Alphabet, not {brief(emissions.alphabet)}")
        self.ehmm, self.alphabet = ehmm, emissions.alphabet
        self.weights = _checked("category_weights", emissions.category_weights)
        if self.weights.ndim != 1 or not self.weights.any():
            raise ModelError("category_weights must be a list with a weight above zero")
        self.shape = (len(self.weights), len(self.alphabet))
        given = emissions.tables
        branches = [given] * len(ehmm.tree) if isinstance(given, Mapping) else given
        if not isinstance(branches, Sequence) or len(branches) != len(ehmm.tree):
            raise ModelError(f"give one mapping of tables, or one a branch: {len(ehmm.tree)}")
        # States that are given one table share it, and so do their columns' tensors.
        self._known: dict[tuple[int, str], tuple[object, Floats]] = {}
        self.of = tuple(self._branch(n, tables) for n, tables in enumerate(branches))
        self._known.clear()

    def _branch(self, n: int, given: BranchTables) -> dict[int, Floats]:
        transducer, tables = self.ehmm.transducers[n], {}
        if not isinstance(given, Mapping):
            branch = describe_branch(self.ehmm.tree, n)
            raise ModelError(f"{branch}: its tables must be a mapping from states to arrays", n)
        for state in transducer.states_of("MDI"):
            letter, name = transducer.types[state], transducer.names[state]
            table = given.get(state, given.get(name, given.get(letter)))
            if (key := (id(table), letter)) not in self._known:
                try:
                    self._known[key] = table, self._table(table, letter)
                except ModelError as error:
                    place = f"{describe_branch(self.ehmm.tree, n)}, state {name}"
                    raise ModelError(f"{place}: {error}", n) from None
            tables[state] = self._known[key][1]
        return tables

    def _table(self, given: ArrayLike | None, letter: str) -> Floats:
        shape = (*self.shape, self.shape[1]) if letter == "M" else self.shape
        if given is None and letter != "D":
            raise ModelError("the emission table is missing")
        table = (
            read_only(np.ones(shape)) if given is None else _checked("the emission table", given)
        )
        if table.shape not in (shape, shape[1:]):
            raise ModelError(f"the emission table has shape {table.shape}, not {shape[1:]}")
        is_whole = table.size == math.prod(shape)
        return table.reshape(shape) if is_whole else np.broadcast_to(table, shape)

    def emissions(self) -> Emissions:
        return Emissions(self.alphabet, self.of, self.weights)


def _checked(what: str, values: ArrayLike) -> Floats:
    try:
        array = np.array(values, float)
    except TypeError, ValueError:
        raise ModelError(f"{what} must be an array of numbers") from None
    least, most = extremes(array)
    if not (least >= 0 and most < math.inf):
        raise ModelError(f"{what} must be finite and non-negative")
    return read_only(array)
