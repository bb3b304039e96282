"""Trees beside FastTree's, from the true alignments of simulated families.

FastTree is told that all sites have one rate, as they do, and fastehmm is not.
"""

import shutil
import subprocess
import time
from collections import defaultdict

import numpy as np
import pytest

import fastehmm
from fastehmm.aligning.leaves import Leaves
from fastehmm.aligning.start import on_a_tree
from fastehmm.history.options import Options
from support import indelible
from support.accuracy import residue_mask, unaligned
from support.indelible import KINDS, needs_indelible
from support.trees import has_true_root, joined_tree, length_error, split_error

pytestmark = [
    needs_indelible,
    pytest.mark.skipif(not shutil.which("fasttree"), reason="no fasttree on PATH"),
]


def joined(rows, kind):
    return joined_tree(rows, fastehmm.hky() if kind.dna else fastehmm.lg())


def revised(rows, kind):
    star = fastehmm.Tree([-1] + [0] * len(rows), names=[None, *rows])
    alphabet = fastehmm.DNA if kind.dna else fastehmm.PROTEIN
    leaves = Leaves.of(star, alphabet, dict(enumerate(unaligned(rows).values(), 1)))
    columns = dict(zip(rows, map(np.flatnonzero, residue_mask(rows, rows)), strict=True))
    return on_a_tree(leaves, columns, fastehmm.Parameters(), Options(), True).leaves.tree


def fasttree(rows, kind):
    options = ["-quiet", "-nosupport", "-nocat", *(["-nt", "-gtr"] if kind.dna else ["-lg"])]
    fasta = "".join(f">{name}\n{row}\n" for name, row in rows.items())
    return fastehmm.parse_tree(
        subprocess.check_output(["fasttree", *options], input=fasta, text=True)
    )


@pytest.mark.parametrize(("leaves", "seeds"), [(8, 16), (32, 4), (128, 2)])
def test_splits_lengths_and_roots(leaves, seeds, figure, request, tmp_path):
    if leaves > 8 and not request.config.getoption("large"):
        pytest.skip("needs --large")
    runs = defaultdict(list)
    for kind, seed in ((kind, seed) for kind in KINDS for seed in range(11, 11 + seeds)):
        rows, _ = indelible.simulate(tmp_path, kind, leaves, seed)
        truth = fastehmm.read_tree(tmp_path / "tree.nwk")
        for method in joined, revised, fasttree:
            began = time.perf_counter()
            tree, seconds = method(rows, kind), time.perf_counter() - began
            root = np.nan if method is fasttree else has_true_root(truth, tree)
            runs[method].append(
                (seconds, split_error(truth, tree), length_error(truth, tree), root)
            )
    means = {method: np.mean(each, axis=0) for method, each in runs.items()}
    for method, each in means.items():
        layout = "{:6.2f} s  splits missed {:.3f}  length error {:.3f}  true root {:.2f}"
        figure(f"{leaves:3} leaves, {method.__name__:9}" + layout.format(*each))
    assert means[revised][2] < means[joined][2]
