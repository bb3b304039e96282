"""The harness's power: it catches each mutant of the reference that differs from it.

A seeded sample runs by default, and all with `--large`.
"""

import json
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

from fastehmm.testing import Case, backend_checks
from fastehmm.testing.vectors import answer_of, vector_lines, wrong_fields
from support.mutants import mutants

SAMPLE = 25
EXCUSED = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text("utf-8"))
EQUIVALENT, UNSEEN_BY_VECTORS = (
    {name for group in EXCUSED[kind] for name in group["mutants"]}
    for kind in ("equivalent", "unseen_by_vectors")
)
# The vectors ask only about pairs of states, so they say nothing of lists, counts or refusals.
RULE = {
    *("log", "exp", "log_sum", "subtree_ends", "states_of", "_tau", "_upsilon", "_log_upsilon"),
    *("_chi", "_descendants", "_beta", "_gamma", "_regions", "_terms"),
    *("allowed", "factors", "probability", "log_probability"),
}


def pytest_generate_tests(metafunc):
    if "mutant" in metafunc.fixturenames:
        chosen = mutants()
        if not metafunc.config.getoption("large"):  # to pass every check takes seconds
            wrong = [each for each in chosen if str(each) not in EQUIVALENT | UNSEEN_BY_VECTORS]
            chosen = Random(0).sample(wrong, SAMPLE)
        metafunc.parametrize("mutant", chosen, ids=str)


@cache
def checks():
    """In any order, one fails if `check_backend` does. These are the quickest to."""
    first, *rest, extreme, refusals = backend_checks(None)
    return [first, refusals, extreme, *rest]


def message_of_the_checks(backend):
    try:
        for check in checks():
            replace(check, backend=backend)()
    except AssertionError as error:
        return str(error)
    return None


@cache
def vectors():
    models = []
    for record in map(json.loads, list(vector_lines())[1:]):
        if "parents" in record:
            specs = [(each["types"], each["weights"]) for each in record["transducers"]]
            models.append((Case(record["parents"], specs), []))
        else:
            models[-1][1].append(((record["src"], record["dst"]), record["expected"]))
    return sorted(models, key=lambda model: len(model[1]))


def passes_the_vectors(backend):
    try:
        for case, questions in vectors():
            model = case.build(backend)
            if any(wrong_fields(right, answer_of(model, pair)) for pair, right in questions):
                return False
    except Exception:  # a program that crashes leaves answers missing
        return False
    return True


def test_a_mutant_is_caught_unless_it_is_equivalent(mutant):
    backend = mutant.backend()
    message = message_of_the_checks(backend)
    assert (message is None) == (str(mutant) in EQUIVALENT)
    if message:
        assert len(message) < 2000
        if mutant.function in RULE:
            assert passes_the_vectors(backend) == (str(mutant) in UNSEEN_BY_VECTORS)


def test_the_excuses_are_for_mutants_that_exist():
    assert {str(mutant) for mutant in mutants()} >= EQUIVALENT | UNSEEN_BY_VECTORS
    assert {mutant.function for mutant in mutants()} >= RULE


def test_a_copy_with_no_change_passes():
    """Or else a fault in making mutants would count as catching them."""
    mutant = next(each for each in mutants() if each.module == "tree" and str(each) in EQUIVALENT)
    for check in checks()[:3]:
        replace(check, backend=mutant.backend())()
    assert passes_the_vectors(mutant.backend())
