"""The pieces that turn sampled alignments into one."""

import math

import numpy as np
import pytest

from fastehmm import Tree
from fastehmm.aligning.consensus import agreement, consensus
from fastehmm.aligning.sampled import split_r_hat
from fastehmm.aligning.sampler import Draw


def draw_of(*rows):
    places = [c for row in rows for c, letter in enumerate(row) if letter != "-"]
    starts = np.cumsum([0, 0, *(row.count("x") for row in rows)])
    return Draw(np.array(places), starts, len(rows[0]), 0)


def test_the_consensus_follows_the_majority_and_says_how_large_it_was():
    draws = [draw_of("xxx", "xxx", "x-x")] * 3 + [draw_of("xxx", "xxx", "xx-")]
    columns = consensus(Tree([-1, 0, 0, 0]), draws)
    assert [columns[n].tolist() for n in (1, 2, 3)] == [[0, 1, 2], [0, 1, 2], [0, 2]]
    same, pairs = agreement(columns, [draw.columns((1, 2, 3)) for draw in draws])
    assert same.mean(axis=0) == pytest.approx([1, 3 / 4, 3 / 4])
    assert pairs.mean(axis=0) == pytest.approx([1, 1, 3 / 4 + 1 / 12])


def test_r_hat_tells_mixed_chains_from_stuck_and_drifting_ones():
    noise = np.random.default_rng(0).normal(size=(4, 400))
    assert split_r_hat(noise) == pytest.approx(1, abs=0.01)
    assert split_r_hat(noise + np.arange(4)[:, None]) > 1.4
    assert split_r_hat(noise + np.linspace(0, 5, 400)) > 1.3
    assert math.isnan(split_r_hat([[1, 2, 3]]))
