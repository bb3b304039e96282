"""The reference for fixed alignments, against every history written out and against the lattice."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import pytest

import fastehmm
from support.alignments import BUILT_IN, MIXTURE, random_alignment
from support.histories import pairwise_weight


def spelt_columns(alignment, column):
    """Each symbol or gap at each node that gains the residue once, with its weight."""
    parents, model = alignment.tree.parents, alignment.substitutions
    choices = [[None, *range(4)] for _ in parents]
    for n, seen in column.items():
        choices[n] = [None] if seen is None else [x for x in range(4) if seen[x]]
    for symbols in itertools.product(*choices):
        held = [(n, x, symbols[parents[n]] if n else None) for n, x in enumerate(symbols)]
        held = [cell for cell in held if cell[1] is not None]
        if [above for _, _, above in held].count(None) == 1:
            weights = [
                weight
                * math.prod(
                    model.frequencies[k][x] if above is None else model.tables[n][k][above][x]
                    for n, x, above in held
                )
                for k, weight in enumerate(model.weights)
            ]
            yield symbols, sum(weights)


def events_on(parents, patterns, n):
    letters = {(True, True): "M", (True, False): "D", (False, True): "I", (False, False): ""}
    return "".join(letters[parents[n] in pattern, n in pattern] for pattern in patterns)


@pytest.mark.parametrize("seed", range(24))
def test_against_every_history(seed):
    case = random_alignment(seed, nodes=4, columns=3)
    alignment = (case if seed % 4 else replace(case, subst=MIXTURE)).reference
    parents, kept = alignment.tree.parents, list(alignment.columns)
    residues, with_a = [Counter() for _ in kept], [Counter() for _ in kept]
    for i, column in enumerate(alignment.columns.values()):
        for symbols, weight in spelt_columns(alignment, column):
            pattern = frozenset(n for n, x in enumerate(symbols) if x is not None)
            residues[i][pattern] += weight
            with_a[i][pattern] += weight * (symbols[0] == 0)
    sums, bests = {}, {}
    for history in itertools.product(*residues):
        sums[history] = bests[history] = math.prod(
            map(Counter.get, residues, history, strict=False)
        )
        for n, transducer in enumerate(alignment.transducers):
            paths = itertools.product(*map(transducer.states_of, events_on(parents, history, n)))
            weights = [pairwise_weight(transducer, path) for path in paths]
            sums[history] *= sum(weights)
            bests[history] *= max(weights, default=0)

    total = sum(sums.values())
    assert math.exp(alignment.log_likelihood()) == pytest.approx(total, rel=1e-10, abs=0)
    if not total:
        return
    best = pytest.approx(max(bests.values()), rel=1e-10, abs=0)
    assert math.exp(alignment.best()) == best
    assert bests[tuple(alignment.best_history().values())] == best
    for i, c in enumerate(kept):
        for n, letter in itertools.product(range(len(parents)), "MDI"):
            share = sum(w for h, w in sums.items() if events_on(parents, [h[i]], n) == letter)
            assert alignment.probability(n, c, letter) == pytest.approx(share / total)
        share = sum(w * with_a[i][h[i]] / residues[i][h[i]] for h, w in sums.items() if w)
        assert alignment.residue_probability(0, c, 0) == pytest.approx(share / total)


@pytest.mark.parametrize("indel", BUILT_IN[:3], ids=lambda model: model.name)
@pytest.mark.parametrize("seed", range(4))
def test_a_whole_history_has_the_weight_that_the_lattice_gives_its_paths(indel, seed):
    case = random_alignment(seed, nodes=7, columns=6, indel=indel, given=1, plain=True)
    patterns = [next(case.reference.patterns(c)) for c in case.reference.columns]
    paths = {n: events_on(case.tree.parents, patterns, n) for n in case.rows}
    sequences = {n: row.replace("-", "") for n, row in case.rows.items()}
    model = fastehmm.Model(fastehmm.compose(case.tree, indel), case.subst)
    expected = pytest.approx(model.log_likelihood(sequences, paths=paths), rel=1e-11)
    assert case.reference.log_likelihood() == expected
    assert case.call(fastehmm.score)[:2] == (expected, True)
