"""The lattice beside the reference and beside itself. Peers have files of their own."""

import functools
import subprocess
import sys

import pytest

import fastehmm
from support.models import balanced, built, star
from support.problems import built_in_problem, relatives


@functools.cache
def workload(leaves, length, indel="tkf91", kind="DNA"):
    """Simulated relatives, and a model that has compiled what they need."""
    substitution = fastehmm.hky() if kind == "DNA" else fastehmm.lg()
    alphabet = substitution.alphabet
    indels = fastehmm.indel_model(indel, dna=kind == "DNA", mean_length=length)
    ehmm = built(star(leaves) if leaves < 4 else balanced(leaves), indels)
    sequences = relatives(length, leaves, alphabet)
    if kind == "profiles":
        sequences = [alphabet.profiles[alphabet.encode(s)] + 0.01 for s in sequences]
    return fastehmm.Model(ehmm, substitution), dict(zip(ehmm.tree.leaves, sequences, strict=True))


@pytest.mark.parametrize(
    "case",
    [
        (2, 1000, "tkf91", "DNA"),
        (2, 20_000, "tkf91", "DNA"),
        *((2, 1000, indel, kind) for indel in ("tkf92", "h20") for kind in ("DNA", "protein")),
        (2, 1000, "tkf91", "protein"),
        (2, 1000, "tkf91", "profiles"),
        (2, 1000, "tkf92", "profiles"),
        (3, 200, "tkf91", "DNA"),
        (4, 40, "tkf91", "DNA"),
    ],
    ids=str,
)
def test_forward(benchmark, figure, case):
    model, sequences = workload(*case)
    cells = (case[1] + 1) ** case[0]
    benchmark.group = "forward"
    rounds = 2 if cells > 10**8 else 4 if case[0] > 2 else 30
    got = benchmark.pedantic(model.log_likelihood, (sequences,), rounds=rounds)
    alone = [model.log_likelihood({leaf: sequence}) for leaf, sequence in sequences.items()]
    assert sum(alone) < got < min(alone)  # as they are related, but not the same
    if case[2] != "h20":  # TKF's models read the same from either end
        backwards = {leaf: sequence[::-1] for leaf, sequence in sequences.items()}
        assert got == pytest.approx(model.log_likelihood(backwards), rel=1e-10)
    if benchmark.stats:
        title = "Forward, {} x {:,}, {}, {}".format(*case)
        figure(f"{title}: {benchmark.stats.stats.min / cells * 1e9:.2f} ns a cell")


@pytest.mark.parametrize("case", [(2, 1000), (2, 5000), (2, 1000, "tkf92"), (3, 150)], ids=str)
@pytest.mark.parametrize(
    ("method", "most"), [("viterbi", 2), ("sample", 2), ("posteriors", 4), ("counts", 4)]
)
def test_beyond_forward(compare, side, method, most, case):
    model, sequences = workload(*case)
    got = compare(
        f"{method} / Forward, {case[0]} x {case[1]:,}, {case[2] if case[2:] else 'tkf91'}",
        lambda: getattr(model, method)(sequences),
        lambda: model.log_likelihood(sequences),
        target=1 / most,
        rounds=20 if case[1] == 1000 else 4,
    )
    total = model.log_likelihood(sequences)
    if side == "ours" and method in ("viterbi", "sample"):
        history = got if method == "viterbi" else got[0]
        rows = history.alignment()
        assert {rows[leaf].replace("-", "") for leaf in sequences} == set(sequences.values())
        assert 2 * total < history.log_probability < total
    else:
        assert (got.log_likelihood if side == "ours" else got) == pytest.approx(total, rel=1e-10)


@pytest.mark.parametrize("case", [(2, 10_000), (3, 250)], ids=str)
def test_one_lattice_on_two_threads(compare, case):
    model, sequences = workload(*case)
    got = compare(
        f"Forward, {case[0]} x {case[1]:,}, two threads / one",
        lambda: model.log_likelihood(sequences, threads=2),
        lambda: model.log_likelihood(sequences),
        target=1.7,
        rounds=3,
    )
    assert got == model.log_likelihood(sequences)


@pytest.mark.parametrize("length", [100, 300])
def test_many_lattices_on_two_threads(compare, length):
    model, sequences = workload(2, length, "tkf92")
    families = [sequences] * (20_000_000 // (length + 100) ** 2)
    got = compare(
        f"Forward, many pairs of {length}, two threads / one",
        lambda: model.log_likelihoods(families, threads=2),
        lambda: model.log_likelihoods(families),
        target=1.7,
        rounds=4,
    )
    assert list(set(got)) == [pytest.approx(model.log_likelihood(sequences), rel=1e-14)]


def test_a_small_lattice(compare):
    model, sequences = workload(2, 30)
    plain = built_in_problem(model.ehmm, fastehmm.hky(), sequences).lattice()
    got = compare(
        "Forward, 2 x 30 / reference",
        lambda: model.log_likelihood(sequences),
        lambda: plain.fill(fastehmm.reference.logspace.log_sum)[30, 30][plain.end],
        target=100,
    )
    assert got == pytest.approx(plain.log_likelihood())


PEAK = """
import random, resource, fastehmm
rng = random.Random(0)
a = rng.choices("ACGT", k=20_000)
b = [rng.choice("ACGT") if rng.random() < 0.2 else x for x in a]
indels = fastehmm.indel_model(dna=True, mean_length=20_000)
model = fastehmm.Model(fastehmm.compose("(a:0.1,b:0.1);", indels), fastehmm.jc69())
model.posteriors({"a": "".join(a), "b": "".join(b)}).alignment()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak in Linux's units")
def test_memory_of_posteriors(benchmark, figure):
    peak = int(
        benchmark.pedantic(subprocess.check_output, ([sys.executable, "-Werror", "-Ic", PEAK],))
    )
    assert 1000 * peak < 8 * 20_000**2  # less than one number a cell
    figure(f"posteriors, 2 x 20,000, tkf92: peak memory is {peak / 1e6:.2f} GB (target 1 GB)")
