"""`align`, `reconstruct` and `fit` on simulated families too large for the reference.

They are here so that the bounds-checked and sanitized builds run every whole-family kernel at the
sizes where buffers grow, beams fill and bands are used.
"""

import itertools
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm import Parameters
from support.accuracy import f1, unaligned
from support.alignments import named_tree, random_tree
from support.models import star

GAPS = {"ins_rate": 0.04, "del_rate": 0.05, "extension": 0.6}
DNA = Parameters(indel="h20", **GAPS, subst="hky", kappa=3, gamma=0.8)
PROTEIN = Parameters(indel="affine", **GAPS, subst="lg", gamma=0.8)
POLYTOMIES = named_tree([-1, 0, *[1] * 8, 0, *[10] * 7, 0, 0, 0], [0.1] * 18 + [0.0, 0.3])


@dataclass
class Family:
    tree: fastehmm.Tree
    truth: Parameters
    length: int
    fragments: int = 0

    def __post_init__(self):
        history = fastehmm.simulate(self.tree, self.truth, seed=1, length=self.length).history
        self.rows, rng = history.leaves(), Random(1)
        for name in rng.sample(list(self.rows), self.fragments):
            row = self.rows[name]
            start, end = rng.randrange(len(row) // 3), rng.randrange(2 * len(row) // 3, len(row))
            self.rows[name] = row[start:end].rjust(end, "-").ljust(len(row), "-")
        self.open = Parameters(indel=self.truth.indel, subst=self.truth.subst, gamma="fit")
        self.options = {"missing_ends": self.fragments > 0}


FAMILIES = {
    "DNA": (random_tree(30, mean=0.05), DNA, 150),
    "protein": (random_tree(24, mean=0.12), PROTEIN, 100),
    "polytomies": (POLYTOMIES, replace(DNA, indel="tkf92", del_rate=0.041), 120),
    "fragments": (random_tree(20, seed=1, mean=0.08), PROTEIN, 100, 8),
    "long pair": (named_tree(star(2), [0.05, 0.1]), DNA, 2500),
}


@pytest.fixture(scope="module", params=FAMILIES)
def family(request):
    return Family(*FAMILIES[request.param])


def residues_of(rows):
    return unaligned({name: row.replace("?", "-") for name, row in rows.items()})


def check_history(history, sequences):
    """It spells the sequences, and each column's residues descend from one origin."""
    assert residues_of(history.leaves()) == sequences
    tree = history.tree
    letters = np.array([list(history[name]) for name in tree.names])
    absent, present = letters == "-", ~np.isin(letters, ["-", "?"])
    assert (present[0] + (present[1:] & absent[list(tree.parents[1:])]).sum(axis=0) <= 1).all()


def check_reconstruction(result, sequences, samples):
    assert len(result.samples) == samples
    for history in (result.history, *result.samples):
        check_history(history, sequences)
    tree = result.history.tree
    for name in itertools.compress(tree.names, tree.children):
        presence = result.presence(name)
        assert ((presence >= 0) & (presence <= 1 + 1e-6)).all()
        np.testing.assert_allclose(result.residues(name)[presence > 0].sum(axis=1), 1, atol=1e-5)
    assert result.events
    assert all(0 <= event.probability <= 1 + 1e-9 for event in result.events)


def test_align(family):
    sequences = unaligned(family.rows)
    result = fastehmm.align(sequences, family.tree, family.open, **family.options)
    check_reconstruction(result, sequences, 0)
    found = {name: row.replace("?", "-") for name, row in result.history.leaves().items()}
    assert f1(family.rows, found) > 0.85


def test_align_with_samples_on_threads_without_a_tree():
    family = Family(random_tree(12, seed=2), DNA, 60)
    sequences = unaligned(family.rows)
    result = fastehmm.align(sequences, samples=3, threads=2)
    check_reconstruction(result, sequences, 3)
    assert f1(family.rows, result.history) > 0.75


def test_reconstruct_and_save(family, tmp_path):
    given = family.rows, family.tree, family.truth
    result = fastehmm.reconstruct(*given, samples=3, **family.options)
    check_reconstruction(result, unaligned(family.rows), 3)
    fastehmm.save(result, tmp_path)
    saved = tmp_path / "alignment.fa", tmp_path / "tree.nwk", result.model
    total = fastehmm.score(*saved, **family.options).log_likelihood
    assert result.log_likelihood == pytest.approx(total, abs=1e-6)
    one_history = fastehmm.score(tmp_path / "history.fa", *saved[1:], **family.options)
    assert one_history.log_likelihood < total


@pytest.mark.parametrize("lengths", [False, True])
def test_a_fit_is_at_least_as_likely_as_the_truth(family, lengths):
    given = family.rows, family.tree
    found = fastehmm.fit(*given, family.open, lengths=lengths, **family.options)
    truth = fastehmm.score(*given, family.truth, **family.options)
    assert found.log_likelihood > truth.log_likelihood
    again = fastehmm.score(family.rows, found.trees[0], found.model, **family.options)
    assert found.log_likelihood == pytest.approx(again.log_likelihood, abs=0.1)
