"""Indel models of a user's own, as the manual describes them, on simulated families."""

import json
import math
import subprocess
import sys
from dataclasses import dataclass

import pytest

import fastehmm
from fastehmm import H20, IndelModel, ModelError, Parameters, Transducer
from support.accuracy import unaligned
from support.alignments import random_tree

SOURCE = '''
import math
import fastehmm

class Skewed(fastehmm.IndelModel):
    """A plain class, with every kind of bound and none of the built-in names."""

    parameters = {"pace": (0, math.inf), "skew": (-math.inf, math.inf), "size": (1, 50)}

    def __init__(self, pace=0.02, skew=0.0, size=2.0):
        self.pace, self.skew, self.size = pace, skew, size
        self.rates = pace * math.exp(skew), pace * math.exp(-skew)

    def branch(self, length):
        insert, delete = (-math.expm1(-rate * length) for rate in self.rates)
        stop = 1 / self.size
        onward = [0, 0, 1 - insert, 0, 0, 0, insert]
        return fastehmm.Transducer("SEWWMDI", [
            onward, [0] * 7, [0, 1, 0, 0, 1 - delete, delete, 0], [0, 1, 0, 0, stop, 1 - stop, 0],
            onward, [0, 0, 0, 1 - insert, 0, 0, insert], [0, 0, stop, 0, 0, 0, 1 - stop],
        ])

    def root(self):
        return fastehmm.TKF91(0.999, 1).root()
'''
exec(SOURCE, DEFINED := {"__name__": __name__})
Skewed = DEFINED["Skewed"]
PLANTED = {"pace": 0.05, "skew": -0.5, "size": 3.0}
TREE = random_tree(6)
OWN = Parameters(indel=Skewed, subst="jc69")


def simulated(length, seed=0):
    model = OWN.with_values(PLANTED)
    return fastehmm.simulate(TREE, model, length=length, seed=seed).history.leaves()


def align(rows, *arguments, **options):
    return fastehmm.align(unaligned(rows), *arguments, **options)


every_function = pytest.mark.parametrize("function", [fastehmm.fit, fastehmm.reconstruct, align])


@every_function
def test_a_class_is_fitted(function):
    result = function(simulated(1500), TREE, OWN)
    for name, planted in PLANTED.items():
        value, low, high = result.estimates[name]
        assert value == getattr(result.model, name)
        assert abs(value - planted) < 0.75 * (high - low) < abs(planted) * 1.2, name
    assert not any("as it is" in note for note in result.notes)
    expected = result.model.indel_model(fastehmm.DNA).rates[1]
    assert result.estimates["deletions_per_site"].value == pytest.approx(expected)


def test_intervals_cover_the_truth():
    fits = [fastehmm.fit(simulated(1000, seed), TREE, OWN, beam=30) for seed in range(12)]
    held = [f.estimates[n].low < x < f.estimates[n].high for f in fits for n, x in PLANTED.items()]
    assert sum(held) >= 31


def test_a_given_value_stays_and_the_others_have_no_slope():
    rows = simulated(1000)
    fit = fastehmm.fit(rows, TREE, OWN.with_values({"size": 6}), lengths=True)
    assert (fit.model.size, "size" in fit.estimates, fit.free_parameters) == (6, False, 2 + 10)
    gradient = fastehmm.score(rows, fit.trees[0], fit.model, gradient=True).gradient
    assert gradient["size"] < -2
    assert [gradient["pace"] * fit.model.pace, gradient["skew"]] == pytest.approx([0, 0], abs=0.03)


@pytest.mark.parametrize("values", [PLANTED, PLANTED | {"skew": 0, "size": 50}])
def test_the_gradient_of_a_class_and_of_an_object(values):
    rows = simulated(100)

    def score(changes, **options):
        return fastehmm.score(rows, TREE, OWN.with_values(values | changes), **options)

    gradient = score({}, gradient=True).gradient
    for name, x in values.items():
        here, near, far = (score({name: x - k * 1e-5})[0] for k in range(3))
        assert gradient[name] == pytest.approx((3 * here - 4 * near + far) / 2e-5, rel=1e-5), name
    model = Parameters(indel=Skewed(**values), subst="jc69")
    again = fastehmm.score(rows, TREE, model, gradient=True).gradient
    assert {name: again[name] for name in values} == {name: gradient[name] for name in values}


def test_an_object_that_its_parameters_do_not_describe():
    model = Parameters(indel=Skewed(), subst="jc69")
    model.indel.rates = 0.1, 0.2
    result = fastehmm.score(simulated(50), TREE, model, gradient=True)
    assert list(result.gradient) == ["lengths"]
    assert "the gradient lacks the indel model's parameters" in result.notes[-1]


class Unlisted(Skewed):
    parameters = IndelModel.parameters


@every_function
@pytest.mark.parametrize(
    ("indel", "advice"),
    [
        (Skewed(), "give the class, as Parameters(indel=Skewed)"),
        (H20(0.1, 0.1, 0.5, 0.5), "give the class, as Parameters(indel=H20)"),
        (Unlisted, "list them with their bounds in Unlisted.parameters"),
        (Unlisted(), "Unlisted.parameters, and give the class, as Parameters(indel=Unlisted)"),
    ],
    ids=["object", "built-in object", "bare class", "bare object"],
)
def test_what_is_not_fitted_is_said(function, indel, advice):
    result = function(simulated(30), TREE, Parameters(indel=indel, subst="jc69"))
    (note,) = (note for note in result.notes if "used as it is" in note)
    assert note.endswith(advice)
    assert "pace" not in result.estimates


@dataclass(frozen=True)
class Linear(IndelModel):
    """Its weights turn negative well within its bounds."""

    rate: float = 1.5
    root_length: float = 50.0

    parameters = {"rate": (0, math.inf), "root_length": (0, math.inf)}  # noqa: RUF012

    def branch(self, length):
        gap = self.rate * length
        onward = [0, 0, 1 - gap, 0, 0, gap]
        return Transducer("SEWMDI", [onward, [0] * 6, [0, 1, 0, 1 - gap, gap, 0], *[onward] * 3])

    def root(self):
        return H20(1, 1, 0, 0, self.root_length).root()


def test_a_fit_keeps_clear_of_negative_weights():
    tree, model = "(a:0.2,b:0.2)r;", Parameters(indel=Linear, subst="jc69")
    rows = fastehmm.simulate(tree, model.with_values({"rate": 4.5}), length=200).history
    fit = fastehmm.fit(rows, tree, model, keep_lengths=True)
    assert (fit.model.rate, fit.model.root_length) == pytest.approx((4.5, 200), rel=0.03)
    assert fit.free_parameters == 2


def changed(**members):
    return type("Changed", (Skewed,), members)


@pytest.mark.parametrize(
    ("indel", "values", "message"),
    [
        (Skewed, {"size": 0.5}, "Skewed's size must be a number from 1 to 50, not 0.5"),
        (Skewed, {"skew": "left"}, "Skewed's skew must be a number"),
        (Skewed, {"ins_rate": 0.1}, "takes no --ins-rate"),
        (changed(parameters=["pace"]), {}, r"Changed.parameters must map each name to \(low"),
        (changed(parameters={"pace": (1, 0)}), {}, "bounds of pace must be two numbers"),
        (changed(parameters={"pace": (0, None)}), {}, "bounds of pace must be two numbers"),
        (changed(parameters={"skew": (0, 1)}), {}, "default of Changed's skew .* strictly between"),
        (changed(parameters={"rates": (0, 1)}), {}, "must take each parameter by name"),
        (changed(parameters={"lengths": (0, 1)}), {}, "cannot call a parameter 'lengths'"),
        (changed(__init__=lambda self, pace: None), {}, "need no argument"),
        (changed(__init__=lambda self, **_: None), {}, "keep its parameter pace as an attribute"),
        (changed(branch=lambda self, length: None), {}, "gave NoneType, not a Transducer"),
        (changed(branch=IndelModel.branch), {}, "Changed must define branch"),
        (changed(root=IndelModel.root), {}, "Changed must define root"),
    ],
)
def test_mistakes_are_named(indel, values, message):
    with pytest.raises(ModelError, match=message):
        fastehmm.fit({"a": "AC-", "b": "ACG"}, "(a:1,b:1);", Parameters(indel=indel, **values))


MANY = """
if __name__ == "__main__":
    from distributed import LocalCluster
    from fastehmm.executors import Cluster

    model = fastehmm.Parameters(indel=Skewed, subst="jc69")
    fastehmm.align_many("in", "here", model, tree="tree.nwk", workers=1)
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, processes=False, protocol="tcp", **local) as cluster,
        Cluster(cluster.scheduler_address) as pool,
    ):
        fastehmm.align_many("in", "there", model, tree="tree.nwk", executor=pool)
"""


def test_a_class_in_a_script_is_fitted_on_each_of_many_families(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "tree.nwk").write_text(fastehmm.newick(TREE))
    (tmp_path / "script.py").write_text(SOURCE + MANY)
    families = [unaligned(simulated(100, seed)) for seed in range(2)]
    for n, rows in enumerate(families):
        (tmp_path / f"in/{n}.fa").write_text("".join(f">{k}\n{v}\n" for k, v in rows.items()))
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    for n, rows in enumerate(families):
        expected = fastehmm.align(rows, TREE, OWN).estimates
        for place in ("here", "there"):
            summary = json.loads((tmp_path / f"{place}/{n}/summary.json").read_text())
            for name in PLANTED:
                assert (summary[name], *summary["intervals"][name]) == expected[name]
                assert summary[name] != getattr(Skewed(), name)
