import csv
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.sparse

import fastehmm
from fastehmm.ehmm.prune import prune
from fastehmm.io.tree_writing import newick
from support.command import refusal_of, result_of, run

RATES = ("--indel", "tkf91", "--ins-rate", 0.04, "--del-rate", 0.05)
PAIR = "(a:0.1,b:0.2);"
EXPECTED = fastehmm.compose(PAIR, fastehmm.TKF91(0.04, 0.05))


@pytest.fixture
def tree(tmp_path):
    path = tmp_path / "tree.nwk"
    path.write_text(PAIR)
    return path


def test_counts(tree):
    result = result_of("compose", "--tree", tree, *RATES)
    assert (result["states"], result["transitions"]) == (12, 69)
    assert "states\t44\n" in run("compose", "--tree", tree).stdout


def test_as_a_real_process(tree):
    command = [sys.executable, "-Im", "fastehmm", "compose", "--tree", "-"]
    assert "states\t44\n" in subprocess.check_output(command, input=PAIR, text=True)


def test_npz(tree, tmp_path):
    path = tmp_path / "out.NPZ"
    result_of("compose", "--tree", tree, "-o", path, *RATES)
    assert np.array_equal(
        scipy.sparse.load_npz(path).toarray(), EXPECTED.transition_matrix().toarray()
    )
    with np.load(path) as archive:
        assert np.array_equal(archive["states"], EXPECTED.states())
    assert fastehmm.load(path) == EXPECTED


def test_loading_refuses_other_files(tree, tmp_path):
    np.savez(tmp_path / "later.npz", format_version=2, model="{}")
    with pytest.raises(fastehmm.InputError, match="format version 2"):
        fastehmm.load(tmp_path / "later.npz")
    with pytest.raises(fastehmm.InputError, match=r"not a whole \.npz"):
        fastehmm.load(tree)


def test_tsv(tree, tmp_path):
    result_of("compose", "--tree", tree, "-o", tmp_path / "out.tsv", *RATES)
    version, *lines = (tmp_path / "out.tsv").read_text().splitlines()
    assert version == "# fastehmm transitions, format 1"
    rows = list(csv.DictReader(lines, delimiter="\t"))
    got = {(int(r["source"]), int(r["destination"])): float(r["probability"]) for r in rows}
    assert got == dict(EXPECTED.transition_matrix().todok().items())
    assert (rows[0]["source_state"], rows[0]["destination_state"]) == ("S,S,S", "W,W,W")


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("model", ["tkf91", "tkf92"])
def test_names_stay_text_in_the_picture(tree, tmp_path, model):
    name = r'<b>"x" &amp; \N δ'
    tree.write_text(f"('{name}':0.1,b:0.2);", encoding="utf-8")
    result = result_of("compose", "--tree", tree, "-o", tmp_path / "out.svg", "--indel", model)
    picture = ElementTree.parse(tmp_path / "out.svg")
    assert name in [text.text for text in picture.findall(".//{*}text")]
    assert len(picture.findall(".//{*}g[@class='edge']")) == result["transitions"]


def test_dot(tree, tmp_path):
    result_of("compose", "--tree", tree, "-o", tmp_path / "out.dot", *RATES)
    assert (tmp_path / "out.dot").read_text().count(" -> ") == 69


def test_a_failed_export_leaves_the_earlier_file(tree, tmp_path):
    path = tmp_path / "out.svg"
    path.write_text("earlier")
    assert "install graphviz" in refusal_of("compose", "--tree", tree, "-o", path, env={"PATH": ""})
    tree.write_text("((a:1,b:1):1,c:1);")
    assert "past the limit of 5,000" in refusal_of("compose", "--tree", tree, "-o", path)
    assert path.read_text() == "earlier"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out.svg", "tree.nwk"]


@pytest.mark.parametrize("pair", [("I,M,D", "I,I,W"), ("3 3 4", "(3, 5, 2)"), ("IMD", "IIW")])
def test_explain(tree, pair):
    expected = EXPECTED.explain((3, 3, 4), (3, 5, 2))
    arguments = ("compose", "--tree", tree, *RATES, "--explain", *pair)
    assert run(*arguments).stdout == f"{expected}\n"
    assert result_of(*arguments)["probability"] == expected.probability


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-o", "out.png"), "must end in one of .npz"),
        (("-o", "no/such/out.tsv"), "no/such/out.tsv: No such file"),
        (("--explain", "S,S", "S,S,S"), "2 entries"),
        (("--explain", "S,Q,S", "S,S,S"), "branch 1 (a) has no state 'Q'"),
        (("--explain", "S,M,S", "S,S,S"), "no collapsed state"),
        (("--ins-rate", "2", "--del-rate", "1"), "--root-length"),
        (("--del-rate", "nan"), "deletion rate"),
        (("--extension", "1"), "extension probability"),
        (("--tree", "missing.nwk"), "missing.nwk"),
    ],
)
def test_bad_arguments(tree, arguments, message):
    assert message in refusal_of("compose", "--tree", tree, *arguments)


def test_negative_lengths_are_clamped_on_request(tree):
    tree.write_text("(a:-0.1,b:0.2);")
    assert "--clamp-lengths" in refusal_of("compose", "--tree", tree)
    assert result_of("compose", "--tree", tree, "--clamp-lengths")["states"] == 44


def test_a_huge_tree_is_refused_but_can_be_counted(tree):
    tree.write_text("(" + ",".join(f"t{i}:1" for i in range(60)) + ");")
    assert "2.31e+18 states and" in refusal_of("compose", "--tree", tree, *RATES)
    assert result_of("compose", "--tree", tree, *RATES, "--count")["states"] == 2**61 + 62


@pytest.mark.parametrize(("leaves", "options"), [(6, ("--indel", "tkf91")), (3, ())])
def test_a_real_tree(shared, tree, tmp_path, leaves, options):
    whole = fastehmm.read_tree(shared / "real" / "gp120.tree.nh")
    tree.write_text(newick(prune(whole, whole.leaves[:leaves])))
    result = result_of("compose", "--tree", tree, "-o", tmp_path / "out.npz", *options)
    assert scipy.sparse.load_npz(tmp_path / "out.npz").nnz == result["transitions"]
