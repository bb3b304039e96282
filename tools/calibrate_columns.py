"""Fits the columns' weights in fastehmm/aligning/calibration.json.

    python tools/calibrate_columns.py balibase.tar.xz folds.tsv

The arguments are those of train_pairs.py, and so is the fold that is held out. Every other set is
used, and only columns with a residue of its core are judged. INDELible supplies the simulated DNA.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import train_pairs
from logistic import FOLDS, bands, fitted, joined, save
from scipy.stats import mannwhitneyu

import fastehmm
from fastehmm.aligning.calibration import Weights, chances
from fastehmm.aligning.column_signs import column_signs
from fastehmm.aligning.pairwise.rounds import Rounds
from fastehmm.ehmm.arrays import Floats, Integers

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import indelible
from support.accuracy import residue_mask, unaligned

FAMILIES, FIRST_SEED = 180, 2000


class Judged(NamedTuple):
    """Some columns of one alignment."""

    signs: dict[str, Floats]
    outcomes: Floats
    is_held_out: bool


def judged(rounds: Rounds, true: Integers, is_held_out: bool) -> dict[str, Judged]:
    """`true` is each residue's column in the reference, or -1."""
    aligned = rounds.second(rounds.first(), [], 0)
    columns, is_core = np.concatenate(aligned.columns), true >= 0
    width = len(sizes := np.bincount(columns))
    keys, counts = np.unique_counts(true[is_core] * width + columns[is_core])
    there, here = np.divmod(keys, width)
    is_same = (counts == sizes[here]) & (counts == np.bincount(true[is_core])[there])
    whole, others = np.bincount(here, is_same, width), np.bincount(columns, ~is_core)
    offered = sizes * (sizes - 1) - others * (others - 1)
    pairs = np.bincount(here, counts * (counts - 1), width) / offered.clip(1)
    signs = dict(column_signs(aligned.columns, aligned.reliabilities))
    targets = {"whole": (whole, offered > 0), "pairs": (pairs, offered > 0)}
    if is_core.all():
        targets["alone"] = whole, sizes == 1
    return {
        name: Judged({sign: own[kept] for sign, own in signs.items()}, outcomes[kept], is_held_out)
        for name, (outcomes, kept) in targets.items()
    }


def structural(archive: Path, table: Path) -> Iterator[dict[str, Judged]]:
    for case in islice(train_pairs.cases(archive, table), 0, None, 2):
        true = [np.full(len(own), -1) for own in case.rounds.codes]
        for own, positions in zip(true, case.core, strict=True):
            own[positions[positions >= 0]] = np.flatnonzero(positions >= 0)
        yield judged(case.rounds, np.concatenate(true), case.is_held_out)


def simulated() -> Iterator[dict[str, Judged]]:
    for number in range(FAMILIES):
        kind, leaves = indelible.KINDS[2 + number % 2], (4, 8, 8, 16, 32)[number % 5]
        kind = kind._replace(height=kind.height * Random(number).uniform(0.5, 1.8))
        with TemporaryDirectory() as folder:
            rows, _ = indelible.simulate(Path(folder), kind, leaves, FIRST_SEED + number)
        codes = list(map(fastehmm.DNA.encode, unaligned(rows).values()))
        true = residue_mask(rows, rows).nonzero()[1]
        yield judged(Rounds(codes, fastehmm.DNA), true, number % FOLDS == 0)


def weights_for(title: str, every: Sequence[Judged]) -> Weights:
    def pooled(is_held_out: bool) -> tuple[dict[str, Floats], Floats]:
        some = [each for each in every if each.is_held_out == is_held_out]
        return joined(each.signs for each in some), np.concatenate([each.outcomes for each in some])

    weights, (signs, outcomes) = fitted(*pooled(False)), pooled(True)
    stated = chances(signs.items(), weights)
    right, wrong = stated[outcomes > 0.5], stated[outcomes <= 0.5]
    area = mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
    count = sum(each.is_held_out for each in every)
    print(f"{title}, {count} held out", f"AUC {area:.2f}", bands(stated, outcomes), sep="\t")
    return weights


def main(archive: Path, table: Path) -> None:
    for title, found, names in (
        ("simulated columns", simulated(), ("whole", "pairs", "alone")),
        ("structural columns", structural(archive, table), ("whole", "pairs")),
    ):
        every = list(found)
        save({title: {n: weights_for(f"{title}, {n}", [own[n] for own in every]) for n in names}})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
