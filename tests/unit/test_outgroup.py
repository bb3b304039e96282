"""Rooting on an outgroup."""

import itertools
import random

import dendropy
import pytest

import fastehmm
from fastehmm import InputError, Parameters, Tree, TreeError, newick, parse_tree, root
from fastehmm.trees.outgroup import near_outgroup, outgroup_notes
from support.command import refusal_of, result_of

ROWS = {"a": "ACGTACGGTA", "b": "ACGTAC-GTA", "c": "ACTTACGGTT", "d": "GCTTA--GTT"}
UNROOTED = "(a:0.1,b:0.2,(c:0.1,d:0.5)90:0.1);"


def clades(tree):
    """By node."""
    ends = tree.subtree_ends
    return [
        frozenset(tree.names[k] for k in tree.leaves if n <= k < ends[n]) for n in range(len(tree))
    ]


def sides(tree):
    return {clades(tree)[n] for n in tree.children[0]}


def distances(tree):
    matrix = dendropy.Tree.get(data=newick(tree), schema="newick").phylogenetic_distance_matrix()
    taxa = sorted(matrix.taxon_iter(), key=str)
    return [matrix.patristic_distance(*pair) for pair in itertools.combinations(taxa, 2)]


def supports(tree):
    """Each by the side of its branch that lacks the first leaf."""
    every, *below = clades(tree)
    labelled = zip(below, tree.names[1:], strict=True)
    return {
        (every - own if min(every) in own else own): label
        for own, label in labelled
        if 1 < len(own) < len(every) - 1
    }


def random_unrooted(seed):
    draw = random.Random(seed)
    parts = [f"t{n}" for n in range(draw.randint(3, 9))]
    while len(parts) > 3:
        draw.shuffle(parts)
        joined = ",".join(f"{parts.pop()}:{draw.random()}" for _ in range(2))
        parts.append(f"({joined}){draw.random():.6f}")
    return parse_tree(f"({','.join(f'{part}:{draw.random()}' for part in parts)});")


@pytest.mark.parametrize("seed", range(8))
def test_any_branch_can_take_the_root_and_nothing_else_moves(seed):
    start = tree = random_unrooted(seed)
    every, *below = clades(start)
    for outgroup in [*below, *(every - own for own in below)]:
        tree = root(tree, sorted(outgroup))
        assert sides(tree) == {outgroup, every - outgroup}
        assert {len(children) for children in tree.children} == {0, 2}
        assert distances(tree) == pytest.approx(distances(start))
        assert supports(tree) == supports(start)
        assert root(tree, sorted(outgroup)) is tree


@pytest.mark.parametrize(
    ("given", "outgroup", "expected"),
    [
        ("((a,b)x,(c,d)y)top;", "d", "(((a,b)x,c)y,d);"),
        ("((a:1,b:1,c:5):2);", "c", "((a:1.0,b:1.0):2.0,c:3.0);"),
        ("(a:0,b:0,c:0);", "a", "((b:0,c:0):0,a:0);"),
        ("((a,b,c,d)x,e,f);", "a,b", "((e,f),a,b,c,d)x;"),
        ("(a,b,c,d);", "a,b", "(a,b,c,d);"),
        ("('a,b','c d',e);", ["a,b", "c_d"], "(e,('a,b','c d'));"),
    ],
)
def test_odd_trees(given, outgroup, expected):
    assert root(given, outgroup) == parse_tree(expected)


@pytest.mark.parametrize(
    ("outgroup", "error", "message"),
    [
        ("a,c", TreeError, "no branch of the tree parts"),
        ("a,b,c,d", InputError, "every leaf"),
        ("a,D", InputError, "no leaf is named 'D'; did you mean 'd'"),
        ("90", InputError, "no leaf is named '90'"),
        (3, InputError, "takes leaves' names"),
    ],
)
def test_refusals(outgroup, error, message):
    with pytest.raises(error, match=message):
        root(UNROOTED, outgroup)


def test_an_estimated_tree_is_rooted_as_near_as_it_can_be():
    tree = near_outgroup(parse_tree("(((a,x),b),(c,(d,(e,(f,g)))));"), ["e,f,g,x"])
    assert frozenset("efg") in sides(tree)
    assert "'x' on the wrong side" in outgroup_notes(tree, ["e,f,g,x"])[0]
    assert not outgroup_notes(tree, ["e,f,g"])


def test_an_old_root_with_a_row_stays():
    tree = "((a:0.1,b:0.2):0.1,(c:0.1,d:0.5):0.1)top;"
    result = fastehmm.reconstruct(ROWS | {"top": "ACGTACGGTT"}, tree, outgroup="d")
    assert result.history["top"] == "ACGTACGGTT"
    assert frozenset("d") in sides(result.history.tree)


def test_paml_s_marks_are_no_part_of_a_name():
    result = fastehmm.reconstruct(ROWS, UNROOTED.replace("d:", "d#1:"), outgroup="d")
    assert frozenset("d") in sides(result.history.tree)


def test_an_outgroup_roots_the_tree_before_it_is_pruned():
    rows = {name: ROWS[name] for name in "bcd"}
    result = fastehmm.reconstruct(rows, UNROOTED, outgroup="a,absent", prune=True)
    assert sides(result.history.tree) == {frozenset("b"), frozenset("cd")}


@pytest.mark.parametrize("samples", [0, 2])
def test_align_roots_its_own_tree(samples):
    sequences = {name: row.replace("-", "") * 3 for name, row in ROWS.items()}
    for leaf in "ac":
        result = fastehmm.align(sequences, outgroup=leaf, samples=samples, effort=0.1)
        assert frozenset(leaf) in sides(result.history.tree)
    with pytest.raises(InputError, match="no leaf is named 'e'"):
        fastehmm.align(sequences, outgroup="e")


@pytest.mark.parametrize(
    "command", ["score", "fit", "reconstruct", "align", "likelihood", "simulate"]
)
def test_each_command_acts_as_on_the_rooted_tree(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tree = Tree([-1, 0, 0, 0], [None, 0.1, 0.2, 0.6], [None, *"abd"])
    (tmp_path / "rows.fa").write_text("".join(f">{name}\n{ROWS[name]}\n" for name in "abd"))
    (tmp_path / "given.nwk").write_text(newick(tree))
    (tmp_path / "rooted.nwk").write_text(newick(root(tree, "d")))
    start = [command, "--indel", "affine", *["rows.fa"] * (command != "simulate")]
    start += ["-o", "out"] * (command in ("reconstruct", "align", "simulate"))
    found = result_of(*start, "--tree", "given.nwk", "--outgroup", "d")
    assert found == result_of(*start, "--tree", "rooted.nwk")
    assert found != result_of(*start, "--tree", "given.nwk")
    assert "no leaf" in refusal_of(*start, "--tree", "given.nwk", "--outgroup", "z")


def test_simulate():
    history = fastehmm.simulate(UNROOTED, Parameters(), length=5, outgroup="d").history
    assert frozenset("d") in sides(history.tree)
