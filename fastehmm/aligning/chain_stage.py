"""The chain's stage of `align`: from a first alignment to draws of the history."""

from collections.abc import Mapping
from typing import NamedTuple

from ..ehmm.arrays import Integers
from ..fitting.genes import with_rates_for_a_search
from ..fitting.start import starting_model, with_gamma_if_plain
from ..history.options import Options
from ..models.alphabets import DNA
from ..models.indels import checked_transducer
from ..models.lengths import SHORTEST_BRANCH
from ..models.parameters import Parameters
from .consensus import consensus
from .leaves import Columns, Leaves, width_of
from .neighbourhood import shape_of, with_one_wait_each
from .sampler import Draw
from .schedule import draws_by_chain
from .start import Start


class Drawn(NamedTuple):
    chains: list[list[Draw]]
    working: Leaves
    """The leaves on the chain's own tree."""
    places: Mapping[int, int]
    """Of the user's nodes in that tree."""
    leaves: Mapping[str, int]
    """The same, by key."""

    @property
    def draws(self) -> list[Draw]:
        return [draw for chain in self.chains for draw in chain]

    def alignments(self) -> list[Columns]:
        return [self._by_key(draw.columns(self.leaves.values())) for draw in self.draws]

    def consensus(self) -> Columns:
        return self._by_key(consensus(self.working.tree, self.draws))

    def _by_key(self, columns: Mapping[int, Integers]) -> Columns:
        return {key: columns[n] for key, n in self.leaves.items()}


def run_chain(start: Start, given: Parameters, options: Options) -> Drawn:
    working, places = start.leaves.on_working_tree()
    leaves = {start.leaves.key(n): places[n] for n in start.leaves.letters}
    columns = {n: start.columns[key] for key, n in leaves.items()}
    first = working.observed(columns, width_of(columns.values()))
    if options.samples:
        model = with_gamma_if_plain([first], given)
    else:
        model = with_rates_for_a_search(first, given)
    return Drawn(draws_by_chain(working, first, model, options), working, places, leaves)


def check_chain_takes(given: Parameters) -> None:
    """Refuses transducers that are too large for the moves."""
    if given.indel is not None:
        gaps_only = Parameters(indel=given.indel, **given.indel_values())
        indel = starting_model(gaps_only, DNA, 300).indel_model(DNA)
        made = indel.root(), indel.branch(SHORTEST_BRANCH)
        root, branch = (with_one_wait_each(checked_transducer(each)) for each in made)
        shape_of([branch] * 3, is_root=False)
        shape_of([root, *[branch] * 3], is_root=True)
