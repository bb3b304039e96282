import math
import re

import numpy as np
import pytest

from fastehmm.ehmm.tree import Tree
from fastehmm.errors import TreeError
from fastehmm.io.trees import parse_tree
from fastehmm.models.lengths import branch_lengths, with_minimum_length


def test_lengths_are_floats_and_noise_is_zero():
    lengths = branch_lengths(Tree([-1, 0, 0, 0, 0], ["any", 2, np.float32(0.5), -2e-13, -0.0]))
    assert repr(lengths) == "(0.0, 2.0, 0.5, 0.0, 0.0)"


@pytest.mark.parametrize(
    ("text", "branch", "message"),
    [
        ("(a:1,b);", 2, "the branch to 'b' has no length"),
        ("(z:1,((a:1,b:1):1,c:1));", 2, "the ancestor of 'a' and 'c' has no length"),
        ("((a:1),b:1);", 1, "an ancestor of 'a' has no length"),
        ("((a:1,b:1)95,c:1);", 1, "'95' (the ancestor of 'a' and 'b') has no length"),
        ("(a:1,);", 2, "branch 2 has no length"),
        ("(a:-1e-8,b:1);", 1, "'a' has the negative length -1e-08; --clamp-lengths"),
    ],
)
def test_refusals_name_the_branch(text, branch, message):
    with pytest.raises(TreeError, match=re.escape(message)) as caught:
        branch_lengths(parse_tree(text))
    assert caught.value.branch == branch


@pytest.mark.parametrize("label", ["0.1", True, math.nan, math.inf, 1j])
def test_non_numbers(label):
    with pytest.raises(TreeError, match=r"branch 1 has the length .* not a finite number"):
        branch_lengths(Tree([-1, 0], [None, label]))


def test_minimum_length():
    floored = with_minimum_length(parse_tree("(a:-1,b:0,c:2,d)top;"), 0.5)
    assert floored == parse_tree("(a:0.5,b:0.5,c:2,d)top;")


@pytest.mark.parametrize("floor", [-1, math.nan, None])
def test_bad_floor(floor):
    with pytest.raises(TreeError, match="minimum length"):
        with_minimum_length(Tree([-1]), floor)
