"""`fastehmm align` on one family, and the function behind it."""

import json
import re
from pathlib import Path
from random import Random

import pytest

import fastehmm
from fastehmm import Parameters
from support.accuracy import f1, rows_in, unaligned
from support.alignments import Arbitrary, named_tree, random_tree
from support.command import refusal_of, result_of
from support.models import ladder, star

SEQUENCES = {"a": "ACGTACGGTTAC", "b": "ACGTGGTTAC", "c": "acgtacggtNac", "d": "ACTACGGTTACGG"}
TREE = "((a:0.1,b:0.2):0.1,(c:0.1,d:0.3):0.2);"


def simulated(tree, length=200, subst="lg", seed=1):
    model = Parameters(indel="h20", ins_rate=0.02, del_rate=0.02, extension=0.6, subst=subst)
    return fastehmm.simulate(tree, model, seed=seed, length=length).history.leaves()


def fasta(rows, folder):
    (folder / "in.fa").write_text("".join(f">{name}\n{row}\n" for name, row in rows.items()))
    return folder / "in.fa"


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("subst", ["hky", "lg"])
@pytest.mark.parametrize("indel", [None, "tkf91", "h20", "affine"])
def test_a_simulated_family_is_recovered(subst, indel):
    tree = random_tree(10, mean=0.08)
    truth = simulated(tree, subst=subst)
    result = fastehmm.align(unaligned(truth), tree, Parameters(indel=indel))
    assert unaligned(result.history.leaves()) == unaligned(truth)
    assert f1(truth, result.history) > 0.97
    again = fastehmm.score(result.history.leaves(), tree, result.model)
    assert again.log_likelihood == pytest.approx(result.log_likelihood)


@pytest.mark.parametrize("parents", [star(12), ladder(12), [-1, 0, 1, 2, 2, 2, 2, 0]])
def test_the_tree_keeps_its_shape(parents):
    tree = named_tree(parents, [0.06] * (len(parents) - 1))
    truth = simulated(tree)
    result = fastehmm.align(unaligned(truth), tree, samples=4)
    assert f1(truth, result.history) > 0.97
    for rows in (result.history, *result.samples):
        assert (rows.tree.parents, rows.names) == (tree.parents, tree.names)
        assert unaligned(rows.leaves()) == unaligned(truth)
        assert fastehmm.score(rows, tree, result.model).exact


@pytest.mark.parametrize(("length", "subst"), [(300, "lg"), (2500, "lg"), (2500, "hky")])
def test_a_long_insertion_and_a_fragment_do_not_derail_it(length, subst):
    tree = random_tree(6, mean=0.06)
    truth = simulated(tree, length, subst)
    (longer, shorter, *_), middle = truth, length // 3
    extra = "".join(Random(0).choices(unaligned(truth)[longer], k=500))
    truth = {
        name: row[:middle] + (extra if name == longer else "-" * 500) + row[middle:]
        for name, row in truth.items()
    }
    truth[shorter] = truth[shorter][-length // 2 :].rjust(len(truth[longer]), "-")
    assert f1(truth, fastehmm.align(unaligned(truth), tree).history) > 0.97


def test_without_a_tree_one_is_estimated_and_saved(tmp_path):
    def splits(tree):
        below = [
            {tree.names[k] for k in tree.leaves if n <= k < end}
            for n, end in enumerate(tree.subtree_ends)
        ]
        return {frozenset(side) for clade in below for side in (clade, below[0] - clade)}

    tree = named_tree(ladder(7), [0.08] * 12)
    truth = simulated(tree, 600)
    assert result_of("align", fasta(unaligned(truth), tmp_path), "-o", tmp_path)["tree_estimated"]
    assert splits(fastehmm.read_tree(tmp_path / "tree.nwk")) == splits(tree)
    assert f1(truth, rows_in(tmp_path / "alignment.fa")) > 0.97


@pytest.mark.parametrize("samples", [0, 6])
def test_threads_change_nothing_and_the_seed_does(samples, tmp_path):
    path = fasta(unaligned(simulated(random_tree(8, mean=0.4))), tmp_path)

    def files(threads, seed):
        options = "--samples", samples, "--threads", threads, "--seed", seed
        result_of("align", path, *options, "-o", tmp_path / "out")
        return files_in(tmp_path / "out")

    first = files(1, 5)
    assert Path("columns.tsv") in first
    assert files(3, 5) == first
    assert files(1, 6)[Path("alignment.fa")] != first[Path("alignment.fa")]


@pytest.mark.parametrize("samples", [0, 1, 9])
@pytest.mark.parametrize(
    ("sequences", "tree"),
    [
        ({"a": "ACGT"}, None),
        ({"a": "ACGT"}, "a;"),
        ({"a": "ACGT"}, "(a:0.1);"),
        ({"a": "A", "b": "C"}, None),
        ({"a": "ACGT", "b": ""}, None),
        (SEQUENCES | {"a": "", "b": ""}, TREE),
        (SEQUENCES | {"a": "NN??NN"}, TREE),
        (dict.fromkeys("abcd", "ACGTT"), None),
        (SEQUENCES, "((a:0,b:0):0,(c:0,d:0):0);"),
        (SEQUENCES, "((a:1e-12,b:900):40,(c:0,d:3):0.1);"),
    ],
)
def test_odd_families_keep_their_residues(sequences, tree, samples, tmp_path):
    result = fastehmm.align(sequences, tree, samples=samples)
    assert len(result.samples) == samples
    for rows in (result.history, *result.samples):
        assert unaligned(rows.leaves()) == sequences
    fastehmm.save(result, tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["log_likelihood"] < 0


def test_the_ancestor_above_a_branch_of_length_zero_is_its_leaf():
    history = fastehmm.align(SEQUENCES, "((a:0.1,b:0)x:0.1,(c:0.1,d:0.3):0.2);").history
    assert history["x"] == history["b"]


def test_gaps_in_the_input_change_nothing():
    gapped = {name: f"-{row[:3]}.-{row[3:]}" for name, row in SEQUENCES.items()}
    assert fastehmm.align(gapped, TREE).history == fastehmm.align(SEQUENCES, TREE).history


def test_progress_rises_to_the_end():
    shares = []
    fastehmm.align(SEQUENCES, TREE, samples=4, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[0] < 0.1
    assert shares[-1] > 0.99


@pytest.mark.parametrize(
    ("sequences", "options", "words"),
    [
        (SEQUENCES | {"x": "ACGT"}, {}, "'x' is an inner node"),
        (dict.fromkeys(SEQUENCES, ""), {}, "every sequence is empty"),
        (SEQUENCES | {"a": "A" * 200_001}, {}, "'a' has 200,001 residues"),
        (SEQUENCES | {"b": "AC1T"}, {}, "'b', position 3"),
        (SEQUENCES, {"samples": 10**12}, "Draw fewer samples"),
        (SEQUENCES, {"samples": -1}, "samples must be a whole number"),
        (SEQUENCES, {"model": Parameters(indel=Arbitrary(3))}, "transducers|probability zero"),
    ],
)
def test_refusals(sequences, options, words):
    with pytest.raises(fastehmm.EHMMError, match=words):
        fastehmm.align(sequences, TREE.replace("):0.1", ")x:0.1"), **options)


def test_a_band_that_would_be_too_wide_is_refused():
    with pytest.raises(fastehmm.TooLargeError, match="share too few words"):
        fastehmm.align({"a": "AC" * 40_000, "b": "GT" * 40_000}, "(a:0.1,b:0.1);")


def test_a_refusal_writes_nothing(tmp_path):
    (tmp_path / "in.nwk").write_text(TREE.replace("d:", "e:"))
    options = "--tree", tmp_path / "in.nwk", "-o", tmp_path / "out"
    assert re.search("'d'.*'e'", refusal_of("align", fasta(SEQUENCES, tmp_path), *options))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("with_tree", [True, False])
@pytest.mark.parametrize("name", ["gp120", "PF16593"])
def test_real_families(name, with_tree, shared, tmp_path):
    (tree,) = shared.glob(f"real/{name}*.n[hw]*")
    path = shared / "real" / f"{name}.fa"
    result_of("align", path, *["--tree", tree] * with_tree, "-o", tmp_path)
    found = {header.split()[0]: row for header, row in rows_in(tmp_path / "alignment.fa").items()}
    guide = rows_in(path.with_suffix(".guide.fa"))
    assert f1({name: row.replace(".", "-") for name, row in guide.items()}, found) > 0.8
