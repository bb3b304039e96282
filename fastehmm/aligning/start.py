"""The first stages of `align`: a tree, lengths that fit the sequences, and a first alignment."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Floats, Integers
from ..fitting.fitter import WEAK_PRIOR, Fitter
from ..fitting.start import starting_model, with_gamma_if_plain
from ..fitting.tree_check import Checked, checked_lengths
from ..history.observed import FIRST_GUESS
from ..history.options import Options
from ..history.rows import Rows
from ..models.alphabets import DNA, Alphabet
from ..models.geometric import Affine
from ..models.lengths import branch_lengths, with_lengths
from ..models.parameters import Parameters
from .leaves import Leaves
from .progressive import Progressive

# On far longer branches nothing is aligned, and on far shorter ones only equal residues are. Either
# alignment would seem to bear its lengths out.
_SHORTEST_TRIED, _LONGEST_USUAL, _LONGEST_TRIED = 0.005, 0.3, 1.5
_MOST_ROUNDS, _CLOSE_ENOUGH = 3, 0.3


class Start(NamedTuple):
    family: Checked
    columns: dict[int, Integers]
    """Of each leaf's residues."""
    width: int


def first_alignment(user: Leaves, given: Parameters, options: Options) -> Start:
    """Lengths are judged by an alignment, which is made again until it had about those lengths."""
    lengths = np.array(branch_lengths(user.tree, missing=FIRST_GUESS))
    if not options.keep_lengths and len(lengths) > 1:
        usual = max(float(np.median(lengths[1:])) / _LONGEST_USUAL, 1)
        lengths = (lengths / usual).clip(_SHORTEST_TRIED, _LONGEST_TRIED)
    for _ in range(_MOST_ROUNDS):
        columns, width = _progressive(user, lengths, given, options)
        observed = user.observed(columns, width)
        family = checked_lengths(observed, given, options.keep_lengths)
        tried, lengths = lengths, family.observed.lengths.clip(_SHORTEST_TRIED)
        allowed = _CLOSE_ENOUGH * min(tried[1:].sum(), lengths[1:].sum())
        if options.keep_lengths or abs(lengths - tried)[1:].sum() <= allowed:
            break
        options = replace(options, progress=None)
    return Start(family, columns, width)


def estimated_tree(sequences: Mapping[str, str], alphabet: Alphabet, given: Parameters) -> Tree:
    """From shared words, and then from an alignment on that tree."""
    from ..trees.joining import tree_from_alignment, tree_from_sequences

    # Joining breaks ties by order, which must not be the records'.
    ordered = dict(sorted(sequences.items(), key=lambda item: (item[1].upper(), item[0])))
    rough = tree_from_sequences(ordered, alphabet)
    user = Leaves.of(rough, alphabet, {n: ordered[str(rough.names[n])] for n in rough.leaves})
    observed = first_alignment(user, given, Options(keep_lengths=True)).family.observed
    given = with_gamma_if_plain([observed], given)
    fitter = Fitter([observed], given, spread=WEAK_PRIOR, tolerance=0.1)
    fitter.fit_substitutions()
    rows = Rows(rough, observed.known).leaves()
    aligned = {name: rows[name].replace("?", "-") for name in ordered}
    return tree_from_alignment(aligned, fitter.model.substitution_model(alphabet))


def _progressive(
    user: Leaves, lengths: Floats, given: Parameters, options: Options
) -> tuple[dict[int, Integers], int]:
    working, places = user._replace(tree=with_lengths(user.tree, lengths)).on_working_tree()
    model = starting_model(given, user.alphabet, user.mean_length)
    rate = 0.04 if user.alphabet == DNA else 0.02
    gaps = Affine(rate, rate, 0.7, 0.7, max(user.mean_length, 1))
    progressive = Progressive(model.substitution_model(user.alphabet), gaps)
    columns, width = progressive.columns(working, options.report)
    return {n: columns[places[n]] for n in user.letters}, width
