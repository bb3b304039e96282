"""The suite can fail: each planted fault is caught, blamed and reproducible."""

import re

import pytest

from fastehmm import reference
from fastehmm.testing import backend_checks, check_backend
from support.faults import FAULTS, faulty_backend

UNDERFLOW = [name for name in FAULTS if FAULTS[name][2] == "underflows"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, monkeypatch):
    backend = faulty_backend(fault, monkeypatch)
    # Only the last group can show these; skip the seconds that the others take to pass.
    run = (
        list(backend_checks(backend))[-1] if fault in UNDERFLOW else lambda: check_backend(backend)
    )
    with pytest.raises(AssertionError) as caught:
        run()
    report, _, reproduction = str(caught.value).partition("Reproduce with:\n")
    assert FAULTS[fault][2] in report
    assert "factor" not in FAULTS[fault][2] or re.search(r"factor .*node \d", report)
    assert re.search(r"parents:  \[-1(, \d){0,3}\]", report), "the case is not small"
    with pytest.raises(AssertionError) as again:
        exec(reproduction)
    assert str(again.value) == str(caught.value)


def test_the_node_at_fault_is_named(monkeypatch):
    class Skewed(reference.EHMM):
        def factors(self, src, dst):
            right = super().factors(src, dst)
            if len(src) == 3 and self.emitter(dst) == 0:
                return right._replace(Y=right.Y * self.transducers[2].weights[0][2])
            return right

    backend = faulty_backend("Z is omitted", monkeypatch)
    backend.EHMM = Skewed
    with pytest.raises(AssertionError, match=r"factor Y, at node 2 \("):
        check_backend(backend)


def test_a_backend_that_cannot_be_built_is_reported():
    with pytest.raises(AssertionError, match="has no attribute 'Transducer'"):
        check_backend(re)
