"""The searches for an alignment, and which a family gets."""

from collections.abc import Sequence
from typing import NamedTuple

from ..ehmm.arrays import Floats, Integers
from ..history.options import Options
from ..history.results import Confidence
from ..models.alphabets import PROTEIN
from ..models.parameters import Parameters
from .chain_stage import Drawn, run_chain
from .column_signs import column_confidence
from .evenness import chance_of_evenness
from .leaves import Columns, Leaves
from .pairwise.rounds import Rounds, is_affordable
from .sampled import confidence_of
from .schedule import DRAWS
from .sizes import is_large
from .start import Start, on_a_tree, progressive_start

_LEAST_SHARE, _MOST_SHARE = 0.15, 0.7  # of the chain in a blend; beyond them, one stage decides


class Found(NamedTuple):
    start: Start
    """With the tree to reconstruct on."""
    columns: Columns
    confidence: Confidence
    route: str
    """Its name in calibration.json."""
    drawn: Drawn | None
    reliabilities: dict[str, Floats] | None = None
    """Of each leaf's residues, unless the chain alone had a say."""


def searched(
    user: Leaves, own: Columns | None, given: Parameters, options: Options, estimate: bool
) -> Found:
    """The chain counts as far as the family is likely to be as even as its model says."""
    search = _Search(user, own, given, options, estimate)
    if is_large(user, options.effort):
        return search.on_a_scaffold()
    rounds = Rounds(search.codes, search.alphabet, options.threads, options.effort)
    if search.own:
        rounds.start_from(search.own)
    share = 1.0
    if is_affordable(list(map(len, search.codes)), search.alphabet):
        share = chance_of_evenness(rounds.glance())
    if share > _MOST_SHARE:
        return search.by_the_chain()
    if share < _LEAST_SHARE and not options.samples:
        return search.by_pairs(rounds)
    return search.blended(rounds, share)


class _Search:
    """Lists go by `Leaves.in_order`."""

    def __init__(
        self, user: Leaves, own: Columns | None, given: Parameters, options: Options, estimate: bool
    ) -> None:
        self._user, self._given, self._options, self._estimate = user, given, options, estimate
        seen, order = user.for_pairs(), user.in_order()
        self._keys, self.alphabet = list(map(user.key, order)), seen.alphabet
        self.codes = list(map(seen.codes, order))
        self.own = [own[key] for key in self._keys] if own else None

    def by_the_chain(self) -> Found:
        if self.own:
            return self._sampled(self._on_a_tree(self.own, 0.3))
        options = self._options.stage("aligning", 0, 0.3)
        return self._sampled(progressive_start(self._user, self._given, options, self._estimate))

    def by_pairs(self, rounds: Rounds) -> Found:
        first = rounds.first(self._options.stage("aligning", 0, 0.3).report)
        second = rounds.second(first, [], 0, self._options.stage("aligning", 0.3, 0.9).report)
        return self._unsampled(second.columns, second.reliabilities, "pairs", 0.9)

    def blended(self, rounds: Rounds, share: float) -> Found:
        first = rounds.first(self._options.stage("aligning", 0, 0.2).report)
        chain = self._chain(start := self._on_a_tree(first.columns, 0.2))
        draws = [[each[key] for key in self._keys] for each in chain.alignments()[-DRAWS:]]
        found, _, sure = rounds.second(first, draws, share)
        if self._options.samples:
            confidence = confidence_of(self._by_key(found), chain)
        else:
            confidence = column_confidence(found, sure, self.alphabet == PROTEIN and share < 0.5)
        return Found(start, self._by_key(found), confidence, "blend", chain, self._by_key(sure))

    def on_a_scaffold(self) -> Found:
        from .large.rounds import aligned

        options = self._options.stage("aligning", 0, 0.3 if self._options.samples else 0.7)
        found, sure = aligned(self.codes, self.alphabet, self.own, options)
        self.codes.clear()
        if options.samples:
            return self._sampled(self._on_a_tree(found, 0.3))
        return self._unsampled(found, sure, "scaffold", 0.7)

    def _unsampled(
        self, found: Sequence[Integers], sure: Sequence[Floats], route: str, done: float
    ) -> Found:
        confidence = column_confidence(found, sure, self.alphabet == PROTEIN)
        start = self._on_a_tree(found, done)
        return Found(start, start.columns, confidence, route, None, self._by_key(sure))

    def _sampled(self, start: Start) -> Found:
        columns = (chain := self._chain(start)).consensus()
        return Found(start, columns, confidence_of(columns, chain), "chain", chain)

    def _chain(self, start: Start) -> Drawn:
        return run_chain(start, self._given, self._options.stage("sampling", 0.3, 1))

    def _on_a_tree(self, found: Sequence[Integers], done: float) -> Start:
        (options := self._options.stage("tree", done, 1)).report(0)
        return on_a_tree(self._user, self._by_key(found), self._given, options, self._estimate)

    def _by_key[Item](self, items: Sequence[Item]) -> dict[str, Item]:
        return dict(zip(self._keys, items, strict=True))
