import pytest

from fastehmm.ehmm.prune import prune, surviving_nodes
from fastehmm.errors import TreeError
from fastehmm.io.trees import parse_tree

LADDER = "(((a:1,b:2)x:4,c:8)y:16,d:32)r;"


@pytest.mark.parametrize(
    ("text", "keep", "expected"),
    [
        (LADDER, "abcd", LADDER),
        (LADDER, "acd", "((a:5,c:8)y:16,d:32)r;"),
        (LADDER, "bd", "(b:22,d:32)r;"),
        (LADDER, "ab", "(a:1,b:2)x;"),
        (LADDER, "a", "a;"),
        (LADDER, "ayd", "((a:5)y:16,d:32)r;"),
        ("(a:1,b:2,c:3)r;", "ac", "(a:1,c:3)r;"),
        ("(((a:1)u:2,b:1)x:4,c:1)r;", "ac", "((a:1)u:6,c:1)r;"),
        ("((a:1)u:2,b:1,c:1)r;", "bc", "(b:1,c:1)r;"),
        ("((a:1,b:1)x:2)r;", "a", "(a:3)r;"),
        ("((a:1,b:1)x,c:1)r;", "ac", "(a,c:1)r;"),
    ],
)
def test_prune(text, keep, expected):
    tree = parse_tree(text)
    nodes = [tree.names.index(name) for name in keep]
    pruned = prune(tree, iter(nodes))
    assert pruned == parse_tree(expected)
    assert tuple(tree.names[n] for n in surviving_nodes(tree, nodes)) == pruned.names


@pytest.mark.parametrize(("keep", "message"), [([], "at least one"), ([-1], "-1"), (["a"], "'a'")])
def test_refusals(keep, message):
    with pytest.raises(TreeError, match=message):
        prune(parse_tree(LADDER), keep)
