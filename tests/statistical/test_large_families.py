"""Families of over 200 sequences, by both of their routes."""

from random import Random

import numpy as np
import pytest
from hypothesis import given, strategies as st

import fastehmm
from fastehmm import Parameters, TooLargeError, parse_tree
from fastehmm.aligning import routes, sizes
from fastehmm.aligning.large import pieces, rounds
from fastehmm.aligning.large._segments import segments
from fastehmm.aligning.large.doubts import Doubts
from fastehmm.aligning.large.origins import by_origin
from fastehmm.aligning.leaves import Leaves
from support.accuracy import f1, residue_mask, unaligned
from support.indelible import yule_tree
from support.trees import split_error

PROTEIN = Parameters(indel="h20", ins_rate=0.02, del_rate=0.02, extension=0.6, subst="lg")
DNA = Parameters(indel="h20", ins_rate=0.02, del_rate=0.02, extension=0.6, subst="hky", kappa=3)


def family(leaves, height, model, length, seed=0):
    tree = parse_tree(yule_tree(leaves, height, Random(seed)))
    return fastehmm.simulate(tree, model, length=length, seed=seed).history


@pytest.fixture(params=[0.0, 1.0], ids=["scaffold", "pieces"])
def route(request, monkeypatch):
    monkeypatch.setattr(routes, "chance_of_evenness", lambda *_: request.param)
    monkeypatch.setattr(pieces, "LEAVES_A_PIECE", 40)


@pytest.fixture
def all_are_large(monkeypatch):
    monkeypatch.setattr(sizes, "_MANY_SEQUENCES", 0)
    monkeypatch.setattr(pieces, "LEAVES_A_PIECE", 2)


def test_the_alignment_and_tree_are_found_alike_on_any_threads(route):
    truth, stages = family(250, 0.5, PROTEIN, 100), []
    sequences = unaligned(truth.leaves())
    result = fastehmm.align(sequences, progress=lambda done: stages.append((done, done.stage)))
    assert unaligned(result.history.leaves()) == sequences
    assert f1(truth.leaves(), result.history) > 0.96
    assert split_error(truth.tree, result.history.tree) < 0.3
    root = result.history[result.history.names[0]].replace("-", "")
    assert len(root) == pytest.approx(100, abs=10)
    assert {"aligning", "tree", "ancestors", "uncertainty"} == {stage for _, stage in stages}
    assert [done for done, _ in stages] == sorted(done for done, _ in stages)
    again = fastehmm.align(dict(reversed(sequences.items())), threads=2)
    assert (again.history.tree, dict(again.history)) == (result.history.tree, dict(result.history))
    assert np.array_equal(again.posteriors.presence, result.posteriors.presence)
    assert again.events == result.events


def test_identical_sequences_and_fragments_follow_their_source():
    sequences = unaligned(family(60, 0.6, PROTEIN, 150).leaves())
    copies = {f"{name}.{k}": text for name, text in sequences.items() for k in range(2)}
    halves = {f"{name}/": text[30:110] for name, text in sequences.items()}
    rows = fastehmm.align(sequences | copies | halves).history
    assert all(rows[name] == rows[name[:-2]] for name in copies)
    kept = [
        np.mean(part.nonzero()[0] == whole.nonzero()[0][30:110])
        for whole, part in (residue_mask(rows, [name, f"{name}/"]) for name in sequences)
    ]
    assert np.mean(kept) > 0.99


def test_long_genomes_are_compared_only_near_their_indels(monkeypatch):
    truth, filled = family(40, 0.005, DNA, 26_000), []
    around = Doubts.around

    def counted(*arguments):
        filled.append((doubts := around(*arguments)).cells)
        return doubts

    monkeypatch.setattr(Doubts, "around", counted)
    result = fastehmm.align(unaligned(truth.leaves()))
    assert f1(truth.leaves(), result.history) > 0.9995
    assert split_error(truth.tree, result.history.tree) < 0.1
    assert 0 < max(filled) < 26_000**2 / 1000


def test_fragments_of_a_few_long_sequences_keep_their_places():
    truth = family(5, 0.05, DNA, 15_000).leaves()
    first, second, *_ = truth
    truth[first] = truth[first][:4000].ljust(len(truth[first]), "-")
    truth[second] = truth[second][9000:].rjust(len(truth[second]), "-")
    result = fastehmm.align(unaligned(truth))
    assert f1(truth, result.history) > 0.995
    assert max(event.length for event in result.events) < 50


def test_a_given_tree_alignment_and_samples_are_taken(route, all_are_large):
    truth = family(12, 0.3, PROTEIN, 150)
    sampled = fastehmm.align(unaligned(truth.leaves()), truth.tree, samples=2, effort=0.2)
    refined = fastehmm.align(truth.leaves(), truth.tree, refine=True)
    for rows in sampled.history, refined.history, *sampled.samples:
        assert rows.tree.parents == truth.tree.parents
        assert f1(truth.leaves(), rows) > 0.9


@pytest.mark.parametrize(
    "texts",
    [["A"], ["", "A"], ["ACGT"] * 5, ["", "", "", "N", ""], ["AAAA", "C", "", "GGTT" * 9, "NNN"]],
)
def test_any_sequences_keep_their_residues(texts, route, all_are_large):
    sequences = {f"s{n}": text for n, text in enumerate(texts)}
    star = f"({','.join(f'{name}:0.1' for name in sequences)});"
    for tree in None, star:
        assert unaligned(fastehmm.align(sequences, tree).history.leaves()) == sequences


def test_too_much_work_is_refused_before_it_starts(monkeypatch):
    rng = Random(0)
    sequences = {f"s{n}": "".join(rng.choices("ACDEFGHIKLMNPQRSTVWY", k=4000)) for n in range(300)}
    monkeypatch.setattr(routes, "chance_of_evenness", lambda *_: 0)
    monkeypatch.setattr(rounds, "_MOST_CELLS", 1e9)
    monkeypatch.setattr(rounds, "_CELLS_A_SEED", 1)
    with pytest.raises(TooLargeError, match=r"share few words.*\.\de\+09 cells"):
        fastehmm.align(sequences)
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "100M")
    with pytest.raises(TooLargeError, match="Aligning 1,200,000 residues"):
        fastehmm.align(sequences)


def test_a_rare_column_is_split_only_between_distant_clades():
    tree = "(((((((a,b),c),d),e),f),g),((((((h,i),j),k),l),m),n));"
    tree = parse_tree(tree.replace(",", ":1,").replace(")", ":1)"))
    rows = dict.fromkeys("abcdefghijklmn", "A---T") | {"a": "ACCGT", "c": "A--GT", "h": "ACC-T"}
    texts = {n: rows[tree.names[n]].replace("-", "") for n in tree.leaves}
    before = dict(zip(rows, map(np.flatnonzero, residue_mask(rows, rows)), strict=True))
    after = by_origin(Leaves.of(tree, fastehmm.DNA, texts), before)
    assert [after[name].tolist() for name in "acbh"] == [
        [0, 3, 4, 5, 6],
        [0, 5, 6],
        [0, 6],
        [0, 1, 2, 6],
    ]


@given(st.lists(st.text("A-", min_size=6, max_size=6) | st.just("-" * 6), min_size=12, max_size=12))
def test_splitting_keeps_each_rows_order_and_leaves_no_column_empty(texts):
    tree = parse_tree(yule_tree(13, 1, Random(0)))
    rows = dict(zip((tree.names[n] for n in tree.leaves), ["A" * 6, *texts], strict=True))
    before = dict(zip(rows, map(np.flatnonzero, residue_mask(rows, rows)), strict=True))
    letters = {n: unaligned(rows)[tree.names[n]] for n in tree.leaves}
    after = by_origin(Leaves.of(tree, fastehmm.DNA, letters), before)
    assert all((np.diff(own) > 0).all() for own in after.values())
    new, old = (np.concatenate(list(each.values())).tolist() for each in (after, before))
    assert len(set(zip(new, old, strict=True))) == len(set(new)) == max(new) + 1


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 99))
def test_segments_are_each_diagonals_best(width, size, seed):
    rng = np.random.default_rng(seed)
    scores, codes = rng.normal(size=(3, width)).astype("f4"), rng.integers(0, 3, size, "i2")
    expected = set()
    for shift in range(1 - size, width):
        cells = [(i + shift, i) for i in range(size) if 0 <= i + shift < width]
        runs = [cells[a:b] for b in range(len(cells) + 1) for a in range(b)]
        score, run = max((sum(scores[codes[i], k] for k, i in run), run) for run in runs)
        expected |= set(run) if score >= 1 else set()
    assert set(zip(*segments(scores, codes, 1, np.inf)[:2], strict=True)) == expected


def test_a_segment_leaves_out_its_dips():
    scores = np.array([[-1, 4, 4, -1, 2, -2, -2, -1, 3, 3, 3, -1]], "f4")
    found, residues, _ = segments(scores, np.zeros(12, "i2"), 1, 2.5)
    assert found[found == residues].tolist() == [1, 2, 3, 4, 8, 9, 10]


def test_segments_check_their_codes():
    with pytest.raises(ValueError, match="do not fit"):
        segments(np.ones((2, 3), "f4"), np.array([2], "i2"), 1, 1)
