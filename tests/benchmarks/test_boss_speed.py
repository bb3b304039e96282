"""Forward for a pair, beside the C++ that Machine Boss generates for the same model."""

import ctypes
import itertools
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import fastehmm
from support.models import TKF91
from support.problems import pairs_at_own_lengths, relatives

BOSS, COMPILER = shutil.which("boss"), shutil.which("c++") or shutil.which("g++")
pytestmark = pytest.mark.skipif(not (BOSS and COMPILER), reason="needs boss and a C++ compiler")

LENGTH = 0.3
MODEL = fastehmm.Model(
    fastehmm.compose(fastehmm.Tree([-1, 0], [None, LENGTH]), TKF91), fastehmm.jc69()
)
PEER_RESIDUES = 2000  # its cost a cell is flat, and its integer logarithms have a limited range
ENTRY = 'extern "C" double forward(char* x, char* y) { return computeForward(x, y, {}); }\n'


def smallest_machine():
    """TKF91 leaves S, M and I alike, so only a deletion needs a state of its own."""
    root, branch = TKF91.root(), TKF91.branch(LENGTH)
    start, _, wait, match, delete, insert = map(branch.types.index, "SEWMDI")
    tau, more = branch.weights, root.weights[root.types.index("S")][root.types.index("I")]
    substitution = fastehmm.jc69().transition_probabilities(LENGTH).reshape(4, 4) / 4

    def arcs(state):
        absorbs = tau[state][wait] * more
        for (i, x), (j, y) in itertools.product(enumerate("ACGT"), repeat=2):
            weight = absorbs * tau[wait][match] * substitution[i, j]
            yield {"to": 0, "in": x, "out": y, "weight": weight}
        for x in "ACGT":
            yield {"to": 0, "out": x, "weight": tau[state][insert] / 4}
            yield {"to": 1, "in": x, "weight": absorbs * tau[wait][delete] / 4}
        yield {"to": 2, "weight": tau[state][wait] * (1 - more)}

    states = [{"n": n, "trans": list(arcs(state))} for n, state in enumerate((start, delete))]
    return {"state": [*states, {"n": 2}]}


@pytest.fixture(scope="module")
def generated_forward(tmp_path_factory):
    home = Path(BOSS).resolve().parents[1]
    headers = [
        f for f in (home / "src", home / "include/machineboss") if (f / "softplus.h").exists()
    ]
    if not headers:
        pytest.skip("Machine Boss's softplus.h is not beside boss")
    folder = tmp_path_factory.mktemp("boss")
    (folder / "machine.json").write_text(json.dumps(smallest_machine()))
    options = ["--cpp64", "--inseq", "string", "--outseq", "string", "--codegen", folder]
    subprocess.run([BOSS, folder / "machine.json", *options], check=True)
    # As one unit, so that the compiler can inline each cell's function.
    whole = "".join(f'#include "{part.name}"\n' for part in sorted(folder.glob("*.cpp")))
    (folder / "whole.cc").write_text(whole + ENTRY)
    options = ["-std=c++11", "-O3", "-shared", "-fPIC", "-fno-semantic-interposition", "-w"]
    command = [COMPILER, *options, "-I", headers[0], "whole.cc", "-o", "forward.so"]
    subprocess.run(command, cwd=folder, check=True)
    forward = ctypes.CDLL(str(folder / "forward.so")).forward
    forward.restype = ctypes.c_double
    return lambda x, y: forward(x.encode(), y.encode())


@pytest.mark.parametrize("residues", [1000, 20_000])
def test_forward(compare, side, generated_forward, residues):
    ours = relatives(residues, 2)
    theirs = [sequence[:PEER_RESIDUES] for sequence in ours]
    got = compare(
        f"Forward, 2 x {residues:,} residues, a cell / Machine Boss, compiled",
        lambda: MODEL.log_likelihood(dict(enumerate(ours))),
        lambda: generated_forward(*theirs),
        target=7,
        work=[(len(x) + 1) * (len(y) + 1) for x, y in (ours, theirs)],
        rounds=3 if residues > PEER_RESIDUES else None,
    )
    if side == "baseline" or ours == theirs:
        # Machine Boss rounds each logarithm to 1e-4.
        assert got == pytest.approx(MODEL.log_likelihood(dict(enumerate(theirs))), rel=2e-4)
    else:
        assert -4 * residues < got < -residues


def test_many_short_pairs(compare, generated_forward):
    """Only ours is given a length for each pair, and so must work out each one's weights."""
    pairs, _ = pairs_at_own_lengths(2000, 50)
    lengths = LENGTH + 1e-9 * np.arange(len(pairs))
    got = compare(
        "Forward, 2,000 pairs of 50 / Machine Boss, compiled",
        lambda: fastehmm.pair_log_likelihoods(pairs, lengths, fastehmm.Parameters(indel=TKF91)),
        lambda: [generated_forward(*pair) for pair in pairs],
        target=7,
        rounds=3,
    )
    expected = MODEL.log_likelihoods(dict(enumerate(pair)) for pair in pairs)
    np.testing.assert_allclose(got, expected, rtol=2e-4)
