import math
import re
import signal
import subprocess
import sys

import pytest

import fastehmm
from fastehmm.cli import progress
from support.command import refusal_of, result_of, run
from support.problems import relatives


@pytest.fixture
def family(tmp_path):
    def write(tree="(a:0.1,b:0.2);", **sequences):
        (tmp_path / "tree.nwk").write_text(tree)
        (tmp_path / "seqs.fa").write_text("".join(f">{n}\n{s}\n" for n, s in sequences.items()))
        return "likelihood", tmp_path / "seqs.fa", "--tree", tmp_path / "tree.nwk"

    return write


@pytest.mark.parametrize(
    ("options", "indel", "substitution"),
    [
        ("", fastehmm.indel_model(dna=True, mean_length=5), fastehmm.jc69()),
        (
            "--indel tkf91 --ins-rate 0.2 --del-rate 0.1 --root-length 9 --subst hky --kappa 4",
            fastehmm.TKF91(0.2, 0.1, 9),
            fastehmm.hky(4),
        ),
        (
            "--indel h20 --extension 0.3 --subst gtr --exchangeabilities 1,2,3,4,5,6 "
            "--frequencies .1,.2,.3,.4 --gamma 0.5",
            fastehmm.H20(0.05, 0.05, 0.3, 0.3, 5),
            fastehmm.gtr([1, 2, 3, 4, 5, 6], [0.1, 0.2, 0.3, 0.4]).with_gamma(0.5),
        ),
        (
            "--indel affine --alphabet protein",
            fastehmm.Affine(0.01, 0.01, 0.65, 0.65, 5),
            fastehmm.lg(),
        ),
    ],
)
def test_the_command_is_the_library(family, options, indel, substitution):
    sequences = {"a": "ACGTTA", "b": "AGTC"}
    model = fastehmm.Model(fastehmm.compose("(a:0.1,b:0.2);", indel), substitution)
    result = result_of(*family(**sequences), *options.split())
    assert result["log_likelihood"] == model.log_likelihood(sequences)
    assert result["alphabet"] == substitution.alphabet.name


def test_it_says_which_alphabet_it_read(family):
    done = run(*family(a="MKVLEF", b="MKLEF"))
    assert done.stderr == "note: read the sequences as protein\n"
    assert done.stdout.startswith("log_likelihood\t-")


def test_a_band_gives_a_lower_bound(family):
    arguments = family(**dict(zip("ab", relatives(80, 2), strict=True)))
    whole, banded = result_of(*arguments), result_of(*arguments, "--band", 1)
    assert banded["log_likelihood"] < whole["log_likelihood"]
    assert (whole["exact"], banded["exact"]) == (True, False)


def test_differing_sisters_at_distance_zero(family):
    assert "raised to 1e-08" in run(*family("(a:0,b:0);", a="AC", b="AG")).stderr
    assert "raised" not in run(*family("(a:0,b:0);", a="AC", b="AC")).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--subst lg", "--subst lg is for protein"),
        ("--kappa 3", "jc69 takes no --kappa"),
        ("--subst hky --frequencies a,b", "--frequencies"),
        ("--gamma 0", "gamma shape"),
        ("--indel affine --ins-rate 0 --del-rate 0", "probability zero"),
    ],
)
def test_bad_options(family, options, message):
    assert message in refusal_of(*family(a="ACG", b="AC"), *options.split())


def test_too_many_sequences_are_refused_with_a_way_out(family):
    names = [f"t{i}" for i in range(12)]
    tree = "(" + ",".join(f"{name}:0.1" for name in names) + ");"
    message = refusal_of(*family(tree, **dict.fromkeys(names, "ACGT" * 30)))
    assert re.search(r"9.85e\+24 cells .* Use fewer", message)


def test_a_long_run_shows_progress(family, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    assert "likelihood 100%" in run(*family(a="ACG", b="AC")).stderr


def test_ctrl_c_stops_a_kernel(family):
    arguments = family(a="ACGT" * 50_000, b="AGCT" * 50_000)  # minutes of work
    command = [sys.executable, "-Im", "fastehmm", *map(str, arguments)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while process.stderr.read(1) not in (b"%", b""):
                pass
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=10)
        finally:
            process.kill()
    assert (process.returncode, output) == (1, b"")
    assert errors.endswith(b"Aborted!\n")


def test_real_proteins(shared, tmp_path):
    records = (shared / "real" / "gp120.fa").read_text().split(">")
    (tmp_path / "two.fa").write_text(">".join(records[:3]))
    tree = shared / "real" / "gp120.tree.nh"
    result = result_of("likelihood", tmp_path / "two.fa", "--tree", tree, "--prune")
    unrelated = (501 + 487) * math.log(1 / 20)
    assert unrelated + 300 < result["log_likelihood"] < unrelated / 2
