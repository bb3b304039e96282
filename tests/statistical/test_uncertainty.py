"""After `align`, probabilities and intervals carry the alignment's uncertainty, by every route."""

import csv
import pickle
from pathlib import Path

import numpy as np
import pytest

import fastehmm
from fastehmm import Parameters
from fastehmm.aligning import routes
from fastehmm.aligning.witnesses import Verdicts, Witnesses
from support.accuracy import residue_mask, unaligned
from support.alignments import random_tree

RATE = 0.05
MODEL = Parameters(indel="h20", ins_rate=RATE, del_rate=RATE, extension=2 / 3, subst="hky", kappa=2)
DIVERGENT = Path(__file__).parents[3] / "shared/defaults/divergent.fa"


@pytest.fixture(scope="module", params=[1.0, 0.5, 0.0], ids=["chain", "blend", "pairs"])
def share(request):
    """The chain's, in the alignment."""
    return request.param


@pytest.fixture(scope="module")
def families(share):
    """Hard DNA: each true history, and what `align` made of it."""
    truths = [
        fastehmm.simulate(random_tree(8, seed, 0.2), MODEL, seed=seed, length=300).history
        for seed in range(8 if share else 40)  # few families have doubtful cells by the pairs
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "chance_of_evenness", lambda *_: share)
        return [(own, fastehmm.align(unaligned(own.leaves()), own.tree)) for own in truths]


@pytest.fixture
def modesty(share):
    """By the pairs' evidence, columns are understated on DNA this far apart."""
    return 0.1 if share == 1 else 0.15


def assert_calibrated(stated, right, edges, understated=0.1):
    stated, right = np.concatenate(stated), np.concatenate(right)
    bands = np.digitize(stated, edges)
    for band in range(len(edges) + 1):
        assert np.count_nonzero(chosen := bands == band) > 30
        assert -0.1 < right[chosen].mean() - stated[chosen].mean() < understated


def test_events_and_presence_are_right_as_often_as_stated(families):
    stated, right = [], []
    for truth, result in families:
        mask = residue_mask(truth, result.history.names)
        witnesses = Witnesses(result.history, result.events)
        right.append(witnesses.verdicts([(list(map(np.flatnonzero, mask)), mask.shape[1])]))
        exact, nearby = np.array([(e.probability, e.nearby) for e in result.events]).T
        assert (exact <= nearby).all()
        stated.append((exact, nearby, result.posteriors.presence[result.posteriors.places]))
    stated, right = (Verdicts(*zip(*each, strict=True)) for each in (stated, right))
    assert_calibrated(stated.exact, right.exact, [0.1, 0.25])
    assert_calibrated(stated.nearby, right.nearby, [0.7])
    assert_calibrated(stated.present, right.present, [0.6, 0.9])


def test_columns_are_right_as_often_as_stated(families, modesty):
    stated, right = [], []
    for truth, result in families:
        masks = (residue_mask(rows, truth.leaves()) for rows in (truth, result.history))
        true, found = ([own.tobytes() for own in (m * m.cumsum(axis=1)).T] for m in masks)
        right.append([column in true for column in found])
        stated.append(result.confidence.columns)
    assert_calibrated(stated, right, [0.3, 0.6], modesty)


def test_intervals_hold_the_true_rates(families):
    names = "insertions_per_site", "deletions_per_site"
    found = [result.estimates[name] for _, result in families for name in names]
    assert np.mean([low <= RATE <= high for _, low, high in found]) >= 0.85
    assert np.median([high / low for _, low, high in found]) < 10  # and still say something


@pytest.mark.skipif(not DIVERGENT.exists(), reason="no shared data")
def test_the_interval_of_a_divergent_family():
    result = fastehmm.align(DIVERGENT, DIVERGENT.with_suffix(".nwk"), Parameters(indel="tkf92"))
    assert result.estimates["del_rate"].low < 0.15 < result.estimates["del_rate"].high


def test_a_plain_event_stays_probable_and_is_saved(tmp_path):
    whole = "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDGTQDNLSGAEKAVQVKVKALPDAQFEVVHSLAKWKRQTLG"
    sequences = dict.fromkeys("abc", whole) | {"d": whole.replace("TQDN", "")}
    result = fastehmm.align(sequences, "((a:.02,b:.02):.02,(c:.02,d:.02):.02);")
    (event,) = pickle.loads(pickle.dumps(result.events))
    node, kind, _, _, length, probability = event
    assert (node, kind, length) == ("d", "deletion", 4)
    assert 0.8 < probability <= event.nearby
    fastehmm.save(result, tmp_path)
    with open(tmp_path / "events.tsv", encoding="utf-8") as file:
        (row,) = csv.DictReader(file, delimiter="\t")
    assert list(row)[-2:] == ["residues", "nearby"]
    assert float(row["nearby"]) == pytest.approx(event.nearby, abs=1e-4)


def test_cells_that_share_a_place_get_the_same_probabilities(monkeypatch):
    truth = fastehmm.simulate(random_tree(6, 0, 0.05), MODEL, seed=0, length=200).history
    full = fastehmm.align(unaligned(truth.leaves()), truth.tree)
    monkeypatch.setattr("fastehmm.history.reconstruction.MOST_IN_FULL", 0)
    monkeypatch.setattr("fastehmm.history.reconstruction.CERTAINTY", 0.9999)
    shared = fastehmm.align(unaligned(truth.leaves()), truth.tree)
    assert len(shared.posteriors.presence) < len(full.posteriors.presence)
    for name in full.history.keys() - truth.leaves():
        assert shared.presence(name) == pytest.approx(full.presence(name), abs=1e-3)
        assert shared.residues(name) == pytest.approx(full.residues(name), abs=1e-4)
