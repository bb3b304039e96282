"""Accuracy decoding, against every chain and every alignment of a tiny case."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given, strategies as st

from fastehmm import ModelError
from fastehmm.inference.accuracy import Pairs, best_moves

GAINS = st.dictionaries(st.tuples(*[st.integers(0, 4)] * 2), st.integers(-2, 9), max_size=8)


def pairs_of(gains):
    return Pairs(*np.array([(*pair, g) for pair, g in gains.items()], np.intp).reshape(-1, 3).T)


def is_chain(pairs):
    return all(a[0] < b[0] and a[1] < b[1] for a, b in itertools.pairwise(pairs))


@given(GAINS)
def test_the_best_pairs_are_the_best_of_all_chains(gains):
    subsets = (s for size in range(9) for s in itertools.combinations(sorted(gains), size))
    best = max(sum(map(gains.get, subset)) for subset in subsets if is_chain(subset))
    chosen = list(zip(*pairs_of(gains).best(), strict=True))
    assert is_chain(chosen)
    assert sum(map(gains.get, chosen)) == best


@pytest.mark.parametrize("moves", [(1, 2, 3), (1, 3), (2, 3), (3,)], ids=str)
@given(gains=GAINS, lengths=st.tuples(*[st.integers(0, 5)] * 2))
def test_the_best_alignment_has_only_possible_columns(moves, gains, lengths):
    gains = {(i, j): g for (i, j), g in gains.items() if i < lengths[0] and j < lengths[1]}

    def gain(move, i, j):
        return gains.get((i - 1, j - 1), 0) * (move == 3)

    @cache
    def best(i, j):
        if i < 0 or j < 0:
            return -math.inf
        return max(best(i - m % 2, j - m // 2) + gain(m, i, j) for m in moves) if i or j else 0

    problem = (
        lengths,
        {(0, 1): pairs_of(gains)},
        moves,
        np.array([*np.ndindex(6, 6)]).clip(0, lengths),
    )
    if best(*lengths) == -math.inf:
        with pytest.raises(ModelError, match="no alignment"):
            best_moves(*problem)
        return
    found = best_moves(*problem)
    assert set(found) <= set(moves)
    assert ((found % 2).sum(), (found // 2).sum()) == lengths
    assert sum(map(gain, found, (found % 2).cumsum(), (found // 2).cumsum(), strict=True)) == best(
        *lengths
    )
