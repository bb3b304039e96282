import gzip
import re
import subprocess
import sys

import dendropy
import pytest
from hypothesis import given, strategies as st

from fastehmm.ehmm.tree import Tree
from fastehmm.errors import InputError, TreeError
from fastehmm.io.text import read_text
from fastehmm.io.tree_writing import newick
from fastehmm.io.trees import parse_tree, read_tree

TEXT = "((a:0.1,b:0.2):0.3,c:0.4);"
TREE = Tree([-1, 0, 1, 1, 0], [None, 0.3, 0.1, 0.2, 0.4], [None, None, "a", "b", "c"])
TAXA = "#NEXUS\nbegin taxa; dimensions ntax=3; taxlabels c a b; end;\n"


@st.composite
def trees(draw, names):
    parents, lineage = [-1], [0]
    for n in range(1, draw(st.integers(2, 12))):
        del lineage[draw(st.integers(1, len(lineage))) :]
        parents.append(lineage[-1])
        lineage.append(n)
    size = {"min_size": len(parents), "max_size": len(parents)}
    lengths = draw(st.lists(st.none() | st.floats(allow_nan=False, allow_infinity=False), **size))
    return Tree(parents, [None, *lengths[1:]], draw(st.lists(names, unique=True, **size)))


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.rstrip(";"),
        "[&R] ((a:1e-1,b:2.0E-01):.3,c:+0.04e+1):7;;\n",
        "(\n (a : 0.1,\r\n\t'b':0.2):0.3,\r\"c\":0.4\n):NaN;",
        '((a[&x={1,2},y="(it\'s)"]:0.1,b:[&r=1]0.2):0.3[95],c:0.4[&&NHX:S=x:D=N]); [end]',
        f"#nexus\nbegin trees;\ntree * t [&lnP=-1] = [&U] {TEXT}\nend;",
        TAXA + "begin trees; translate 1 a, 2 'b', 3 c; tree t = ((1:.1,2:.2):.3,3:.4); end;",
        TAXA + "begin trees; tree t = ((2:.1,3:.2):.3,1:.4); end; begin figtree; set x=1; end;",
    ],
)
def test_spellings_of_one_tree(text):
    assert parse_tree(text) == TREE


def test_shape_and_labels_stay_as_written():
    tree = parse_tree("((a_1:-1)95/100:2,(A,a,02)a,,x=1)top:3;")
    assert tree.parents == (-1, 0, 1, 0, 3, 3, 3, 0, 0)
    assert tree.names == ("top", "95/100", "a_1", "a", "A", "a", "02", None, "x=1")
    assert tree.labels == (None, 2.0, -1.0, *[None] * 6)


def test_support_values_are_not_translated():
    tree = parse_tree("#NEXUS\nbegin trees; translate 1 a, 2 b, 3 c; tree t = ((1,2)1,3); end;")
    assert tree.names == (None, "1", "a", "b", "c")


def test_lone_leaf():
    assert parse_tree("a:1;") == Tree([-1], names=["a"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" [nothing] ", "t.nwk holds no tree"),
        (TAXA[:-6], "holds no tree"),
        ("(a,(b,a));", "t.nwk, line 1, column 7: two leaves of the tree are named 'a'"),
        ("(a,b);\n(a,b);", "line 2, column 1: a second tree"),
        ("(a,b)\n(a,b)", "line 2, column 1: a second tree"),
        ("#NEXUS\nbegin trees; tree x=(a,b); tree y=(a,b); end;", "several trees"),
        ("#NEXUS\nbegin trees; tree x", "line 2, column 14: expected 'tree NAME"),
        ("#NEXUS\nbegin trees; translate 1 a b, 2 c;", "unexpected 'b'"),
        ("#NEXUS\nbegin trees; translate 1 a, 1 c;", "'1' appears twice"),
        ("((a,b),\n (c:0", "line 2, column 5: the tree is cut short"),
        ("(a,b):", "cut short"),
        ("(a,'b c);", "column 4: the tree ends inside the quotation"),
        ("(a,b));", "column 6: ')' lies outside"),
        ("(a,b),c;", "',' lies outside"),
        ("(a:1,chr2:10:0.25);", "if 'chr2:10' is a name, quote it"),
        ("(Homo sapiens:1,b:1);", "unexpected 'sapiens' after 'Homo'"),
        ("(a:1 b:1);", "unexpected 'b' after '1'"),
        ("((a,b)(c,d));", "unexpected '('"),
        ("a b\n", "outside a Newick tree"),
        (">a\nACGT\n", "holds FASTA sequences, not a tree; are the arguments swapped?"),
        *[
            (f"(a:1,b:{length});", "the branch length of 'b'")
            for length in ["nan", "-inf", "1e999", "1_0", "x", ""]
        ],
    ],
)
def test_refusals_name_cause_and_place(text, message):
    with pytest.raises(TreeError, match=re.escape(message)):
        parse_tree(text, "t.nwk")


def test_no_prefix_of_a_tree_is_read():
    for end in range(len(TEXT) - 1):
        with pytest.raises(TreeError):
            parse_tree(TEXT[:end])


@given(trees(st.text("ab_ '\"()[]:;,=#\\\t\nδ", max_size=4)))
def test_written_trees_read_back(tree):
    assert parse_tree(newick(tree)) == tree


@given(trees(st.from_regex(r"[a-c][a-c_ ':,(]{0,4}", fullmatch=True)))
def test_dendropy_reads_written_trees_alike(tree):
    other = dendropy.Tree.get(
        data=newick(tree), schema="newick", preserve_underscores=True, suppress_leaf_node_taxa=True
    )
    nodes = list(other.preorder_node_iter())
    assert tuple(node.label for node in nodes) == tree.names
    assert tuple(node.edge.length for node in nodes) == tree.labels
    assert tuple(nodes.index(node.parent_node) for node in nodes[1:]) == tree.parents[1:]


@pytest.mark.parametrize("leaves", [1200, 50_000])
def test_deep_ladder(leaves):
    text = "(" * (leaves - 1) + "t0" + "".join(f",t{n})" for n in range(1, leaves)) + ";"
    tree = parse_tree(text)
    assert tree.parents[:leaves] == tuple(range(-1, leaves - 1))
    assert newick(tree) == text


@pytest.mark.parametrize("name", ["tree.nwk.gz", "tree"])
def test_compressed_file_with_byte_order_mark(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(TEXT.encode("utf-8-sig")))
    assert read_tree(tmp_path / name) == TREE


def test_line_ends(tmp_path):
    (tmp_path / "text").write_bytes("δ\r\nb\rc\n".encode())
    assert read_text(tmp_path / "text") == "δ\nb\nc\n"


def test_standard_input():
    script = "from fastehmm.io.text import read_text; print(read_text('-'), end='')"
    command = [sys.executable, "-c", script]
    assert subprocess.check_output(command, input=gzip.compress(b"(a,b);")) == b"(a,b);"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"(a,\n\xe9);", "line 2 is not UTF-8"),
        (TEXT.encode("utf-16"), "line 1 is not UTF-8"),
        (gzip.compress(TEXT.encode())[:-12], "ended before"),
        (gzip.compress(TEXT.encode())[:10] + b"\xff" * 30, ""),
    ],
    ids=["absent", "latin-1", "utf-16", "truncated", "corrupt"],
)
def test_unreadable_files(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=f"cannot read .*bad: .*{cause}"):
        read_text(tmp_path / "bad")
