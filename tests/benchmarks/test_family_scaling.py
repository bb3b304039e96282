"""How whole commands grow with a simulated family. `--large` adds the sizes that take minutes."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

import fastehmm
from fastehmm.io.sequences import read_sequences
from support.accuracy import f1, rows_in, unaligned
from support.indelible import EXTENSION, yule_tree
from support.measure import FASTEHMM, measured

MODEL = fastehmm.Parameters(indel="h20", ins_rate=0.02, del_rate=0.02, extension=EXTENSION)
PROTEINS = replace(MODEL, ins_rate=0.01, del_rate=0.01, extension=0.5, subst="lg", gamma=1.0)
GENOMES = replace(MODEL, del_rate=0.03, extension=0.7, subst="hky", kappa=4, gamma=0.5)
ALIGN = [*FASTEHMM, "align", "in.fa", "--threads", 1, "-o", "out"]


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
    saved(unaligned(family), "in.fa")
    command = [*FASTEHMM, "align", "in.fa", "--tree", "true/tree.nwk", "-o", "out"]
    cost = measured(command, tmp_path / "printed")
    score = f1(family, rows_in("out/alignment.fa"))
    assert score > 0.9
    figure(line("align", family, cost) + f"  F1 {score:.3f}")


def saved(records, name):
    with open(name, "w", encoding="utf-8") as file:
        file.writelines(f">{key}\n{text}\n" for key, text in records.items())


@pytest.fixture
def large(request, tmp_path, monkeypatch):
    if not request.config.getoption("large"):
        pytest.skip("needs --large")
    monkeypatch.chdir(tmp_path)


def simulated(leaves, height, model, length):
    """The sequences, and the true rows of at most 2,000 of them."""
    tree = fastehmm.parse_tree(yule_tree(leaves, height, Random(3)))
    rows = fastehmm.simulate(tree, model, length=length, seed=1).history
    texts = {rows.names[n]: rows.between(n, 0, rows.width) for n in tree.leaves}
    return texts, {name: rows[name] for name in list(texts)[:: -(-leaves // 2000)]}


def report(figure, title, command, truth, aligned="out/alignment.fa"):
    cost = measured(command, Path("printed"))
    records = read_sequences(aligned).records
    score = f1(truth, {each.id: each.row for each in records if each.id in truth})
    assert score > 0.9
    figure(f"{title:44}{cost.seconds:7.1f} s {cost.megabytes:6,.0f} MB  F1 {score:.4f}")


@pytest.mark.parametrize("leaves", [1000, 10_000, 100_000])
def test_many_proteins(leaves, large, figure):
    texts, truth = simulated(leaves, 0.5, PROTEINS, 200)
    saved(texts, "in.fa")
    report(figure, f"{leaves:,} proteins", ALIGN, truth)


@pytest.mark.parametrize("aligner", ["fastehmm", "mafft"])
def test_many_genomes(aligner, large, figure):
    texts, truth = simulated(1000, 0.0055, GENOMES, 30_000)
    saved(texts, "in.fa")
    if aligner == "fastehmm":
        report(figure, "1,000 genomes", ALIGN, truth)
    elif shutil.which("mafft"):
        report(figure, "1,000 genomes, MAFFT", ["mafft", "--auto", "in.fa"], truth, "printed")
    else:
        pytest.skip("no mafft")


@pytest.mark.parametrize("count", [200, 2000])
def test_many_small_families(count, large, figure):
    Path("in").mkdir()
    for seed in range(count):
        truth = fastehmm.simulate(yule_tree(4, 0.2, Random(seed)), MODEL, length=40, seed=seed)
        saved(unaligned(truth.history.leaves()), f"in/{seed}.fa")
    cost = measured([*FASTEHMM, "align", "in", "--threads", 1, "-o", "out"], Path("printed"))
    assert len(list(Path("out").glob("*/summary.json"))) == count
    figure(f"{count:,} families: {cost.seconds / count:.3f} s each, {cost.megabytes:,.0f} MB")
