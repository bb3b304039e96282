import csv
import re

import pytest

from fastehmm.errors import EHMMError, InputError
from fastehmm.io.family import read_family
from fastehmm.io.tree_writing import newick
from fastehmm.models.alphabets import DNA, PROTEIN, Alphabet
from fastehmm.models.lengths import branch_lengths


@pytest.fixture
def read(tmp_path):
    def read(sequences, tree="(a:1,b:2);", **options):
        (tmp_path / "seqs").write_text(sequences)
        (tmp_path / "tree").write_text(tree or "")
        return read_family(tmp_path / "seqs", tree and tmp_path / "tree", **options)

    return read


def fasta(*headers):
    """Record n holds n residues."""
    return "".join(f">{header}\n{'A' * n}\n" for n, header in enumerate(headers, 1))


def test_clean_family(read):
    family = read(">b\nacgu\n>a\nACN\n")
    assert list(family.sequences.items()) == [(1, "ACN"), (2, "acgu")]
    assert (family.alphabet, family.notes, newick(family.tree)) == (DNA, [], "(a:1.0,b:2.0);")


@pytest.mark.parametrize(
    ("headers", "tree", "nodes"),
    [
        (["a gene", "b\tlen=2"], "(b,a);", [2, 1]),
        (["G a", "G b", "G"], "(G,'G b','G a');", [3, 2, 1]),
        (["G_a", "G_b gene"], "('G a','G b');", [1, 2]),
        (["G a", "G b"], "(G_a,G_b)G;", [1, 2]),
        (["G a", "G_a"], "(G_a,'G a');", [2, 1]),
        (["a", "A"], "(A,a)a;", [2, 1]),
        (["2", "1", "02"], "((1,02)2,2);", [4, 2, 3]),
        (["a", "b", "top fossil"], "(a,b)top;", [1, 2, 0]),
    ],
)
def test_name_matching(read, headers, tree, nodes):
    assert read(fasta(*headers), tree).sequences == {n: "A" * k for k, n in enumerate(nodes, 1)}


@pytest.mark.parametrize(
    ("sequences", "tree", "message"),
    [
        (fasta("a", "B"), "(a,b);", "is named 'B' (leaves without a record: 'b')"),
        (fasta("a"), "(a,b);", "leaf 'b'; --prune"),
        (fasta("a"), "(a,b,c,d,e,f,g,h);", "'f' and 2 more"),
        (fasta("a"), "(a,);", "leaf (unnamed)"),
        (fasta("a x", "a y", "b"), "(a,b);", "'a x' and 'a y' both match the node 'a'"),
        (fasta("a", "b", "x"), "((a)x,(b)x);", "'x' matches several nodes"),
        (fasta("x y z"), "('x_y z','x y_z');", "matches several nodes: 'x_y z', 'x y_z'"),
        (">a\nMKL*E\n>b\nMKL\n", "(a,b);", "sequence 'a', position 4: '*'"),
        (">a\nA-C1\n>b\nA\n", "(a,b);", "position 3: '1' is not in the DNA alphabet (gaps are"),
        (fasta("a", "b"), None, "holds no tree"),
    ],
)
def test_refusals(read, sequences, tree, message):
    with pytest.raises(InputError, match=f"seqs.*{re.escape(message)}"):
        read(sequences, tree)


def test_standard_input_serves_one_file():
    with pytest.raises(InputError, match="both come from standard input"):
        read_family("-", "-")


def test_gaps_and_final_stops_are_stripped(read):
    family = read(">a\nM-K.L~E*--\n>b\nMKLE*\n")
    assert (family.alphabet, family.sequences) == (PROTEIN, {1: "MKLE", 2: "MKLE"})
    assert family.notes == ["stripped the gaps from 1 of 2 sequences"]


def test_dna_among_aligned_proteins_is_refused(read):
    sequences = f">a\n{'MKLEQPFIW' * 6}\n>b\n{'AC-G-T-AG' * 6}\n"
    with pytest.raises(InputError, match="'b' is DNA or RNA"):
        read(sequences, aligned=True)
    assert read(sequences, aligned=True, alphabet=PROTEIN).alphabet == PROTEIN


def test_an_alphabets_own_symbols_are_not_stripped(read):
    family = read(">a\n(.-)*\n>b\n.\n", alphabet=Alphabet("(.)*"))
    assert family.sequences == {1: "(.)*", 2: "."}


@pytest.mark.parametrize(
    ("sequences", "tree", "note"),
    [
        (">a\nA\n>b\n", "(a:1,b:1);", "'b'.*missing data"),
        (fasta("a", "b"), "(a:20,b:300);", "'b' has the length 300.*saturation"),
        (fasta("a", "b", "top"), "(a:1,b:1)top;", "observed ancestors.*'top'"),
    ],
)
def test_notes(read, sequences, tree, note):
    (only,) = read(sequences, tree).notes
    assert re.search(note, only)


def test_pruning_keeps_observed_ancestors(read):
    family = read(fasta("a", "c", "x"), "((a:1,b:1)x:2,(d:1,c:3)y:4);", prune=True)
    assert newick(family.tree) == "((a:1.0)x:2.0,c:7.0);"
    assert family.sequences == {1: "AAA", 2: "A", 3: "AA"}
    assert family.notes[0] == "pruned the leaves without a sequence: 'b', 'd'"


def test_a_tree_file_wins_over_the_embedded_tree(read):
    stockholm = "# STOCKHOLM 1.0\n#=GF NH (b:3,a:4);\na AC\nb A.\n//\n"
    assert read(stockholm, None).sequences == {1: "A", 2: "AC"}
    assert read(stockholm).sequences == {1: "AC", 2: "A"}


def test_shared_cases(shared):
    folder = shared / "inputs"

    def load(case):
        tree = None if case["tree file"] == "-" else folder / case["tree file"]
        family = read_family(folder / case["sequence file"], tree)
        branch_lengths(family.tree)
        return family

    def depths(family):
        depth = [0.0]
        for parent, length in zip(family.tree.parents[1:], family.tree.labels[1:], strict=True):
            depth.append(round(depth[parent] + length, 12))
        return sorted((DNA.encode(row).tolist(), depth[n]) for n, row in family.sequences.items())

    cases = list(csv.DictReader((folder / "cases.tsv").read_text().splitlines(), delimiter="\t"))
    clean = depths(load(cases[0]))
    for case in cases:
        outcome, _, word = case["expectation"].partition(":")
        if outcome == "refuse":
            with pytest.raises(EHMMError, match=word):
                load(case)
        elif outcome == "same":
            assert depths(load(case)) == clean, case["case"]
        else:
            assert load(case).alphabet == (PROTEIN if "protein" in case["case"] else DNA)


@pytest.mark.parametrize(
    ("sequences", "tree", "alphabet", "count"),
    [
        ("Lysine.stock", None, DNA, 60),
        ("PF16593.guide.fa", "PF16593.nhx", PROTEIN, 43),
        ("gp120.fa", "gp120.tree.nh", PROTEIN, 10),
    ],
)
def test_real_families(shared, sequences, tree, alphabet, count):
    family = read_family(shared / "real" / sequences, tree and shared / "real" / tree)
    assert (family.alphabet, len(family.sequences)) == (alphabet, count)
