"""Sequences are added to a saved result."""

import json
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm import InputError, Parameters, parse_tree
from fastehmm.ehmm.prune import prune
from fastehmm.models.alphabets import other_strand
from fastehmm.trees._mismatches import mismatches
from support.accuracy import f1, residue_mask, unaligned
from support.command import run
from support.indelible import yule_tree
from support.trees import length_error, split_error

GAPS = {"indel": "h20", "ins_rate": 0.02, "del_rate": 0.02, "extension": 0.6}
WORDS = fastehmm.Alphabet(["ab", "c", "def", "gh", "ij", "kl"])


def split(subst, folder, leaves=40, height=0.4, length=200):
    """The true history; and a quarter of its leaves, without which the rest are saved."""
    tree, model = parse_tree(yule_tree(leaves, height, Random(1))), Parameters(subst=subst, **GAPS)
    truth = fastehmm.simulate(tree, model, length=length).history
    old = prune(truth.tree, [n for k, n in enumerate(truth.tree.leaves) if k % 4])
    rows = {old.names[n]: truth[old.names[n]] for n in old.leaves}
    fastehmm.save(saved := fastehmm.reconstruct(rows, old, model, keep_lengths=True), folder)
    return truth, saved, {name: row for name, row in truth.leaves().items() if name not in rows}


@pytest.mark.parametrize("subst", ["lg", "hky", "gy94"])
def test_new_leaves_find_their_places_and_the_old_keep_theirs(subst, tmp_path):
    truth, saved, new = split(subst, tmp_path, height=0.4 if subst == "lg" else 0.15)
    result = fastehmm.add(tmp_path, unaligned(new))
    rows, old = result.history, saved.history
    assert unaligned(rows.leaves()) == unaligned(truth.leaves())
    assert f1(truth.leaves(), rows) > 0.985
    assert split_error(truth.tree, rows.tree) < 0.15
    assert length_error(truth.tree, rows.tree) < 0.15
    before, after = (residue_mask(each, old.leaves()) for each in (old, rows))
    assert np.array_equal(before[:, before.any(axis=0)], after[:, after.any(axis=0)])
    kept = prune(rows.tree, map(rows.nodes.get, old.leaves()))
    assert (kept.names, kept.parents) == (old.tree.names, old.tree.parents)
    assert kept.labels[1:] == pytest.approx(old.tree.labels[1:])
    assert result.model == saved.model
    assert result.facts["added"] == list(new)


def test_the_command_turns_a_record_and_can_add_again_in_place(tmp_path):
    truth, _, new = split("hky", out := tmp_path / "out", leaves=8, height=0.1)
    for name, text in unaligned(new).items():
        (file := tmp_path / "new.fa").write_text(f">{name} a gene\n{other_strand(text)}\n")
        assert run("add", out, file, "-o", out).exit_code == 0
    assert json.loads((out / "summary.json").read_text())["reversed"] == list(new)
    assert (out / "alignment.fa").read_text().splitlines()[-2] == f">{name} a gene"
    assert f1(truth.leaves(), fastehmm.read_result(out).history) > 0.98
    refused = run("add", out, file, "-o", out)
    assert refused.exit_code == 1
    assert f"already has {name!r}" in refused.stderr


def test_new_sequences_join_each_other_and_share_an_insertion(tmp_path):
    truth, *_ = split("lg", tmp_path, leaves=8)
    source = unaligned(truth.leaves())[name := truth.names[truth.tree.leaves[1]]]
    longer = source[:90] + "WCWHMCWH" + source[90:]
    result = fastehmm.add(tmp_path, {"x": longer, "y": longer, "part": source[20:120], "none": ""})
    rows = result.history
    assert rows["x"] == rows["y"]
    assert rows.tree.parents[rows.nodes["x"]] == rows.tree.parents[rows.nodes["y"]]
    whole, part = residue_mask(rows, [name, "part"])
    assert np.array_equal(whole.nonzero()[0][20:120], part.nonzero()[0])


def test_a_lone_leaf_a_simulation_and_tokens_take_more(tmp_path):
    fastehmm.save(fastehmm.align({"a": "MKVLAWHH"}), tmp_path / "one")
    assert fastehmm.add(tmp_path / "one", {"b": "MKVAWHH"}).history["b"].count("-") == 1
    model = Parameters(subst=fastehmm.jc69(WORDS), **GAPS)
    truth = fastehmm.simulate("((a:.1,b:.1):2,c:.1);", model, length=60)
    fastehmm.save(truth, tmp_path / "words")
    copy = [token for token in truth.history["a"] if token != "-"]
    rows = fastehmm.add(tmp_path / "words", {"d": copy}, model).history
    assert rows["d"] == rows["a"]


def test_a_saved_row_stays_on_its_strand(tmp_path):
    truth, saved, new = split("hky", tmp_path, leaves=8, height=0.05)
    rows, name = saved.history.leaves(), saved.history.names[-1]
    rows[name] = other_strand(rows[name])
    fastehmm.save(fastehmm.reconstruct(rows, saved.history.tree, saved.model), tmp_path)
    result = fastehmm.add(tmp_path, unaligned(new))
    assert unaligned(result.history.leaves()) == unaligned(truth.leaves() | rows)
    assert result.facts["reversed"] == []


def test_another_alphabet_is_refused(tmp_path):
    split("hky", tmp_path, leaves=4)
    with pytest.raises(InputError, match=r"'p', position 3: 'L' is not in the DNA"):
        fastehmm.add(tmp_path, {"p": "MKLEQ"})


def test_mismatches_leave_out_what_is_no_symbol():
    rows, row = np.array([[0, 1, 2, 4], [4, 4, 3, 3]], "u1"), np.array([0, 2, 4, 3], "u1")
    assert mismatches(rows, row, 4).tolist() == [[1, 0], [2, 1]]
    with pytest.raises(ValueError, match="not aligned"):
        mismatches(rows, row[1:], 4)
