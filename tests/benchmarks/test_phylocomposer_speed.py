"""The command and the Forward algorithm, beside DART's phylocomposer."""

import math
import subprocess
import time
from random import Random

import pytest

import fastehmm
from support.measure import FASTEHMM, measured
from support.models import balanced, star
from support.phylocomposer import DART, bits, darts, needs_dart, ours, saved, tkf91_file

pytestmark = needs_dart

OURS = [*FASTEHMM, "phylocomposer"]
SIX_LEAVES = [-1, 0, 1, 2, 2, 1, 0, 6, 7, 7, 6]


def file_of(parents, residues=0):
    tree = fastehmm.Tree(parents, [0.1 + 0.07 * n for n in range(len(parents))])
    rng = Random(0)
    sequences = [rng.choices("ACGT", k=residues) for _ in tree.leaves] if residues else ()
    return tkf91_file(tree, sequences)


def printed_transitions(path):
    with path.open() as output:
        return sum(line.startswith(" (transition (from (") for line in output)


def test_six_leaves(compare, side, tmp_path):
    with saved(file_of(SIX_LEAVES)) as path:

        def run(program):
            with (tmp_path / "output").open("wb") as output:
                subprocess.run([*program, path], stdout=output, check=True)

        compare(
            "phylocomposer, six leaves, whole command / DART",
            lambda: run(OURS),
            lambda: run([DART]),
            target=30,
            rounds=5 if side == "ours" else 1,
        )
    assert printed_transitions(tmp_path / "output") == 102_434


def test_six_leaves_memory(figure, tmp_path):
    megabytes = []
    with saved(file_of(SIX_LEAVES)) as path:
        for program in (OURS, [DART]):
            megabytes.append(measured([*program, path], tmp_path / "output").megabytes)
            assert printed_transitions(tmp_path / "output") == 102_434
    figure(
        "phylocomposer, six leaves, peak memory: {:.0f} MB, DART {:.0f} MB, ".format(*megabytes)
        + f"{megabytes[1] / megabytes[0]:.1f}x less (target 4x)"
    )


@pytest.mark.parametrize(
    ("title", "parents", "residues", "dart_residues", "target"),
    [("three-leaf star", star(3), 200, 50, 1500), ("four leaves", balanced(4), 40, 9, 4000)],
    ids=["star", "four"],
)
def test_forward(compare, side, title, parents, residues, dart_residues, target):
    with saved(file_of(parents, residues)) as path:
        long = fastehmm.read_phylocomposer(path)
    short, leaves = file_of(parents, dart_residues), len(long.tree.leaves)
    dart_work = (dart_residues + 1) ** leaves
    if side == "baseline":
        # Dividing the whole run by more work leaves what -f adds to the time of composing.
        composing, whole = (seconds(short, *flags) for flags in (["-nb"], ["-nb", "-f"]))
        dart_work /= 1 - composing / whole
    got = compare(
        f"Forward, {title}, a cell / DART",
        lambda: long.model.log_likelihood(long.sequences),
        lambda: darts(short, "-nb", "-f"),
        target=target,
        work=((residues + 1) ** leaves, dart_work),
        rounds=5 if side == "ours" else 1,
    )
    if side == "ours":
        assert -math.inf < got < 0
    else:
        assert bits(got, "forward-bits") == pytest.approx(
            bits(ours(short, "-nt", "-f"), "forward-bits"), rel=0.01
        )


def seconds(text, *flags):
    start = time.perf_counter()
    darts(text, *flags)
    return time.perf_counter() - start
