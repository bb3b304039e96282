import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st

from fastehmm import InputError, Tree, TreeError
from fastehmm.inference._order import column_order


def order_of(parents, paths):
    starts = np.cumsum([0, *map(len, paths)], dtype=np.intp)
    steps = np.frombuffer("".join(paths).encode(), np.uint8)
    columns, width = column_order(np.array(parents, np.intp), steps, starts)
    assert columns.dtype == np.int32
    return [part.tolist() for part in np.split(columns, starts[1:-1])], width


def as_the_composite_moves(parents, paths):
    """The highest branch that can insert does, and every branch below it absorbs."""
    tree, rest, columns = Tree(parents), [list(path) for path in paths], [[] for _ in paths]
    for column in itertools.count():
        ready = [n for n, path in enumerate(rest) if path and (path[0] == "I" or n == 0)]
        if not ready:
            return columns, column
        moving = [max(ready)]
        for n in moving:
            columns[n].append(column)
            if rest[n].pop(0) != "D":
                moving += tree.children[n]


@st.composite
def histories(draw):
    parents, paths, lineage = [-1], [draw(st.text("IIMD", max_size=5))], [0]
    for n in range(1, draw(st.integers(1, 9))):
        lineage = lineage[: draw(st.integers(1, len(lineage)))]
        parents.append(lineage[-1])
        steps = [draw(st.sampled_from("MMD")) for step in paths[lineage[-1]] if step != "D"]
        for _ in range(draw(st.integers(0, 3))):
            steps.insert(draw(st.integers(0, len(steps))), "I")
        paths.append("".join(steps))
        lineage.append(n)
    return parents, paths


@given(histories())
def test_columns_come_in_the_order_of_the_composite(history):
    assert order_of(*history) == as_the_composite_moves(*history)


def test_a_deep_tree():
    depth = 50_000
    columns, width = order_of(range(-1, depth), ["I"] + ["ID"] * depth)
    assert (width, columns[0], columns[-1]) == (depth + 1, [depth], [0, 1])


@pytest.mark.parametrize(
    ("parents", "paths", "error", "message"),
    [
        ([-1, 0], ["II", "M"], InputError, "branch 1: its path absorbs 1 residues.* has 2"),
        ([-1, 0, 1], ["II", "MD", "MM"], InputError, "branch 2: its path absorbs 2 .* has 1"),
        ([-1, 0], ["I", "MW"], InputError, "branch 1: step 2 is none of"),
        ([-1, 0], ["I"], InputError, "starts must be 3"),
        ([0], [""], TreeError, "root"),
        ([], [], TreeError, "root"),
        ([-1, -1], ["", ""], TreeError, "preorder"),
        ([-1, 5], ["", ""], TreeError, "preorder"),
        ([-1, 0, 0, 1], [""] * 4, TreeError, "branch 3"),
    ],
)
def test_paths_that_do_not_fit(parents, paths, error, message):
    with pytest.raises(error, match=message):
        order_of(parents, paths)


@pytest.mark.parametrize("starts", [[0, 3, 2], [1, 1, 2], [0, -1, 2], [0, 1, 1]])
def test_starts_must_cover_the_steps(starts):
    with pytest.raises(InputError, match="rise from 0 to 2"):
        column_order(np.array([-1, 0]), np.frombuffer(b"IM", np.uint8), np.array(starts, np.intp))
