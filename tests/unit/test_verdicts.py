"""The statistics of regression tracking, on the timings of a simulated noisy machine."""

from random import Random

import pytest

from fastehmm.tracking.comparison import SESSIONS, THRESHOLD
from fastehmm.tracking.session import PAIRS, SLICE_SECONDS
from fastehmm.tracking.verdicts import Timings, is_suspect, judge


def noisy_session(rng, ratio):
    """Phases up to 50% slower, interruptions, and each process's luck in its layout."""
    luck = [rng.gauss(1, 0.02) * (1.3 if rng.random() < 0.03 else 1) for _ in range(2)]
    timings, phase = Timings([], []), 1
    for _ in range(PAIRS):
        for times, own in zip(timings, (luck[0], luck[1] * ratio), strict=True):
            phase = rng.uniform(1, 1.5) if rng.random() < SLICE_SECONDS / 0.03 else phase
            times.append(own * phase * rng.gauss(1, 0.02) * (3 if rng.random() < 0.05 else 1))
    return timings


def steady(*ratios):
    return [Timings([1.0], [ratio]) for ratio in ratios]


@pytest.mark.parametrize(("ratio", "slower"), [(0.8, False), (1, False), (1.25, True)])
def test_noise_neither_hides_nor_fakes_a_slowdown(ratio, slower):
    rng = Random(0)
    for _ in range(200):
        first, second = ([noisy_session(rng, ratio) for _ in range(SESSIONS)] for _ in range(2))
        verdict = judge("kernel", first, second, THRESHOLD)
        assert verdict.slower == slower
        assert verdict.ratio == pytest.approx(ratio, rel=0.08)


def test_a_change_of_speed_that_both_sides_meet_cancels():
    assert Timings([1, 1, 1, 1.5, 1.5], [1, 1, 1.5, 1.5, 1.5]).ratio == 1


def test_a_suspect_needs_confirming():
    suspect = steady(1.3, 1.3, 1.3, 1.3, 1.3)
    assert is_suspect(suspect, THRESHOLD)
    assert not judge("kernel", suspect, [], THRESHOLD).slower
    assert not judge("kernel", suspect, steady(1, 1, 1, 1.3, 1.3), THRESHOLD).slower
    assert judge("kernel", suspect, steady(1, 1.3, 1.3, 1.3, 1.3), THRESHOLD).slower


def test_sessions_that_disagree_confirm_nothing():
    split = steady(1, 1, 1.3, 1.3, 1.3)
    assert not judge("kernel", split, split, THRESHOLD).slower
