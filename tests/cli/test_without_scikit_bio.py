"""Python 3.15 installs no scikit-bio, which only joins trees of over 100 leaves."""

import sys

import pytest

import fastehmm
from fastehmm.trees import joining
from support.command import refusal_of


@pytest.fixture(autouse=True)
def no_scikit_bio(monkeypatch):
    monkeypatch.setitem(sys.modules, "skbio", None)


def family(leaves):
    return {f"s{n}": "ACGTTGCA" + "ACGT"[n % 4] for n in range(leaves)}


def test_a_large_family_is_refused_before_any_work(tmp_path, monkeypatch):
    for work in ("word_distances", "likeliest_distances"):
        monkeypatch.setattr(joining, work, lambda *_: pytest.fail("distances were computed"))
    (tmp_path / "a.fa").write_text("".join(f">{n}\n{row}\n" for n, row in family(101).items()))
    (message,) = refusal_of("align", tmp_path / "a.fa", "-o", tmp_path / "out").splitlines()
    for words in ("101 sequences", "--tree", "Python 3.14", "pip install scikit-bio"):
        assert words in message
    assert not (tmp_path / "out").exists()
    with pytest.raises(ImportError, match="scikit-bio"):
        joining.tree_from_alignment(family(101), fastehmm.jc69())


def test_a_hundred_leaves_are_joined():
    assert len(joining.tree_from_sequences(family(100), fastehmm.DNA).leaves) == 100


def test_a_large_family_with_a_tree_is_aligned():
    rows = family(101)
    tree = "(" + ",".join(f"{name}:0.1" for name in rows) + ");"
    assert fastehmm.align(rows, tree).history.leaves() == rows
