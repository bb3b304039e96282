"""The shared steps of pruning, against a sum over every class and ancestral symbol."""

from functools import partial
from random import Random

import numpy as np
import pytest
from scipy.special import logsumexp

from fastehmm import DNA, Parameters, jc69, simulate
from fastehmm.ehmm.arrays import log_of
from fastehmm.history._residues import Pruner
from fastehmm.history.observed import Observed
from fastehmm.pruning import _batches as batches
from fastehmm.pruning.mixture import Mixture
from fastehmm.testing.cases import random_parents
from support.alignments import cells_of, named_tree, random_tree

CLOSE = {"rtol": 1e-11, "atol": 1e-300}
PARENTS = np.array([-1, 0, 1, 1, 0])  # ((2, 3)1, 4)0
COLUMNS = 5


def random_case(symbols):
    """Classes that differ in everything, and each leaf's profiles: plain, and then vague."""
    rng = np.random.default_rng(symbols)
    mixture = Mixture(
        np.array([0.7, 0.0, 0.1, 0.2]),
        rng.dirichlet(np.ones(symbols), 4),
        rng.dirichlet(np.ones(symbols), (len(PARENTS), 4, symbols)),
    )
    seen = rng.random((3, COLUMNS, symbols))
    seen[:, :3] = np.eye(symbols)[rng.integers(symbols, size=(3, 3))]
    return mixture, seen


def enumerated(mixture, seen):
    """Likelihoods, and posteriors by column, class, the root's symbol and node 1's."""
    tables = mixture.tables
    leaves = [np.einsum("kab,ib->ika", tables[n], each) for n, each in enumerate(seen, 2)]
    joint = np.einsum(
        "k,ka,kab,ikb,ikb,ika->ikab", mixture.weights, mixture.frequencies, tables[1], *leaves
    )
    likelihoods = joint.sum(axis=(1, 2, 3))
    return likelihoods, joint / likelihoods[:, None, None, None]


@pytest.mark.parametrize("symbols", [1, 4, 7, 64, 65, 301])
def test_batches_prune_any_mixture_and_alphabet(symbols):
    mixture, seen = random_case(symbols)
    likelihoods, posteriors = enumerated(mixture, seen)
    tables, cells = mixture.tables, np.arange(COLUMNS)
    leaves = seen[:, :, None].repeat(4, axis=2)
    inner = batches.messages(tables[2], leaves[0])
    batches.combine(inner, cells, batches.messages(tables[3], leaves[1]))
    sides = batches.messages(tables[1], inner), batches.messages(tables[4], leaves[2])
    root = batches.every_product(*sides)[cells * (COLUMNS + 1)]
    np.testing.assert_allclose(batches.totals(root, mixture.priors), likelihoods, **CLOSE)

    top = batches.posteriors_at_tops(root, mixture.priors, np.ones(COLUMNS))
    below, counts = batches.descend(tables[1], top, inner)
    np.testing.assert_allclose(below, posteriors.sum(axis=2), **CLOSE)
    np.testing.assert_allclose(counts, posteriors.sum(axis=0), **CLOSE)

    logs = batches.log_messages(tables[1], log_of(inner) - 5000) + log_of(sides[1])
    top, log_totals = batches.tops_from_logs(logs, log_of(mixture.priors))
    np.testing.assert_allclose(log_totals, np.log(likelihoods) - 5000, **CLOSE)
    np.testing.assert_allclose(top, posteriors.sum(axis=3), **CLOSE)

    scaled = batches.normalised_messages(tables[1], inner, mixture.priors, 1e-3)
    totals = (sides[0] * mixture.priors).sum(axis=(1, 2), keepdims=True)
    np.testing.assert_allclose(scaled, sides[0] / totals + 1e-3, **CLOSE)


def pruner_of(mixture, seen):
    profiles = np.ones((256, seen.shape[2]))
    profiles[1 : 1 + 3 * COLUMNS] = seen.reshape(3 * COLUMNS, -1)
    letters = np.zeros((len(PARENTS), COLUMNS), np.uint8)
    letters[2:] = 1 + np.arange(3 * COLUMNS).reshape(3, -1)
    return Pruner(parents=PARENTS, present=cells_of(letters), profiles=profiles, mixture=mixture)


@pytest.mark.parametrize("symbols", [4, 7, 20, 61])
def test_a_whole_family_may_have_any_mixture(symbols):
    mixture, seen = random_case(symbols)
    likelihoods, posteriors = enumerated(mixture, seen)
    pruner = pruner_of(mixture, seen)
    logs, slopes, origins = pruner.slopes()
    np.testing.assert_allclose(logs, np.log(likelihoods), **CLOSE)
    np.testing.assert_allclose(mixture.tables[1] * slopes[1], posteriors.sum(axis=0), **CLOSE)
    np.testing.assert_allclose(origins, posteriors.sum(axis=(0, 3)), **CLOSE)

    places, starts = np.zeros(2 * COLUMNS, np.int32), COLUMNS * np.array([0, 1, 2, 2, 2, 2])
    choose = partial(pruner.choose, bytes(symbols), starts=starts, check_memory=lambda rows: None)
    with pytest.raises(ValueError, match="do not fit"):
        choose(places=places[1:], certainty=np.inf)
    expected, (_, table) = posteriors.sum(axis=(1, 2)), choose(places=places, certainty=np.inf)
    np.testing.assert_allclose(table[places[COLUMNS:]], expected, rtol=1e-6)

    # The two likeliest of node 1's cells count as certain, unless one is marked to be kept.
    order, places[:] = expected.max(axis=1).argsort(), 0
    places[COLUMNS + order[-1]] = 1
    _, table = choose(places=places, certainty=expected[order[-3]].max() + 1e-9)
    expected[order[-2]] = np.eye(symbols)[expected[order[-2]].argmax()]
    np.testing.assert_allclose(table[places[COLUMNS:]], expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_clades_that_take_turns_give_the_same(seed):
    """With polytomies, branches of length zero, and more columns than a block has."""
    rng = Random(seed)
    lengths = rng.choices([0, 1e-40, 0.05, 0.3, 0.3], k=119)
    tree = named_tree(random_parents(rng, 120), lengths) if seed % 2 else random_tree(60, seed)
    model = Parameters(indel="h20", ins_rate=0.1, del_rate=0.1, extension=0.5, gamma=0.6)
    truth = simulate(tree, model, length=300, seed=seed)
    rows = {n: truth.history[tree.names[n]] for n in tree.leaves}
    mixture, found = Mixture.of(jc69().with_gamma(0.6), np.array([0, *tree.labels[1:]])), []
    for turns in False, True:
        seen = Observed.from_rows(tree, DNA, rows)
        starts = np.append(0, np.cumsum(seen.known.sizes * ~seen.is_leaf))
        places, profiles = np.zeros(starts[-1], np.int32), seen.spelling.profiles
        pruner = Pruner(
            parents=seen.parents,
            present=seen.known,
            profiles=profiles,
            mixture=mixture,
            turns=turns,
        )
        slopes = pruner.slopes()
        logs, table = pruner.choose(
            b"ACGT", starts=starts, places=places, certainty=0.99, check_memory=lambda rows: None
        )
        found.append([*slopes, logs, table[places], seen.known.letters])
    for held, in_turns in zip(*found, strict=True):
        np.testing.assert_allclose(in_turns, held, **CLOSE)


def test_a_symbol_far_behind_is_passed_on_exactly():
    table = np.array([[[1, 0, 0], [0, 1e-40, 0.5], [0, 0, 0]]])
    logs = np.array([[[0, -3000, -3100]], [[-np.inf] * 3]])
    expected = logsumexp(log_of(table) + logs[:, :, None], axis=3)
    np.testing.assert_allclose(batches.log_messages(table, logs), expected, **CLOSE)
    assert (batches.from_logs(logs)[0] > 0).tolist() == np.isfinite(logs).tolist()


@pytest.mark.parametrize(
    "call",
    [
        lambda cells: batches.messages(np.ones((2, 4, 3)), cells),
        lambda cells: batches.log_messages(np.ones((1, 4, 4)), cells),
        lambda cells: batches.normalised_messages(np.ones((2, 4, 4)), cells, np.ones((1, 4)), 0),
        lambda cells: batches.combine(cells, np.arange(2), cells),
        lambda cells: batches.every_product(cells[:, :1], cells),
        lambda cells: batches.totals(cells, np.ones((2, 3))),
        lambda cells: batches.posteriors_at_tops(cells, np.ones((2, 4)), np.ones(2)),
        lambda cells: batches.descend(np.ones((2, 4, 4)), cells[:2], cells),
    ],
)
def test_arrays_that_do_not_fit_are_refused(call):
    with pytest.raises(ValueError, match="do not fit"):
        call(np.ones((3, 2, 4)))


def test_a_cell_out_of_range_is_refused():
    with pytest.raises(IndexError, match="no cell 3"):
        batches.combine(np.ones((3, 2, 4)), np.array([3]), np.ones((1, 2, 4)))
