"""The reference against first principles: the product of the branches' own pairwise paths."""

import itertools
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from random import Random

import pytest

from fastehmm import reference
from fastehmm.testing.cases import tree_shapes, whole_case
from support.faults import faulty_backend
from support.histories import histories
from support.models import small_case


def composite_paths(ehmm, columns):
    """For each history, the summed weight of its composite paths, and their sequences of types."""
    states = ehmm.states()
    successors = {state: ehmm.successors(state) for state in states}
    types = {
        s: "".join(t.types[i] for t, i in zip(ehmm.transducers, s, strict=True)) for s in states
    }
    weights, spellings = defaultdict(float), defaultdict(set)
    pending = [(states[0], ((),) * len(ehmm.tree), (), 1.0)]
    while pending:
        state, history, spelling, weight = pending.pop()
        for target, probability in successors[state]:
            letters = types[target]
            if letters[0] == "E":
                weights[history] += weight * probability
                spellings[history].add(spelling)
            elif letters[0] == "W":
                pending.append((target, history, spelling, weight * probability))
            elif len(spelling) < columns:
                emitter = max(letters.rfind("I"), 0)
                longer = tuple(
                    (*path, target[n]) if n >= emitter and letters[n] in "MDI" else path
                    for n, path in enumerate(history)
                )
                pending.append((target, longer, (*spelling, letters), weight * probability))
    return weights, spellings


def check_against_pairwise_paths(ehmm, columns):
    weights, spellings = composite_paths(ehmm, columns)
    expected = histories(ehmm.tree.parents, ehmm.transducers, columns)
    assert weights == pytest.approx(expected, rel=1e-12, abs=0)
    assert all(len(spelling) == 1 for spelling in spellings.values())


@pytest.mark.parametrize("parents", [s for n in range(1, 6) for s in tree_shapes(n)], ids=str)
def test_each_history_has_one_path_with_the_pairwise_weight(parents):
    case = whole_case(Random(1), parents, "SEWI", "SEWMDI", zeros=0)
    check_against_pairwise_paths(case.build(), 3 if len(parents) < 5 else 2)


@pytest.mark.parametrize("seed", range(16))
def test_the_same_with_several_states_of_a_type_and_exact_zeros(seed):
    check_against_pairwise_paths(small_case(seed, most_branches=3).build(), 2)


@pytest.mark.parametrize(
    "fault",
    [
        "W ignores the nodes before the emitter",
        "X goes through a wait state",
        "Y has tau for upsilon",
        "Z is omitted",
        "beta is the lowest inserter",
        "gamma ignores descendants",
    ],
)
def test_first_principles_catch_a_fault(fault, monkeypatch):
    ehmm = whole_case(Random(1), (-1, 0, 0), "SEWMDI", "SEWMDI", 0).build(
        faulty_backend(fault, monkeypatch)
    )
    # Every pair with a weight counts, so that a right `allowed` cannot hide a wrong product.
    monkeypatch.setattr(type(ehmm), "allowed", lambda self, a, b: self.probability(a, b) > 0)
    with pytest.raises(AssertionError):
        check_against_pairwise_paths(ehmm, 2)


@pytest.mark.parametrize("seed", range(30))
def test_states_are_the_tuples_that_pass_the_test(seed):
    ehmm = small_case(seed, lacking=0.15).build()
    tuples = itertools.product(*(range(len(t)) for t in ehmm.transducers))
    assert sorted(ehmm.states()) == list(filter(ehmm.is_state, tuples))
    assert ehmm.count_states() == len(ehmm.states())


def test_it_needs_only_the_standard_library():
    folder = Path(reference.__file__).parents[1]
    code = f"import sys; sys.path.append({str(folder)!r}); import reference; print(reference.EHMM)"
    run = subprocess.run([sys.executable, "-Werror", "-ISc", code], capture_output=True, text=True)
    assert run.stdout == "<class 'reference.ehmm.EHMM'>\n", run.stderr
