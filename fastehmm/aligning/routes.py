"""The searches for an alignment, and which a family gets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..ehmm.arrays import Floats, Integers
from ..history.options import Options
from ..history.results import Confidence
from ..models.alphabets import PROTEIN
from ..models.codons import Codons
from ..models.parameters import Parameters
from .chain_stage import Drawn, run_chain
from .column_signs import column_confidence
from .evenness import chance_of_evenness
from .leaves import Columns, Leaves
from .pairwise.rounds import Rounds
from .sampled import confidence_of
from .schedule import DRAWS
from .sizes import is_large
from .start import Start, on_a_tree, progressive_start

_LEAST_SHARE, _MOST_SHARE = 0.15, 0.7  # of the chain in a blend; beyond them, one stage decides
_FRAGMENT = 0.8  # of the longest sequence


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
    code = user.alphabet if isinstance(user.alphabet, Codons) else None
    rounds = Rounds(search.codes, search.alphabet, options.threads, options.effort)
    if is_large(user, options.effort):
        few = rounds.glance()
        is_even = not own and few.is_affordable and chance_of_evenness(few, code) > 0.5
        return search.in_pieces() if is_even else search.on_a_scaffold()
    sizes = list(map(len, search.codes))
    if not rounds.is_affordable and min(sizes) < _FRAGMENT * max(sizes):
        return search.on_a_scaffold()  # the chain would read missing ends as deletions
    if search.own:
        rounds.start_from(search.own)
    share = chance_of_evenness(rounds.glance(), code) if rounds.is_affordable else 1.0
    if share > _MOST_SHARE:
        return search.by_the_chain()
    if share < _LEAST_SHARE and not options.samples:
        return search.by_pairs(rounds)
    return search.blended(rounds, share)


def unsampled(start: Start, reliabilities: Sequence[Floats], route: str) -> Found:
    """`reliabilities` are in the order of the start's columns."""
    is_structural = route != "pieces" and start.leaves.for_pairs().alphabet == PROTEIN
    confidence = column_confidence(list(start.columns.values()), reliabilities, is_structural)
    by_key = dict(zip(start.columns, reliabilities, strict=True))
    return Found(start, start.columns, confidence, route, None, by_key)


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
        return unsampled(self._on_a_tree(second.columns, 0.9), second.reliabilities, "pairs")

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
        from .large.origins import by_origin

        found, sure = self._scaffolded(done := 0.3 if self._options.samples else 0.75)
        leaves, columns, family = self._on_a_tree(found, done)
        del found
        columns = by_origin(leaves, columns)
        start = Start(leaves, columns, family._replace(observed=leaves.aligned(columns)))
        del family
        return self._sampled(start) if self._options.samples else unsampled(start, sure, "scaffold")

    def in_pieces(self) -> Found:
        from .large.pieces import aligned_in_pieces

        leaves, options = self._user, self._options
        if self._estimate:
            leaves = self._on_a_tree(self._scaffolded(0.25)[0], 0.25, 0.35).leaves
            options = replace(options, keep_lengths=True)
        stage = options.stage("aligning", 0.35 * self._estimate, 0.5 if options.samples else 1)
        by_key = aligned_in_pieces(leaves, self._given, stage)
        columns = {key: by_key[key][0] for key in self._keys}
        start = on_a_tree(leaves, columns, self._given, options, estimate=False)
        if options.samples:
            return self._sampled(start)
        found = unsampled(start, [by_key[key][1] for key in self._keys], "pieces")
        # An estimated tree is revised when the alignment is not the one that it started from.
        return found._replace(columns=dict(columns)) if self._estimate else found

    def _scaffolded(self, share: float) -> tuple[list[Integers], list[Floats]]:
        from .large.rounds import aligned

        found = aligned(
            self.codes, self.alphabet, self.own, self._options.stage("aligning", 0, share)
        )
        self.codes.clear()
        return found

    def _sampled(self, start: Start) -> Found:
        columns = (chain := self._chain(start)).consensus()
        return Found(start, columns, confidence_of(columns, chain), "chain", chain)

    def _chain(self, start: Start) -> Drawn:
        return run_chain(start, self._given, self._options.stage("sampling", 0.3, 1))

    def _on_a_tree(self, found: Sequence[Integers], done: float, then: float = 1) -> Start:
        (options := self._options.stage("tree", done, then)).report(0)
        return on_a_tree(self._user, self._by_key(found), self._given, options, self._estimate)

    def _by_key[Item](self, items: Sequence[Item]) -> dict[str, Item]:
        return dict(zip(self._keys, items, strict=True))
