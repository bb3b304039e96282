"""What the whole-family functions return."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..ehmm import Tree
from ..ehmm.arrays import Floats, Integers
from ..errors import InputError, brief
from ..models.alphabets import Alphabet
from ..models.parameters import Parameters
from .rows import Rows
from .sites import Sites

type Gradient = dict[str, Any]
"""A number for each value, and an array for a list of them and for "lengths"."""


class _ScoreFields(NamedTuple):
    log_likelihood: float
    exact: bool
    """If not, the sum over the gap patterns is approximate."""
    model: Parameters
    notes: Sequence[str] = ()


class Score(_ScoreFields):
    """It unpacks as `log_likelihood, exact, model, notes`."""

    gradient: Gradient | None = None
    """The log likelihood's derivatives, if they were asked for."""
    sites: Sites | None = None
    """Each column's class posteriors and rate."""

    def with_more(self, **attributes: Any) -> Self:
        changed = type(self)(*self)
        vars(changed).update(vars(self), **attributes)
        return changed

    def after_notes(self, notes: Sequence[str]) -> Self:
        return self._replace(notes=[*notes, *self.notes]).with_more(**vars(self))


class Estimate(NamedTuple):
    """A fitted value and its 95% interval."""

    value: float
    low: float
    high: float


class _CandidateFields(NamedTuple):
    indel: str
    subst: str
    gamma: bool
    log_likelihood: float
    free_parameters: int
    aic: float


class Candidate(_CandidateFields):
    """One of the models compared. It unpacks without `rate_model` and `bic`."""

    rate_model: str = ""
    bic: float = math.nan

    def with_more(self, rate_model: str, bic: float) -> Self:
        changed = type(self)(*self)
        changed.rate_model, changed.bic = rate_model, bic
        return changed

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, rate_model={self.rate_model!r}, bic={self.bic})"


@dataclass(frozen=True)
class Fit:
    model: Parameters
    """Every value, fitted or given."""
    estimates: Mapping[str, Estimate]
    """The fitted values, and the rates as events per site."""
    log_likelihood: float
    exact: bool
    free_parameters: int
    trees: Sequence[Tree]
    """One a family, with the lengths that were used."""
    candidates: Sequence[Candidate] = ()
    """The best first."""
    notes: Sequence[str] = ()
    tree_scales: Sequence[float] = ()
    """For each tree, as in a `Reconstruction`."""
    families: Mapping[str, Fit] = field(default_factory=dict)
    """With `by_family`: each family's own indel values, by its name."""
    columns: int = 1
    """Those that have a residue, in all families: the sample size in `bic`."""

    @property
    def aic(self) -> float:
        return 2 * self.free_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return math.log(self.columns) * self.free_parameters - 2 * self.log_likelihood


class _EventFields(NamedTuple):
    node: str
    kind: Literal["insertion", "deletion"]
    first: int
    last: int
    length: int
    """In residues. Columns between `first` and `last` may belong to other branches."""
    probability: float
    """That the branch inserts, or deletes, the least certain of these residues.

    From `align`: that it inserts or deletes exactly these, as one run.
    """


class Event(_EventFields):
    """A run of insertions or of deletions on the branch above `node`. Columns count from 0.

    It unpacks as `node, kind, first, last, length, probability`.
    """

    nearby: float | None = None
    """From `align`: the probability of an event of this kind on the branch, within ten sites."""

    def with_nearby(self, nearby: float) -> Self:
        changed = type(self)(*self)
        changed.nearby = nearby
        return changed

    def __repr__(self) -> str:
        text = super().__repr__()
        return text if self.nearby is None else f"{text[:-1]}, nearby={self.nearby})"


class CellPosteriors(NamedTuple):
    """For each cell of a history's ancestors. One that is a gap there may yet have a residue.

    Node n's cells are at `places[starts[n]:starts[n + 1]]` in the two tables. A leaf has none.
    The tables' first rows are for a certain residue of each symbol, and many cells share them.
    """

    starts: Integers
    places: NDArray[np.int32]
    presence: NDArray[np.float32]
    residues: NDArray[np.float32]
    """Places x symbols: each residue's probability, if there is one."""


class Confidence(NamedTuple):
    """How sure an alignment's columns are: by the alignments sampled, if there are any."""

    columns: Floats
    """The probability of exactly this column."""
    pairs: Floats
    """The expected share of this column's residue pairs that are right."""
    samples: int
    chains: int
    disagreement: float
    """The standard deviation between chains of a column's `pairs`, on average. 0 is best."""
    r_hat: float
    """Split R-hat of the number of indel events. 1 is best."""


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    history: Rows
    alphabet: Alphabet
    model: Parameters
    seed: int
    labels: Sequence[str | None]
    """Each node's label in the tree as given, which `history.tree` may have had to replace."""
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        return f"<Simulation of {repr(self.history)[9:]}"


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction:
    history: Rows
    alphabet: Alphabet
    symbols: Sequence[str]
    """The alphabet's plain symbols as the ancestors spell them: U for T in RNA."""
    model: Parameters
    estimates: Mapping[str, Estimate]
    """The values that were fitted."""
    log_likelihood: float
    """Of the alignment, with the ancestors summed out."""
    exact: bool
    events: Sequence[Event]
    posteriors: CellPosteriors
    seed: int
    labels: Sequence[str | None]
    """Each node's label in the tree as given, which `history.tree` may have had to replace."""
    name: str = field(default="", kw_only=True)
    """The family's, for the report: its file's stem, if it was read from a file."""
    samples: Sequence[Rows] = ()
    """Alternative histories. Those from `align` have columns of their own."""
    confidence: Confidence | None = None
    """From `align` only."""
    notes: Sequence[str] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    """More for the summary, such as whether the tree was estimated."""
    tree_scale: float = 1.0
    """The tree's total length over that given, in which a missing length counts as 1."""
    core: range | None = None
    """The columns between the flanks. Only these have events."""
    extents: Mapping[str, range] = field(default_factory=dict)
    """For a leaf with a missing end, the columns in which its gaps are real."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """By leaf, in the input's order: its record's name and description."""
    sites: Sites | None = None
    """Each column's class posteriors and rate."""
    certainty: float = 1.0
    """In a huge result, a symbol this likely counts as certain."""

    def presence(self, ancestor: str) -> Floats:
        """The probability of a residue in each column."""
        return self._spread(ancestor, self.posteriors.presence)

    def residues(self, ancestor: str) -> Floats:
        """Columns x symbols: the probability of each residue, given that there is one."""
        return self._spread(ancestor, self.posteriors.residues)

    def _spread(self, ancestor: str, values: NDArray[np.float32]) -> Floats:
        n = self.history.nodes.get(ancestor)
        if n is None or not self.history.tree.children[n]:
            raise InputError(f"no ancestor is named {brief(ancestor)}")
        places = self.posteriors.places[slice(*self.posteriors.starts[n : n + 2])]
        spread = np.zeros((self.history.width, *values.shape[1:]))
        spread[self.history.cells.row(n)[0]] = values[places]
        return spread

    def __repr__(self) -> str:
        return f"<Reconstruction of {repr(self.history)[9:-1]}, {len(self.events):,} events>"
