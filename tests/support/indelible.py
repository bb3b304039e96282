"""Families simulated by INDELible, which shares no code or indel model with fastehmm."""

import itertools
import re
import shutil
import subprocess
from random import Random
from typing import NamedTuple

import numpy as np
import pytest

import fastehmm
from support.accuracy import residue_mask, rows_in, unaligned

needs_indelible = pytest.mark.skipif(not shutil.which("indelible"), reason="no indelible on PATH")
KAPPA, FREQUENCIES = 2.5, {"T": 0.3, "C": 0.2, "A": 0.3, "G": 0.2}
EXTENSION = 2 / 3


class Kind(NamedTuple):
    dna: bool
    height: float
    indel_rate: float
    bias: float = 1.0
    """Deletions for each insertion. `indel_rate` is the geometric mean of their rates."""

    @property
    def rates(self):
        return self.indel_rate / self.bias**0.5, self.indel_rate * self.bias**0.5


KINDS = [
    Kind(False, 0.5, 0.02),
    Kind(False, 1, 0.03),
    Kind(True, 0.25, 0.04),
    Kind(True, 0.5, 0.05),
]


def yule_tree(leaves, height, rng):
    """Newick text. Each branch has a rate of its own, so that there is no clock."""
    waits = list(itertools.accumulate(rng.expovariate(k) for k in range(leaves, 1, -1)))
    clades = [(f"t{n}", 0.0) for n in range(leaves)]
    for age in (height * wait / waits[-1] for wait in waits):
        pair = [clades.pop(rng.randrange(len(clades))) for _ in range(2)]
        lengths = [max((age - below) * rng.lognormvariate(0, 0.3), 1e-4) for _, below in pair]
        clades.append((f"({pair[0][0]}:{lengths[0]:.6f},{pair[1][0]}:{lengths[1]:.6f})", age))
    return clades[0][0] + ";"


def simulate(folder, kind, leaves, seed, length=300):
    """Writes tree.nwk, aligned.fa and unaligned.fa. Returns the true leaves and ancestors."""
    rng = Random(f"{tuple(kind)} {leaves} {seed}")
    frequencies = " ".join(map(str, FREQUENCIES.values()))
    (folder / "control.txt").write_text(f"""
        [TYPE] {"NUCLEOTIDE" if kind.dna else "AMINOACID"} 1
        [SETTINGS] [ancestralprint] SAME [output] FASTA [randomseed] {rng.randrange(10**6)}
        [MODEL] m [submodel] {f"HKY {KAPPA} [statefreq] {frequencies}" if kind.dna else "LG"}
        [indelmodel] NB {EXTENSION} 1 [insertrate] {kind.rates[0]} [deleterate] {kind.rates[1]}
        [TREE] t {yule_tree(leaves, kind.height, rng)}
        [PARTITIONS] p [t m {length}]
        [EVOLVE] p 1 out
    """)
    subprocess.run("indelible", cwd=folder, input=b"", capture_output=True, check=True)
    newick = re.findall(r"\(.*ROOT", (folder / "trees.txt").read_text())[-1] + ";"
    (folder / "tree.nwk").write_text(newick)
    tree, rows = fastehmm.parse_tree(newick), rows_in(next(folder.glob("out_TRUE*")))
    names = [tree.names[n] for n in tree.leaves]
    seen = residue_mask(rows, names).any(axis=0)
    ancestors = unaligned({name: row for name, row in rows.items() if name not in names})
    aligned = {name: "".join(np.array(list(rows[name]))[seen]) for name in names}
    for file, records in (("aligned.fa", aligned), ("unaligned.fa", unaligned(aligned))):
        (folder / file).write_text("".join(f">{n}\n{row}\n" for n, row in records.items()))
    return aligned, ancestors
