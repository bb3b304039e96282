"""Names that a reader could take for markup stay text in the composite's outputs."""

import csv
import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import fastehmm
from support.models import TKF91
from support.phylocomposer import branch, ours, refusal, rooted

WORDS = ["<b>x</b>", "=1+2", "a'b", 'a"b\\', "&amp", "[x]:0.0,{y}", "%s\\N"]
NAMES = [*WORDS, "a\tb", "a\nb"]
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def named(name):
    """A root whose start state has this name, and so has its one node."""
    root = TKF91.root()
    names = [name if letter == "S" else letter for letter in root.types]
    tree = fastehmm.Tree([-1], [None], [name])
    return fastehmm.EHMM(tree, [fastehmm.Transducer(root.types, root.weights, names)])


def drawn(path):
    picture = ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg", path]))
    return "\n".join(text.text for text in picture.findall(".//{*}text"))


@pytest.mark.parametrize("name", NAMES)
def test_tables_and_saved_models(name, tmp_path):
    ehmm = named(name)
    for file in ("a.tsv", "a.npz", "a.json"):
        fastehmm.export(fastehmm.Model(ehmm, fastehmm.jc69()), tmp_path / file)
    with open(tmp_path / "a.tsv", newline="") as table:
        _, _, first, *_ = csv.reader(table, delimiter="\t")
    assert first[1] == "'" * name.startswith("=") + name
    assert fastehmm.load(tmp_path / "a.npz") == ehmm
    assert json.loads((tmp_path / "a.json").read_text())["state"][0]["id"]["output"] == name


@needs_dot
@pytest.mark.parametrize("name", NAMES)
def test_the_diagram(name, tmp_path):
    fastehmm.export(named(name), tmp_path / "a.dot")
    assert drawn(tmp_path / "a.dot").count(name) == 2


def test_phylocomposers_alignment(tmp_path):
    ours(rooted(*(branch(f"(to {w}) (sequence (R))") for w in WORDS)), "-nt", "-al", tmp_path / "a")
    _, tree, _, _, *rows, _ = (tmp_path / "a").read_text().splitlines()
    assert [row.split()[0] for row in rows] == WORDS
    assert list(fastehmm.parse_tree(tree.removeprefix("#=GF NH ")).names[1:]) == WORDS
    assert "#x as markup" in refusal(rooted("(to #x)"), "-al", tmp_path / "b")


@needs_dot
@pytest.mark.parametrize("name", WORDS)
def test_phylocomposers_diagram(name, tmp_path):
    ours(rooted(f"(to {name})"), "-nt", "-cd", tmp_path / "a.dot")
    assert f"({name})" in drawn(tmp_path / "a.dot")
