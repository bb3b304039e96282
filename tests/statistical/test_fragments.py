"""Cut ends, private flanks, and rows that do not belong, in simulated families."""

import json
from functools import cache
from random import Random

import pytest

import fastehmm
from fastehmm import Parameters
from fastehmm.history.ends import read_ends
from fastehmm.history.observed import Observed
from support.alignments import random_tree
from support.command import run

MODEL = Parameters(indel="h20", ins_rate=0.04, del_rate=0.04, extension=0.65, subst="jc69")
FITTED = Parameters(subst="jc69")
RATES = "insertions_per_site", "deletions_per_site"
TREE = random_tree(30)


@cache
def whole(length=600):
    return fastehmm.simulate(TREE, MODEL, seed=1, length=length).history.leaves()


@cache
def plain():
    return fastehmm.reconstruct(whole(), TREE, FITTED)


def cut_to_a_third(rows, rng):
    cut = dict(rows)
    for name in rng.sample(list(rows), 3 * len(rows) // 10):
        row, third = rows[name], len(rows[name]) // 3
        start = rng.choice([0, third, 2 * third])
        cut[name] = ("-" * start + row[start : start + third]).ljust(len(row), "-")
    return cut


def root_length(result):
    return len(result.history["n0"].replace("-", ""))


def assert_like_the_whole(result, rel):
    for rate in RATES:
        assert result.estimates[rate].value == pytest.approx(plain().estimates[rate].value, rel=rel)
    assert max(e.length for e in result.events) <= max(e.length for e in plain().events)
    assert root_length(result) == pytest.approx(root_length(plain()), rel=0.03)
    assert result.presence("n0").sum() == pytest.approx(plain().presence("n0").sum(), rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_fragments_change_little(seed):
    cut = cut_to_a_third(whole(), Random(seed))
    result = fastehmm.reconstruct(cut, TREE, FITTED)
    assert_like_the_whole(result, rel=0.15)
    assert result.history.leaves() == cut
    short = {name for name, extent in result.extents.items() if len(extent) < len(result.core) / 2}
    assert short == {name for name in cut if cut[name] != whole()[name]}
    assert any("of the sequences as missing data" in note for note in result.notes)
    again = fastehmm.score(cut, TREE, result.model, missing_ends=None)
    assert again.log_likelihood == pytest.approx(result.log_likelihood, abs=1e-6)


@pytest.mark.parametrize(
    "kept", [(slice(220, None), slice(30, 140)), (slice(110), slice(220, None))]
)
def test_sisters_that_are_both_cut_leave_no_event(kept):
    tree = "(((a:0.2,b:0.2):0.2,c:0.2):0.1,(d:0.2,(e:0.1,f:0.1):0.1):0.1);"
    for seed in range(5):
        rows = fastehmm.simulate(tree, MODEL, seed=seed, length=300).history.leaves()
        for name, part in zip("ab", kept, strict=True):
            rows[name] = ("-" * (part.start or 0) + rows[name][part]).ljust(len(rows["c"]), "-")
        assert max(e.length for e in fastehmm.reconstruct(rows, tree, MODEL).events) < 20


def test_a_missing_end_has_no_events_where_one_long_deletion_is_its_likeliest_path():
    rows = {"a": "ACGT" * 20, "b": "ACGT" * 20, "c": "ACGT" * 5 + "-" * 60}
    model = Parameters(indel="h20", ins_rate=0.1, del_rate=0.1, extension=0.97, subst="jc69")
    tree, options = "(a:0.1,b:0.1,c:1);", {"keep_lengths": True, "missing_ends": True}
    assert fastehmm.reconstruct(rows, tree, model, **options).events == []


def test_private_flanks_change_nothing():
    rng, rows, sizes = Random(0), dict(whole()), [0, 0]
    for owners in (list(rows)[7:8], list(rows)[-3:], list(rows)[:1]):
        for side in (0, 1):
            flank = "".join(rng.choices("ACGT", k=rng.randint(40, 200)))
            sizes[side] += len(flank)
            for name, row in rows.items():
                own = flank if name in owners else "-" * len(flank)
                rows[name] = row + own if side else own + row
    result = fastehmm.reconstruct(rows, TREE, FITTED, samples=1)
    assert_like_the_whole(result, rel=0.03)
    width = len(result.history["n0"])
    assert (result.core.start, width - result.core.stop) == pytest.approx(sizes, abs=5)
    assert all(event.first in result.core for event in result.events)
    shared = TREE.names[TREE.parents[TREE.leaves[-1]]]
    for history in result.history, *result.samples:
        assert history.leaves() == rows
        assert history[shared][: sizes[0]].strip("-")


def test_unrelated_flanks_in_the_same_columns_do_not_stretch_the_tree():
    rng, tree = Random(0), random_tree(60, mean=0.03)
    rows = fastehmm.simulate(tree, Parameters(subst="lg"), length=200).history.leaves()
    for name in rows:
        rows[name] += "".join(rng.choices("ADEFGKLS" if rng.random() < 0.25 else "-", k=150))
    assert fastehmm.fit(rows, tree, Parameters(subst="lg"), beam=1).tree_scales == [1]


def test_uncut_families_are_seldom_taken_for_cut():
    changed = 0
    for seed in range(100):
        rows = fastehmm.simulate(TREE, MODEL, seed=seed, length=100).history
        leaves = {n: rows[TREE.names[n]] for n in TREE.leaves}
        changed += bool(read_ends(Observed.from_rows(TREE, fastehmm.DNA, leaves), None))
    assert changed <= 2


def test_the_ragged_ends_of_near_twins_are_no_events():
    rng, tree = Random(0), random_tree(8, mean=0.002)
    model = Parameters(indel="h20", ins_rate=1e-9, del_rate=1e-9, subst="jc69")
    rows = fastehmm.simulate(tree, model, length=5000).history.leaves()
    for name, row in rows.items():
        before, after = rng.choices([0, 1, 3, 10, 40, 100], k=2)
        rows[name] = ("-" * before + row[before : len(row) - after]).ljust(len(row), "-")
    assert fastehmm.reconstruct(rows, tree).events == []
    assert len(fastehmm.reconstruct(rows, tree, missing_ends=False).events) > 5


def test_the_options_force_either_reading(tmp_path):
    cut = cut_to_a_third(whole(150), Random(0))
    alignment = tmp_path / "in.fa"
    alignment.write_text("".join(f">{name}\n{row}\n" for name, row in cut.items()))
    fastehmm.save(fastehmm.simulate(TREE, MODEL, length=1), tmp_path / "tree")
    tree = tmp_path / "tree" / "tree.nwk"

    def summary(*options):
        run("reconstruct", alignment, "--tree", tree, "-o", tmp_path / "out", *options)
        return json.loads((tmp_path / "out" / "summary.json").read_text())

    usual, every, none = summary(), summary("--missing-ends"), summary("--no-missing-ends")
    assert len(usual["extents"]) >= 9
    assert none["extents"] == {}
    assert none["deletions"] > usual["deletions"]
    for name, (first, last) in every["extents"].items():
        assert cut[name][first - 1 : last] == cut[name].strip("-")
    literal = fastehmm.score(cut, TREE, missing_ends=False)
    assert fastehmm.score(cut, TREE) == literal


def test_a_given_history_is_read_as_it_is():
    history = dict(fastehmm.simulate(TREE, MODEL, length=200).history)
    leaf = TREE.names[TREE.leaves[0]]
    history[leaf] = history[leaf][:50].ljust(len(history[leaf]), "-")
    assert max(event.length for event in fastehmm.reconstruct(history, TREE, MODEL).events) > 100


@pytest.mark.parametrize("subst", ["jc69", "lg"])
def test_rows_that_do_not_belong_are_named(subst):
    model = Parameters(indel="h20", ins_rate=0.04, del_rate=0.04, subst=subst)
    rows = fastehmm.simulate(TREE, model, length=300).history.leaves()

    def remarks(rows):
        notes = fastehmm.fit(rows, TREE, model, keep_lengths=True, beam=1).notes
        return [note for note in notes if "than chance" in note or "not aligned" in note]

    assert remarks(rows) == []
    name, width = list(rows)[5], len(next(iter(rows.values())))
    shuffled = iter(Random(0).sample(bare := rows[name].replace("-", ""), len(bare)))
    (note,) = remarks(rows | {name: "".join(x if x == "-" else next(shuffled) for x in rows[name])})
    assert note.startswith(f"{name!r} is no more like the other rows than chance")
    padded = {name: row.replace("-", "").ljust(width, "-") for name, row in rows.items()}
    assert "are not aligned" in remarks(padded)[0]


def test_unrelated_sequences_are_named_after_aligning():
    rng = Random(0)
    result = fastehmm.align({name: "".join(rng.choices("ACGT", k=150)) for name in "abcd"})
    assert any("are no more like the other rows" in note for note in result.notes)
