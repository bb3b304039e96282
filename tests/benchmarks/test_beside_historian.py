"""Whole commands beside Historian's, on simulated families that no constant was tuned on.

Historian is told the true model, and fastehmm is not, unless a line says "given".
"""

import json
import shutil
from collections import defaultdict

import numpy as np
import pytest

import fastehmm
from support import indelible
from support.accuracy import ancestor_edits, f1, rows_in
from support.indelible import EXTENSION, FREQUENCIES, KAPPA, KINDS, needs_indelible
from support.measure import FASTEHMM, measured

pytestmark = [
    needs_indelible,
    pytest.mark.skipif(not shutil.which("historian"), reason="no historian on PATH"),
]
SEEDS = (11, 12, 13)


def told(kind):
    """Historian's options for the true model."""
    gaps = ["-gaprate", kind.indel_rate, "-gapextprob", EXTENSION]
    return ["-model", "hky.json", *gaps] if kind.dna else ["-preset", "lg", *gaps]


def hky_for_historian():
    model = fastehmm.hky(KAPPA, [FREQUENCIES[base] for base in "ACGT"])
    rates = {
        a: {b: rate for b, rate in zip("acgt", row, strict=True) if a != b}
        for a, row in zip("acgt", model.rate_matrix.tolist(), strict=True)
    }
    shares = dict(zip("acgt", model.frequencies.tolist(), strict=True))
    gaps = dict.fromkeys(("insrate", "delrate", "insextprob", "delextprob"), 0.5)
    return {"alphabet": "acgt", "wildcard": "n", "rootprob": shares, "subrate": rates, **gaps}


def commands(kind, leaves):
    """By title. Each leaves its history, if it makes one, in out/history.fa."""
    ours = ["--tree", "tree.nwk", "-o", "out"]
    theirs = ["-tree", "tree.nwk", *told(kind)]
    recon = ["historian", "recon", *theirs, "-ancseq", "-output", "fasta"]
    fixed = ["-guide", "aligned.fa", "-band", 0]
    rates = ["--ins-rate", kind.indel_rate, "--del-rate", kind.indel_rate, "--extension", EXTENSION]
    hky = ["hky", "--kappa", KAPPA, "--frequencies", ",".join(str(FREQUENCIES[b]) for b in "ACGT")]
    given = ["--indel", "h20", *rates, "--subst", *(hky if kind.dna else ["lg"])]
    found = {
        "align": [*FASTEHMM, "align", "unaligned.fa", *ours],
        "align --samples 100": [*FASTEHMM, "align", "unaligned.fa", *ours, "--samples", 100],
        "historian -seqs": [*recon, "-seqs", "unaligned.fa"],
        "historian -seqs -refine": [*recon, "-seqs", "unaligned.fa", "-refine"] * (leaves < 128),
        "reconstruct": [*FASTEHMM, "reconstruct", "aligned.fa", *ours],
        "reconstruct, given": [*FASTEHMM, "reconstruct", "aligned.fa", *ours, *given],
        "historian -guide -band 0": [*recon, *fixed],
        "fit --indel h20": [*FASTEHMM, "fit", "aligned.fa", "--tree", "tree.nwk", "--indel", "h20"],
        "historian fit -band 0": ["historian", "fit", *theirs, *fixed],
    }
    return {title: command for title, command in found.items() if command}


@pytest.mark.parametrize("leaves", [8, 32, 128])
def test_time_memory_and_accuracy(leaves, figure, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hky.json").write_text(json.dumps(hky_for_historian()))
    history, runs = tmp_path / "out" / "history.fa", defaultdict(list)
    history.parent.mkdir()
    for kind, seed in ((kind, seed) for kind in KINDS for seed in SEEDS):
        truth, ancestors = indelible.simulate(tmp_path, kind, leaves, seed)
        for title, command in commands(kind, leaves).items():
            cost = measured(command, history if command[0] == "historian" else tmp_path / "printed")
            rows = None if "fit" in title else rows_in(history)
            scores = (f1(truth, rows), ancestor_edits(ancestors, rows)) if rows else (np.nan,) * 2
            runs[title].append((*cost, *scores))
    for title, each in runs.items():
        layout = "{:6.2f} s {:4.0f} MB  F1 {:.3f}  ancestor edits {:5.2f}"
        figure(f"{leaves:3} leaves, {title:25}" + layout.format(*np.mean(each, axis=0)))
    assert all(score == 1 for _, _, score, _ in runs["reconstruct"])
