"""How whole commands grow with a simulated family. `--large` adds the sizes that take minutes."""

import json
from random import Random

import pytest

import fastehmm
from support.accuracy import f1, rows_in, unaligned
from support.indelible import EXTENSION, yule_tree
from support.measure import FASTEHMM, measured

MODEL = fastehmm.Parameters(indel="h20", ins_rate=0.02, del_rate=0.02, extension=EXTENSION)


@pytest.fixture
def family(request, tmp_path, monkeypatch):
    leaves, length = request.param
    if leaves * length > 30_000 and not request.config.getoption("large"):
        pytest.skip("needs --large")
    monkeypatch.chdir(tmp_path)
    tree = yule_tree(leaves, 0.5, Random(leaves))
    fastehmm.save(truth := fastehmm.simulate(tree, MODEL, length=length), "true")
    return truth.history.leaves()


def line(title, rows, cost):
    row = next(iter(rows.values()))
    size = f"{len(rows):,} leaves x {len(row):,} columns"
    return f"{title:12}{size:32}{cost.seconds:7.2f} s {cost.megabytes:6,.0f} MB"


@pytest.mark.parametrize(
    "family", [(30, 1000), (100, 1000), (1000, 1000), (10_000, 1000)], indirect=True, ids=str
)
def test_a_fixed_alignment(family, figure, tmp_path):
    inputs = ["true/alignment.fa", "--tree", "true/tree.nwk", "--json"]
    for title, *options in (["score"], ["fit", "--indel", "h20"], ["reconstruct", "-o", "out"]):
        cost = measured([*FASTEHMM, title, *inputs, *options], tmp_path / "printed")
        assert json.loads((tmp_path / "printed").read_text())["log_likelihood"] < 0
        figure(line(title, family, cost))


@pytest.mark.parametrize(
    "family", [(100, 300), (1000, 300), (16, 1000), (16, 10_000)], indirect=True, ids=str
)
def test_align(family, figure, tmp_path):
    (tmp_path / "in.fa").write_text("".join(f">{n}\n{s}\n" for n, s in unaligned(family).items()))
    command = [*FASTEHMM, "align", "in.fa", "--tree", "true/tree.nwk", "-o", "out"]
    cost = measured(command, tmp_path / "printed")
    score = f1(family, rows_in("out/alignment.fa"))
    assert score > 0.9
    figure(line("align", family, cost) + f"  F1 {score:.3f}")
