"""The suite can fail: each planted fault is caught, blamed and reproducible."""

import re
from functools import partial
from random import Random
from types import SimpleNamespace

import pytest

from fastehmm import reference
from fastehmm.testing import METHODS, backend_checks, check_backend, check_case
from fastehmm.testing.cases import random_case
from support.faults import FAULTS, faulty_backend

UNDERFLOW = [name for name in FAULTS if FAULTS[name][2] == "underflows"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, monkeypatch):
    backend = faulty_backend(fault, monkeypatch)
    run = partial(check_backend, backend)
    if fault in UNDERFLOW:  # skip the seconds that the other groups take to pass
        run = next(check for check in backend_checks(backend) if "underflow" in check.name)
    with pytest.raises(AssertionError) as caught:
        run()
    report, _, reproduction = str(caught.value).partition("Reproduce with:\n")
    assert FAULTS[fault][2] in report
    assert "factor" not in FAULTS[fault][2] or re.search(r"factor .*node \d", report)
    assert re.search(r"parents:  \[-1(, \d){0,3}\]", report), "the case is not small"
    with pytest.raises(AssertionError) as again:
        exec(reproduction)
    assert str(again.value) == str(caught.value)


def with_class(ehmm):
    return SimpleNamespace(EHMM=ehmm, Transducer=reference.Transducer, Tree=reference.Tree)


def test_the_node_at_fault_is_named():
    class Skewed(reference.EHMM):
        def factors(self, src, dst):
            right = super().factors(src, dst)
            if len(src) == 3 and self.emitter(dst) == 0:
                return right._replace(Y=right.Y * self.transducers[2].weights[0][2])
            return right

    backend = with_class(Skewed)
    with pytest.raises(AssertionError, match=r"factor Y, at node 2 \("):
        check_backend(backend)


def test_a_backend_that_cannot_be_built_is_reported():
    with pytest.raises(AssertionError, match="has no attribute 'Transducer'"):
        check_backend(re)


@pytest.mark.parametrize("group", ["built-in models", "eight states of each type"])
def test_a_short_sum_over_wait_states_is_shrunk(group, monkeypatch):
    backend = faulty_backend("upsilon sums only two wait states", monkeypatch)
    with pytest.raises(AssertionError) as caught:
        next(check for check in backend_checks(backend) if check.name == group)()
    assert caught.value.case.transducers[1][0].count("W") == 3


def test_a_large_case_gives_a_short_message():
    class Limited(reference.EHMM):
        def allowed(self, src, dst):
            if len(src) > 64:
                raise OverflowError("too many\n" * 1000)
            return super().allowed(src, dst)

    backend = with_class(Limited)
    with pytest.raises(AssertionError) as caught:
        check_case(backend, random_case(Random(0), 70, 1), only=["allowed"])
    lines = str(caught.value).splitlines()
    assert sum(len(line) // 80 + 1 for line in lines) <= 24
    assert len(caught.value.case.parents) == 65
    with pytest.raises(AssertionError, match="too many"):
        exec(lines[-1], {"check_case": check_case, "backend": backend, "error": caught.value})


def with_two_methods(backend):
    def build(tree, transducers):
        model = backend.EHMM(tree, transducers)
        return SimpleNamespace(allowed=model.allowed, factors=model.factors)

    return SimpleNamespace(EHMM=build, Transducer=backend.Transducer, Tree=backend.Tree)


def test_only_some_methods_can_be_checked(monkeypatch):
    only = ["factors", "allowed"]
    careless = with_two_methods(faulty_backend("a bad tuple is accepted", monkeypatch))
    check_backend(careless, size=2, only=only)
    with pytest.raises(AssertionError, match="expected: a ValueError"):
        check_backend(careless, only=[*only, "refusals"])
    with pytest.raises(AssertionError, match=rf"lacks is_state, .*only={re.escape(str(only))}"):
        check_backend(careless)
    with pytest.raises(AssertionError, match=r"(?s)factor Z, at node .*only=\['factors'"):
        check_backend(with_two_methods(faulty_backend("Z is omitted", monkeypatch)), only=only)
    for bad in ([], ["refusals"], ["alowed"]):
        with pytest.raises(ValueError, match=", ".join(METHODS)):
            check_backend(careless, only=bad)
