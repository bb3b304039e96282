"""The exports with emissions: Machine Boss and OpenFst give our likelihood back."""

import json
import math
import shutil
import subprocess

import pytest

import fastehmm
from support.command import refusal_of, result_of
from support.models import H20, TKF91, TKF92, built
from support.problems import random_problem

ODD_NAME = 'say "δ" \\ \t'


def shell(script, folder):
    return subprocess.check_output(["bash", "-eo", "pipefail", "-c", script], cwd=folder, text=True)


def by_machine_boss(path, alphabet, tapes):
    for name, tape in zip("xy", tapes, strict=True):
        (path.parent / f"{name}.json").write_text(json.dumps({"name": name, "sequence": [*tape]}))
    script = f"boss {path.name} --input-json x.json --output-json y.json --loglike"
    return float(json.loads(shell(script, path.parent))[0][-1])


def by_openfst(path, alphabet, tapes):
    for name, tape in zip("xy", tapes, strict=True):
        arcs = [f"{i} {i + 1} {alphabet.symbols.index(s) + 1}\n" for i, s in enumerate(tape)]
        (path.parent / f"{name}.txt").write_text(f"{''.join(arcs)}{len(tape)}\n")
    script = f"""
        for tape in x y; do fstcompile --arc_type=log64 --acceptor $tape.txt $tape.fst; done
        fstcompile --arc_type=log64 {path.name} | fstcompose x.fst - | fstcompose - y.fst |
            fsttopsort | fstshortestdistance --reverse --delta=1e-15
    """
    distances = shell(script, path.parent).split()
    return -float(distances[1]) if distances else -math.inf


def needing(program, *values):
    absent = pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")
    return pytest.param(values, marks=absent, id=program)


# OpenFst prints nine digits. Machine Boss prints six, and its sums drop terms below exp(-10).
@pytest.fixture(
    params=[
        needing("boss", "machine.json", by_machine_boss, 5e-5),
        needing("fstcompile", "machine.fst.txt", by_openfst, 1e-8),
    ]
)
def tool(request, tmp_path):
    name, score, tolerance = request.param

    def check(model, sequences, unseen=()):
        expected = model.log_likelihood(dict.fromkeys(unseen) | sequences)
        got = score(tmp_path / name, model.alphabet, ["", *sequences.values()][-2:])
        assert got == pytest.approx(expected, rel=tolerance)

    return tmp_path / name, check


@pytest.mark.parametrize(
    ("parents", "indels", "sequences"),
    [
        ([-1, 0, 0], TKF91, {1: "ACGTTA", 2: "CGATT"}),
        ([-1, 0, 0], TKF92, {2: "GATTACA", 1: "GCA"}),
        ([-1, 0], H20, {0: "", 1: "CG"}),
        ([-1, 0, 1, 1, 0], TKF91, {4: "ACG", 1: "AGGT"}),
        ([-1, 0, 0], TKF91, {2: "ACGT"}),
    ],
)
def test_built_in_models(tool, parents, indels, sequences):
    path, check = tool
    model = fastehmm.Model(built(parents, indels), fastehmm.hky().with_gamma(0.5))
    fastehmm.export(model, path, observed=list(sequences))
    check(model, sequences)


@pytest.mark.parametrize("seed", range(12))
def test_random_models(tool, seed):
    """Weights that are not normalised, exact zeros and conditional roots."""
    path, check = tool
    problem = random_problem(seed, branches=2, most_observed=2)
    sequences = dict(zip(problem.profiles, ("ab", "bba"), strict=False))
    fastehmm.export(problem.model, path, observed=list(sequences))
    check(problem.model, sequences)


def test_the_command(tool, tmp_path):
    path, check = tool
    tree = tmp_path / "tree.nwk"
    tree.write_text(f"('{ODD_NAME}':0.1,b:0.4);", encoding="utf-8")
    rates = "--indel", "tkf91", "--ins-rate", 0.04, "--del-rate", 0.05
    result_of("compose", "--tree", tree, "-o", path, "--subst", "wag", *rates)
    model = fastehmm.Model(fastehmm.compose(tree, TKF91), fastehmm.wag())
    check(model, {1: "MKWV", 2: "MRV"})
    result_of("compose", "--tree", tree, "-o", path, "--subst", "wag", "--observe", "0", *rates)
    check(model, {0: "MKWV"})


def test_names_stay_text(tmp_path):
    tree = fastehmm.Tree([-1, 0, 0], [None, 0.1, 0.2], [None, ODD_NAME, "1"])
    model = fastehmm.Model(fastehmm.compose(tree, TKF91), fastehmm.jc69())
    fastehmm.export(model, tmp_path / "machine.JSON")
    header = json.loads((tmp_path / "machine.JSON").read_text())["state"][0]["id"]
    assert header == {"format": "fastehmm", "version": 1, "input": ODD_NAME, "output": "1"}
    fastehmm.export(model, tmp_path / "composite.npz")
    assert fastehmm.load(tmp_path / "composite.npz") == model.ehmm


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out.json", (), "cannot show 3 sequences"),
        ("out.fst.txt", ("--observe", "a", "--observe", "a"), "'a' cannot be on both tapes"),
        ("out.json", ("--observe", "z"), "'z' is neither"),
        ("out.json", ("--subst", "lg", "--alphabet", "dna"), "--subst lg is for protein"),
        ("out.npz", ("--observe", "a"), "--observe needs -o"),
        ("out.txt", (), ".json, .fst.txt"),
    ],
)
def test_refusals(tmp_path, name, options, message):
    tree = tmp_path / "tree.nwk"
    tree.write_text("(a:1,b:1,c:1);")
    assert message in refusal_of("compose", "--tree", tree, "-o", tmp_path / name, *options)
    assert list(tmp_path.iterdir()) == [tree]


def test_emissions_need_a_model(tmp_path):
    with pytest.raises(fastehmm.ModelError, match="needs a Model, not EHMM"):
        fastehmm.export(built([-1, 0]), tmp_path / "machine.json")
    with pytest.raises(fastehmm.InputError, match="have observed nodes"):
        fastehmm.export(built([-1, 0]), tmp_path / "out.tsv", observed=[0])
