"""The rates per site count events, under every model, and the default tells the two kinds apart."""

import itertools
import math

import numpy as np
import pytest

import fastehmm
from fastehmm import Parameters
from fastehmm.models.events import events_per_site
from support import indelible
from support.alignments import matrix_of, named_tree, random_tree

NAMES = "insertions_per_site", "deletions_per_site"
BIASED = [
    fastehmm.TKF91(0.02, 0.08, 100),
    fastehmm.TKF92(0.03, 0.12, 0.65, 100),
    fastehmm.TKF92(0.12, 0.03, 0.65, 100),
    fastehmm.TKF92(0.0997, 0.1, 0.65),
    fastehmm.H20(0.01, 0.04, 0.5, 0.7),
    fastehmm.Affine(0.04, 0.01, 0.7, 0.5),
]


@pytest.mark.parametrize("indel", BIASED, ids=repr)
def test_they_are_what_a_simulation_counts(indel):
    branches, length, sites = 40, 0.05, 50_000
    tree = named_tree([-1] + [0] * branches, [length] * branches)
    history = fastehmm.simulate(tree, Parameters(indel=indel, subst="jc69"), length=sites).history
    root, *leaves = matrix_of(history.cells) != ord("-")
    counted = np.zeros(2)
    for leaf in leaves:
        steps = (leaf.astype(int) - root)[leaf | root]
        counted += [np.count_nonzero((steps[1:] == k) & (steps[:-1] != k)) for k in (1, -1)]
    expected = np.array(list(events_per_site(indel).values())) * branches * length * sites
    assert (abs(counted - expected) < 3.5 * np.sqrt(expected) + 0.02 * expected).all()


def test_a_free_root_reports_them():
    tree, truth = random_tree(24), BIASED[1]
    rows = fastehmm.simulate(tree, Parameters(indel=truth), length=4000).history.leaves()
    fit = fastehmm.fit(rows, tree, Parameters(indel="tkf92", root_length=4000, subst="lg"))
    for name, rate in zip(NAMES, (0.00357, 0.01424), strict=True):  # rate × σ
        assert fit.estimates[name].low < rate < fit.estimates[name].high


@pytest.mark.parametrize("function", [fastehmm.fit, fastehmm.reconstruct, fastehmm.align])
@pytest.mark.parametrize("rates", [(0.01, 0.05), (0.05, 0.01)])
def test_the_default_tells_them_apart(function, rates):
    tree, model = random_tree(16), Parameters(indel=fastehmm.H20(*rates, 0.6, 0.6))
    rows = fastehmm.simulate(tree, model, length=3000).history.leaves()
    estimates = function(rows, tree).estimates
    rarer, commoner = (estimates[NAMES[k]] for k in np.argsort(rates))
    assert rarer.high < commoner.low
    assert [estimates[name].value for name in NAMES] == pytest.approx(rates, rel=0.4)


def test_a_rate_without_a_model_means_the_same_in_every_function():
    family, given = ({"a": "AC-T", "b": "ACGT"}, "(a:0.1,b:0.2);"), Parameters(del_rate=0.2)
    fit = fastehmm.fit(*family, given)
    assert fit.model.indel == fastehmm.score(*family, given).model.indel == "tkf92"
    assert any("tkf92's, per fragment" in note for note in fit.notes)


@indelible.needs_indelible
def test_intervals_hold_another_simulators_rates(tmp_path):
    held = {fastehmm.fit: [], fastehmm.reconstruct: []}
    for kind, bias, seed in itertools.product(indelible.KINDS, (0.25, 4), range(13)):
        kind = kind._replace(bias=bias)
        rows, _ = indelible.simulate(tmp_path, kind, (8, 16)[seed % 2], seed)
        for function, found in held.items():
            estimates = function(rows, tmp_path / "tree.nwk").estimates
            for name, rate in zip(NAMES, kind.rates, strict=True):
                _, low, high = estimates[name]
                found.append((low < rate < high, math.log(high / max(low, 1e-9))))
    for found in held.values():
        inside, widths = np.transpose(found)
        assert inside.mean() >= 0.9
        assert np.median(widths) < math.log(3)
