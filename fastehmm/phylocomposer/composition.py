"""What a phylocomposer file declares, as the engine's objects."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..ehmm import EHMM, Tree
from ..ehmm.arrays import Booleans, Floats
from ..errors import InputError
from ..system.limits import require_memory
from .branches import Branch
from .transducers import SUBSCRIPTS, LabelledTransducer
from .values import Parameter, parameters_of

if TYPE_CHECKING:
    from ..inference.model import Model
    from ..models.emissions import Emissions


@dataclass(frozen=True, eq=False, repr=False)
class Composition:
    """A file's `ehmm`, and its `model`, `sequences` and `paths` for inference.

    Nodes are named after their tapes. A parameter that is not in `values` has the weight 1.
    `notes` are remarks on the file, such as a value that nothing uses.
    """

    tokens: tuple[str, ...]
    transducers: Mapping[str, LabelledTransducer]
    values: Mapping[Parameter, float]
    branches: tuple[Branch, ...]
    passed_on: tuple[str, ...] = ()
    """The text of forms that only DART's samplers use."""
    notes: tuple[str, ...] = ()

    @cached_property
    def tree(self) -> Tree:
        return Tree(
            [branch.parent for branch in self.branches],
            [branch.name for branch in self.branches],
            [branch.tape for branch in self.branches],
        )

    @cached_property
    def ehmm(self) -> EHMM:
        return self.composed(self.weight)

    def composed(self, weight_of: Callable[[str], float]) -> EHMM:
        """The composite under other weights of the transition labels."""
        weighted = {name: each.weighted(weight_of) for name, each in self._used.items()}
        return EHMM(self.tree, [weighted[branch.transducer.name] for branch in self.branches])

    def weight(self, label: str) -> float:
        return self.values.get((label,), 1.0)

    @cached_property
    def emissions(self) -> Emissions:
        from ..models.alphabets import Alphabet
        from ..models.emissions import Emissions

        if not self.tokens:
            raise InputError("inference and simulation need an alphabet, as in (token (A C G T))")
        states = (state for transducer in self._used.values() for state in transducer.states)
        of_alphabet = SUBSCRIPTS["M"]  # it keeps a profile for each token
        self._require_room([of_alphabet, *(SUBSCRIPTS.get(state.type, 0) for state in states)])
        tables = {
            name: {
                i: self._table(state.label, SUBSCRIPTS[state.type])
                for i, state in enumerate(transducer.states)
                if state.type in SUBSCRIPTS
            }
            for name, transducer in self._used.items()
        }
        by_branch = [tables[branch.transducer.name] for branch in self.branches]
        return Emissions(Alphabet(self.tokens), by_branch)

    @cached_property
    def model(self) -> Model:
        from ..inference.model import Model

        return Model(self.ehmm, self.emissions)

    @cached_property
    def sequences(self) -> dict[int, list[str] | Floats | None]:
        """By node: a list of tokens, or a profile. A conditional root's input is `None`."""
        from ..inference.observations import INPUT

        found: dict[int, list[str] | Floats | None] = {INPUT: None} if self.is_conditional else {}
        for n, branch in enumerate(self.branches):
            if branch.profile is not None:
                plain = is_plain(branch.profile).all()
                found[n] = self.likeliest_tokens(branch.profile) if plain else branch.profile
        return found

    @cached_property
    def paths(self) -> dict[int, tuple[int, ...]]:
        """The constrained branches' paths, as `Model` takes them."""
        return {n: each.path for n, each in enumerate(self.branches) if each.path is not None}

    @property
    def is_conditional(self) -> bool:
        return any(state.type in "MD" for state in self.branches[0].transducer.states)

    @property
    def is_fully_constrained(self) -> bool:
        return len(self.paths) == len(self.branches)

    def likeliest_tokens(self, profile: Floats) -> list[str]:
        return [self.tokens[i] for i in profile.argmax(axis=1).tolist()] if len(profile) else []

    def parameters(self) -> list[Parameter]:
        """Every one that a transducer uses, in the order in which they are printed."""
        labels: dict[str, int] = {}
        for _, transducer in sorted(self.transducers.items()):
            labels |= {s.label: SUBSCRIPTS[s.type] for s in transducer.states if s.label}
            labels |= {label: 0 for _, _, label in transducer.ranked_transitions() if label}
        self._require_room(labels.values())
        return [p for item in labels.items() for p in parameters_of(*item, self.tokens)]

    @cached_property
    def _used(self) -> dict[str, LabelledTransducer]:
        return {branch.transducer.name: branch.transducer for branch in self.branches}

    def _require_room(self, subscripts: Iterable[int]) -> None:
        weights = sum(len(self.tokens) ** each for each in subscripts)
        work = f"Listing {weights:,} weights over {len(self.tokens):,} tokens"
        require_memory(200 * weights, work, "Use fewer tokens")

    def _table(self, label: str, subscripts: int) -> Floats:
        weights = [self.values.get(p, 1.0) for p in parameters_of(label, subscripts, self.tokens)]
        return np.reshape(weights, (len(self.tokens),) * subscripts)

    def __repr__(self) -> str:
        return f"<Composition of {len(self.branches):,} branches>"


def is_plain(profile: Floats) -> Booleans:
    """Which positions are one token, with the weight 1."""
    return np.asarray(((profile > 0).sum(axis=1) == 1) & (profile.sum(axis=1) == 1))
