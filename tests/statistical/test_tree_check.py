"""A tree's lengths are kept if they fit the sequences, and mended if they do not."""

import math
import tarfile
from functools import cache
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm import Parameters, Tree
from support.accuracy import f1, unaligned
from support.alignments import random_tree
from support.command import refusal_of, result_of

SUBSTITUTIONS = {"dna": {"subst": "hky", "kappa": 3}, "protein": {"subst": "lg", "gamma": 0.6}}
WRONG = {
    "millionths": lambda length: length / 1e6,
    "hundredths": lambda length: length / 100,
    "thirds": lambda length: length / 3,
    "tens": lambda length: length * 10,
    "years": lambda length: length * 1e8,
    "ones": lambda length: 1.0,
    "zeros": lambda length: 0.0,
    "none": lambda length: None,
}
every_alphabet = pytest.mark.parametrize("alphabet", SUBSTITUTIONS)


def relabelled(tree, change):
    return Tree(tree.parents, [None, *map(change, tree.labels[1:])], tree.names)


@cache
def family(alphabet, leaves=12, length=400, seed=0):
    rng = Random(seed)
    tree = relabelled(random_tree(leaves, seed), lambda _: 0.002 + rng.expovariate(1 / 0.07))
    model = Parameters(indel="h20", ins_rate=0.04, **SUBSTITUTIONS[alphabet])
    return fastehmm.simulate(tree, model, length=length, seed=seed).history.leaves(), tree


def path_errors(found, truth):
    """Of the leaves' distances from the first, which do not depend on the root."""

    def distances(tree):
        above = [set()]
        for n, parent in enumerate(tree.parents[1:], 1):
            above.append(above[parent] | {n})
        first, *others = (above[n] for n in tree.leaves)
        return np.array([sum(tree.labels[n] for n in first ^ other) for other in others])

    return abs(np.log(distances(found) / distances(truth)))


@every_alphabet
@pytest.mark.parametrize("size", [(3, 20), (4, 5000), (12, 400), (150, 100)])
@pytest.mark.parametrize("seed", range(3))
def test_a_true_tree_is_kept_exactly(alphabet, size, seed):
    rows, tree = family(alphabet, *size, seed)
    result = fastehmm.reconstruct(rows, tree, beam=10)
    assert (result.history.tree.labels, result.tree_scale) == (tree.labels, 1)
    assert not any("lengths" in note for note in result.notes)


@pytest.mark.parametrize("factor", [0.7, 1.4])
def test_so_is_one_that_is_surely_but_only_a_little_wrong(factor):
    rows, tree = family("dna", 12, 5000)
    rng = Random(0)
    near = relabelled(tree, lambda length: factor * length * rng.lognormvariate(0, 0.2))
    assert fastehmm.fit(rows, near).trees[0].labels == near.labels


@every_alphabet
@pytest.mark.parametrize("wrong", WRONG)
def test_wrong_lengths_are_mended(alphabet, wrong):
    rows, tree = family(alphabet)
    given = relabelled(tree, WRONG[wrong])
    fit, result = fastehmm.fit(rows, given), fastehmm.reconstruct(rows, given)
    assert fit.trees[0].labels == result.history.tree.labels
    assert fit.tree_scales == [result.tree_scale]
    assert np.median(path_errors(fit.trees[0], tree)) < 0.2
    (note,) = (note for note in result.notes if "lengths" in note)
    if "multiplied" in note:
        scaled = [result.tree_scale * length for length in given.labels[1:]]
        assert result.history.tree.labels[1:] == pytest.approx(scaled)
    assert ("multiplied" in note) == (wrong not in ("ones", "zeros", "none"))
    assert fastehmm.score(rows, fit.trees[0], fit.model)[0] == pytest.approx(fit.log_likelihood)


@every_alphabet
def test_the_alignment_is_as_good_with_any(alphabet):
    rows, tree = family(alphabet)
    true = fastehmm.align(unaligned(rows), tree)
    assert (true.history.tree.labels, true.tree_scale) == (tree.labels, 1)
    for name, change in WRONG.items():
        result = fastehmm.align(unaligned(rows), relabelled(tree, change))
        assert f1(rows, result.history) > f1(rows, true.history) - 0.02, name


@pytest.mark.parametrize("length", [None, 0.0, 500.0])
def test_one_wrong_length_is_mended_alone(length):
    rows, tree = family("dna", 40)
    n = max(tree.leaves, key=tree.labels.__getitem__)
    given = Tree(tree.parents, [*tree.labels[:n], length, *tree.labels[n + 1 :]], tree.names)
    found = fastehmm.reconstruct(rows, given).history.tree.labels
    assert found[n] == pytest.approx(tree.labels[n], rel=0.3)
    assert found[:n] + found[n + 1 :] == tree.labels[:n] + tree.labels[n + 1 :]


def test_each_family_has_its_own_scale():
    rows, tree = family("dna")
    fit = fastehmm.fit([rows] * 2, [tree, relabelled(tree, WRONG["tens"])])
    assert fit.tree_scales == pytest.approx([1, 0.1], rel=0.15)
    assert sum("alignment 2: the tree's lengths" in note for note in fit.notes) == 1


@pytest.mark.parametrize("rows", [("ACGT" * 50,) * 3, ("A", "C", ""), ("AC", "GT", "NN")])
@pytest.mark.parametrize("tree", ["((a,b),c);", "((a:0,b:0):0,c:0);", "((a:1e9,b:1e-300):70,c:3);"])
def test_sequences_that_say_little(rows, tree):
    result = fastehmm.align(dict(zip("abc", rows, strict=True)), tree)
    assert math.isfinite(result.log_likelihood)
    assert all(0 <= length <= 10 for length in result.history.tree.labels[1:])


@pytest.mark.parametrize("command", ["align", "reconstruct", "fit"])
def test_the_commands(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, tree = family("dna")
    (tmp_path / "in.fa").write_text("".join(f">{name}\n{row}\n" for name, row in rows.items()))
    for name in ("tens", "none"):
        (tmp_path / name).write_text(fastehmm.newick(relabelled(tree, WRONG[name])))
    arguments = command, "in.fa", "-o", "out", "--tree"
    assert result_of(*arguments, "tens")["tree_scale"] == pytest.approx(0.1, rel=0.15)
    assert result_of(*arguments, "tens", "--keep-lengths")["tree_scale"] == 1
    assert "has no length" in refusal_of(*arguments, "none", "--keep-lengths")


def test_score_uses_what_it_is_given():
    rows, tree = family("dna")
    wrong = fastehmm.score(rows, relabelled(tree, WRONG["tens"]))
    assert wrong.log_likelihood < fastehmm.score(rows, tree).log_likelihood - 500


@pytest.mark.parametrize("function", [fastehmm.reconstruct, fastehmm.align])
def test_a_root_with_three_children_is_pointed_out(function):
    rows = {"a": "ACGT", "b": "ACGA", "c": "AC-T"}
    for tree, count in (("(a:.1,b:.1,c:.1);", 1), ("((a:.1,b:.1):.1,c:.1);", 0)):
        assert sum("unrooted" in note for note in function(rows, tree).notes) == count


def test_the_order_of_the_records_changes_nothing():
    records = list(unaligned(family("dna", 9, 120)[0]).items())
    records += [("twin", records[0][1]), ("triplet", records[0][1])]
    first = fastehmm.align(dict(records))
    for seed in range(3):
        other = fastehmm.align(dict(Random(seed).sample(records, len(records))))
        assert (other.history.tree, dict(other.history)) == (
            first.history.tree,
            dict(first.history),
        )


def test_fasttree_fits_real_proteins_well_enough(shared, tmp_path):
    with tarfile.open(shared / "structural/mafft_fasttree.tar.xz") as archive:
        archive.extractall(tmp_path)
    fit = fastehmm.fit(tmp_path / "BB40023.fa", tmp_path / "BB40023.nwk", beam=3)
    assert fit.tree_scales == [1]
    real = fastehmm.fit(shared / "real/gp120.guide.fa", shared / "real/gp120.tree.nh")
    assert real.tree_scales[0] > 2
