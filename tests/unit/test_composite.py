"""What `fastehmm.EHMM` adds to the reference: limits, reprs, null states, explanations."""

import subprocess
import sys

import numpy as np
import pytest

import fastehmm
from fastehmm import EHMM, ModelError, TooLargeError, Transducer, Tree, TreeError, compose
from support.models import MODELS, TKF91, TKF92, balanced, built, ladder, star


@pytest.mark.parametrize(
    ("parents", "states"), [(balanced(2), 44), (star(3), 172), (balanced(4), 10_924)]
)
def test_known_tkf92_sizes(parents, states):
    assert built(parents, TKF92).count_states() == states


@pytest.mark.parametrize("model", ["tkf91", "h20", "affine"])
def test_rows_sum_to_one_with_and_without_null_states(model):
    ehmm = built(ladder(3), MODELS[model])
    for matrix in (ehmm.transition_matrix(), ehmm.eliminate_null_states().matrix):
        np.testing.assert_allclose(matrix.sum(axis=1), [1] * (matrix.shape[0] - 1) + [0])


@pytest.mark.parametrize("model", MODELS)
def test_all_paths_sum_to_one(model):
    matrix, kept = built(ladder(3), MODELS[model]).eliminate_null_states([])
    assert len(kept) == 2
    assert matrix[0, 1] == pytest.approx(1, rel=1e-12)


def test_observed_nodes_go_by_name_or_index():
    ehmm = compose("((a:1,b:1)a:1,(c:1)90:1,(d:1)90:1);", TKF91)
    by_name, by_index = ehmm.eliminate_null_states(["a", "c"]), ehmm.eliminate_null_states([2, 5])
    assert np.array_equal(by_name.kept, by_index.kept)
    for node, message in (("90", "more than one node"), ("z", "neither"), (-1, "neither")):
        with pytest.raises(TreeError, match=message):
            ehmm.eliminate_null_states([node])


@pytest.mark.parametrize("loop", [1, 1.5])
def test_null_cycles_that_diverge_are_refused_only_where_they_matter(loop):
    def root(enter):
        return Transducer("SEWI", [[0, 0, 1, enter], [0] * 4, [0, 1, 0, 0], [0, 0, 1, loop]])

    with pytest.raises(ModelError, match="infinite"):
        EHMM(Tree([-1]), [root(1)]).eliminate_null_states([])
    assert EHMM(Tree([-1]), [root(0)]).eliminate_null_states([]).matrix[0, 1] == 1


@pytest.mark.parametrize(
    "method", ["states", "transition_matrix", "operator", "eliminate_null_states"]
)
@pytest.mark.parametrize("leaves", [30, 50_000])
def test_a_huge_composite_is_refused_with_its_size(method, leaves):
    with pytest.raises(TooLargeError, match=r"\d states .*needs \d.* bytes.*fewer leaves"):
        getattr(built(ladder(leaves)), method)()


def test_the_memory_limit_can_be_set(monkeypatch):
    ehmm = built(balanced(6))
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "1M")
    with pytest.raises(TooLargeError, match=r"states and [\d,]+ transitions needs .*\(1.\d MB\)"):
        ehmm.transition_matrix()
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "2 mb")
    assert ehmm.transition_matrix().nnz == ehmm.count_transitions()
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "lots")
    with pytest.raises(ValueError, match="not a size"):
        ehmm.transition_matrix()


def test_few_successors_are_listed_on_a_huge_tree_and_many_refused():
    parents = ladder(2000)
    start = (0,) * len(parents)
    still = compose(Tree(parents, [0] * len(parents)), TKF91)
    assert [p for _, p in still.successors(start)] == pytest.approx([0.2, 0.8])
    with pytest.raises(TooLargeError, match="or more successors"):
        built(parents).successors(start)
    with pytest.raises(TooLargeError, match="too many to number"):
        still.index(start)


def test_an_explanation_names_the_node_that_forbids():
    ehmm = compose("(a:1,b:1);", TKF91)
    explanation = ehmm.explain((3, 5, 2), (3, 3, 5))
    assert explanation.forbidden_by == (1, 2)
    lines = str(explanation).splitlines()
    assert lines[2].split()[:5] == ["1", "a", "I", "->", "M"]
    assert lines[-1] == "forbidden by branch 1, branch 2"


def test_reprs():
    ehmm = compose("(a:1,b:2);", TKF91)
    assert repr(ehmm) == "<joint EHMM: 3 branches, 2 leaves, 12 states>"
    assert repr(ehmm.tree) == "Tree([-1, 0, 0], labels=[None, 1.0, 2.0], names=[None, 'a', 'b'])"
    assert repr(ehmm.transducers[1]) == "<Transducer SEWMDI, 11 transitions>"
    huge = built(ladder(20_000))
    assert len(repr(huge) + repr(huge.tree)) < 500


def test_any_function_of_any_label():
    tree = Tree([-1, 0, 0, 0], [None, "slow", ["fast"], "slow"])
    ehmm = compose(tree, lambda label: TKF91.branch(1 if label == "slow" else 2), TKF91.root())
    assert ehmm.transducers[1] is ehmm.transducers[3]
    assert ehmm.transducers[2] == TKF91.branch(2)
    with pytest.raises(ModelError, match="needs root="):
        compose(tree, TKF91.branch)
    with pytest.raises(ModelError, match=r"branch 2 \(b\): .*H20 is tested only to 50"):
        compose("(a:1,b:1e6);", "h20")


def test_importing_loads_no_heavy_library():
    code = "import sys, fastehmm; print({'scipy', 'click', 'dendropy', 'Bio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-Werror", "-Ic", code], text=True) == "set()\n"
    assert all(hasattr(fastehmm, name) for name in fastehmm.__all__)
