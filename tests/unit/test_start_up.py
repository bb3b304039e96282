"""A small family needs no heavy library, and what stands in for each agrees with it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import leaves_list, linkage

from fastehmm.trees._pair_sums import add_shared, weighed
from fastehmm.trees.linkage import average_linkage, leaf_order

PROTEINS = Path(__file__).resolve().parents[2] / "examples" / "proteins.fa"
PROGRAM = """
import sys
from fastehmm.cli import main

for words in (
    ["align", sys.argv[1], "--gamma", "fit", "--effort", "0.1", "--outgroup", "out1", "-o", "a"],
    ["reconstruct", "a/alignment.fa", "--tree", "a/tree.nwk", "-o", "b"],
    ["ancestor", "b", "node2", "--altall"],
):
    main(words, standalone_mode=False)
print("heavy:", sorted(sys.modules.keys() & {"scipy", "dendropy", "Bio", "skbio", "pandas"}))
"""


def test_a_small_family_s_imports(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM, PROTEINS], cwd=tmp_path)
    assert printed.splitlines()[-1] == b"heavy: []"


@pytest.mark.parametrize("size", [2, 3, 9, 60])
@pytest.mark.parametrize("levels", [1, 3, 10**9])
def test_average_linkage_is_scipy_s_in_ties_too(size, levels):
    distances = np.random.default_rng(size).integers(0, levels, (size, size)) / 7
    theirs = linkage(distances[np.triu_indices(size, 1)], "average")
    ours = average_linkage(distances)
    np.testing.assert_allclose(ours, theirs[:, :3], rtol=1e-14)
    assert leaf_order(ours) == leaves_list(theirs).tolist()


@pytest.mark.parametrize("entries", [0, 1, 200])
def test_shared_words(entries):
    owners, words = np.random.default_rng(0).integers(0, [[7], [30]], (2, entries))
    holds, shared = np.zeros((7, 30)), np.ones((7, 7))
    holds[owners, words] = 1
    add_shared(shared, owners, words.astype(np.uint64))
    np.testing.assert_array_equal(shared, 1 + holds @ holds.T)
    with pytest.raises(ValueError, match="do not fit"):
        add_shared(shared, np.array([7]), np.array([0]))


def test_weighed_counts():
    draw = np.random.default_rng(0)
    counts, table = draw.integers(0, 3, (5, 9)), draw.random((9, 4))
    np.testing.assert_allclose(weighed(counts, table), counts @ table)
    with pytest.raises(ValueError, match="do not fit"):
        weighed(counts, table[1:])
