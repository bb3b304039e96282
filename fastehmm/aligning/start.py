"""The first stages of `align`: a first alignment, a tree, and lengths that fit the sequences."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Floats
from ..fitting.ancestors import sample_of
from ..fitting.fitter import WEAK_PRIOR, Fitter
from ..fitting.genes import with_rates_for_a_search
from ..fitting.start import starting_model
from ..fitting.tree_check import Checked, checked_lengths
from ..history.observed import FIRST_GUESS, Observed
from ..history.options import Options
from ..models.alphabets import DNA
from ..models.geometric import Affine
from ..models.lengths import branch_lengths, with_lengths
from ..models.parameters import Parameters
from ..models.substitution import SubstitutionModel
from ..trees.joining import FEW_LEAVES, tree_from_alignment, tree_from_sequences
from ..trees.outgroup import near_outgroup
from ..trees.revising import revised_tree
from .leaves import Columns, Leaves
from .progressive import Progressive

# On far longer branches nothing is aligned, and on far shorter ones only equal residues are. Either
# alignment would seem to bear its lengths out.
_SHORTEST_TRIED, _LONGEST_USUAL, _LONGEST_TRIED = 0.005, 0.3, 1.5
_MOST_ROUNDS, _CLOSE_ENOUGH = 3, 0.3


class Start(NamedTuple):
    """An alignment of the leaves, on a tree whose lengths fit it."""

    leaves: Leaves
    columns: Columns
    family: Checked


def on_a_tree(
    user: Leaves, columns: Columns, given: Parameters, options: Options, estimate: bool
) -> Start:
    """With `estimate`, the leaves' own tree is a star, and the alignment gives them another."""
    if estimate:
        user = user.on(_estimated_tree(user, columns, given, options))
        options = replace(options, keep_lengths=True)
    family = checked_lengths(user.aligned(columns), given, options.keep_lengths)
    return Start(user._replace(tree=family.observed.tree), columns, family)


def progressive_start(user: Leaves, given: Parameters, options: Options, estimate: bool) -> Start:
    """Lengths are judged by an alignment, which is made again until it had about those lengths."""
    if estimate:
        seen, order = user.for_pairs(), user.in_order()
        symbols = [seen.spelling.indices[seen.letters[n]] for n in order]
        names = list(map(user.key, order))
        rough = user.on(tree_from_sequences(names, symbols, len(seen.alphabet)))
        columns = progressive_start(rough, given, Options(keep_lengths=True), False).columns
        user = user.on(_estimated_tree(user, columns, given, options))
        options = replace(options, keep_lengths=True)
    lengths = np.array(branch_lengths(user.tree, missing=FIRST_GUESS))
    if not options.keep_lengths and len(lengths) > 1:
        usual = max(float(np.median(lengths[1:])) / _LONGEST_USUAL, 1)
        lengths = (lengths / usual).clip(_SHORTEST_TRIED, _LONGEST_TRIED)
    for _ in range(_MOST_ROUNDS):
        start = on_a_tree(user, _progressive(user, lengths, given, options), given, options, False)
        tried, lengths = lengths, start.family.observed.lengths.clip(_SHORTEST_TRIED)
        allowed = _CLOSE_ENOUGH * min(tried[1:].sum(), lengths[1:].sum())
        if options.keep_lengths or abs(lengths - tried)[1:].sum() <= allowed:
            break
        options = replace(options, progress=None)
    return start


def _estimated_tree(user: Leaves, columns: Columns, given: Parameters, options: Options) -> Tree:
    """Joined under the first model, and revised under one that is fitted on that tree.

    In between, a small tree is joined again.
    """
    order = user.in_order()
    names, rows = list(map(user.key, order)), user.symbols_in(columns, order)
    model = starting_model(given, user.alphabet, user.mean_length)
    tree = tree_from_alignment(
        names, rows, model.substitution_model(user.alphabet), options.threads
    )
    fitted = _fitted_substitutions(observed := user.on(tree).aligned(columns), given)
    if len(names) <= FEW_LEAVES:
        observed = user.on(tree_from_alignment(names, rows, fitted)).aligned(columns)
    return near_outgroup(revised_tree(observed, fitted, options.report), options.outgroup)


def on_a_revised_tree(start: Start, columns: Columns, given: Parameters, options: Options) -> Start:
    """The estimated tree, revised for a better alignment."""
    if columns is start.columns:
        return start
    observed = start.leaves.aligned(columns)
    tree = revised_tree(observed, _fitted_substitutions(observed, given))
    leaves = start.leaves.on(near_outgroup(tree, options.outgroup))
    return Start(leaves, columns, Checked(leaves.aligned(columns)))


def _fitted_substitutions(observed: Observed, given: Parameters) -> SubstitutionModel:
    sample = sample_of(observed)
    fitter = Fitter(
        [sample], with_rates_for_a_search(sample, given), spread=WEAK_PRIOR, tolerance=0.1
    )
    fitter.fit_substitutions()
    return fitter.model.substitution_model(observed.alphabet)


def _progressive(user: Leaves, lengths: Floats, given: Parameters, options: Options) -> Columns:
    working, places = user._replace(tree=with_lengths(user.tree, lengths)).on_working_tree()
    model = starting_model(given, user.alphabet, user.mean_length)
    rate = 0.04 if user.alphabet == DNA else 0.02
    gaps = Affine(rate, rate, 0.7, 0.7, max(user.mean_length, 1))
    progressive = Progressive(model.substitution_model(user.alphabet), gaps)
    columns = progressive.columns(working, options.report)
    return {user.key(n): columns[places[n]] for n in user.letters}
