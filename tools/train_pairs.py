"""Trains the proteins' constants in fastehmm/aligning/pairwise/constants.json, in about 8 minutes.

    python tools/train_pairs.py balibase.tar.xz folds.tsv

The archive has a NAME.ref for each set: aligned FASTA whose core columns are in upper case. The
table gives each set's family. The families are dealt into three folds, and the first is held out.
Each round's constants are searched one at a time, for the accuracy of pairs of distant sequences.
"""

import json
import math
import sys
import tarfile
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser

import fastehmm
from fastehmm.aligning.pairwise.features import Features
from fastehmm.aligning.pairwise.guide import Guide
from fastehmm.aligning.pairwise.pair_model import pair_model
from fastehmm.aligning.pairwise.relatives import Sites
from fastehmm.aligning.pairwise.rounds import Constants, Rounds
from fastehmm.ehmm.arrays import Floats, Integers

TARGET = Path(__file__).parents[1] / "fastehmm/aligning/pairwise/constants.json"
# Where each starts, and its step.
SEARCHED = {
    "distance": (math.log(2.4), 0.25),
    "match": (0, 0.05),
    "short_turn": (0, 0.3),
    "short_oily": (0, 0.3),
    "open_short": (math.log(0.0072), 0.4),
    "extend_short": (math.log(0.4), 0.25),
    "open_long": (math.log(0.0008), 0.5),
    "extend_long": (math.log(0.9), 0.03),
    "face": (0, 0.05),
    "helix": (0, 0.2),
    "match_oily": (0, 0.06),
    "match_turn": (0, 0.06),
    "open_flank": (math.log(0.03), 0.7),
    "extend_flank": (math.log(0.97), 0.015),
    "same": (0, 0.2),
    "match_end": (0, 0.12),
    "both_flanks": (math.log(0.1), 1),
}
WITH_RELATIVES = {"sharpen": (0, 0.25), "short_breaks": (0, 0.7), "match_gaps": (0, 0.3)}
FIXED = {"swap": math.log(0.1), "apart": math.log(0.01), "relative": 0.3}
PAIRS_A_SET, MOST_CELLS, WORTH_A_STEP = 10, 250_000, 0.0004


class Case(NamedTuple):
    name: str
    rounds: Rounds
    core: Integers
    """Sequence x core column: the position, or -1."""
    pairs: Integers
    weight: float
    is_held_out: bool


def cases(archive: Path, table: Path) -> Iterator[Case]:
    family_of = dict(line.split() for line in table.read_text().splitlines()[1:])
    sizes, loads, held_out = Counter(family_of.values()), [0, 0, 0], set()
    for family in sorted(sizes, key=lambda family: (-sizes[family], int(family))):
        fold = loads.index(min(loads))
        loads[fold] += sizes[family]
        held_out |= {family} if fold == 0 else set()
    with tarfile.open(archive) as tar:
        files = {m.name: tar.extractfile(m) for m in tar if m.name.endswith(".ref")}
        texts = {name.removesuffix(".ref"): file.read() for name, file in files.items() if file}
    for name, text in sorted(texts.items()):
        rows = np.array([list(row) for _, row in SimpleFastaParser(StringIO(text.decode()))])
        is_residue = np.strings.isalpha(rows)
        codes = [fastehmm.PROTEIN.encode("".join(row[np.strings.isalpha(row)])) for row in rows]
        core = np.where(np.strings.isupper(rows), is_residue.cumsum(axis=1) - 1, -1)
        pairs, family = distant_pairs(rows, core, is_residue.sum(axis=1)), family_of[name]
        rounds = Rounds(codes, fastehmm.PROTEIN)
        yield Case(name, rounds, core, pairs, sizes[family] ** -0.5, family in held_out)


def distant_pairs(rows: np.typing.NDArray[np.str_], core: Integers, sizes: Integers) -> Integers:
    a, b = np.triu_indices(len(rows), 1)
    both = (core[a] >= 0) & (core[b] >= 0)
    identity = ((rows[a] == rows[b]) & both).sum(axis=1) / both.sum(axis=1).clip(1)
    is_fit = (sizes[a] * sizes[b] <= MOST_CELLS) & (both.sum(axis=1) > 5) & (identity < 0.35)
    return np.random.default_rng(0).permutation(np.column_stack([a, b])[is_fit])[:PAIRS_A_SET]


def accuracies(constants: Constants, every: list[Case], sites: list[list[Sites]]) -> Floats:
    """In training, and held out: mostly the share of core pairs found, partly their posteriors."""
    features = Features(constants, every[0].rounds.substitution)
    chosen = [
        (case, own, pair) for case, own in zip(every, sites, strict=True) for pair in case.pairs
    ]
    families = [
        dict(enumerate(features.profiles([own[n] for n in pair]))) for _, own, pair in chosen
    ]
    found = pair_model(constants, len(fastehmm.PROTEIN)).pair_posteriors(families)
    sums = np.zeros((2, 2))
    for (case, _, pair), entries in zip(chosen, found.entries, strict=True):
        true = case.core[pair][:, (case.core[pair] >= 0).all(axis=0)]
        partner = np.full(len(case.rounds.shares[pair[0]]), -1)
        partner[true[0]] = true[1]
        i, j = entries.best()
        right = 0.7 * np.count_nonzero(partner[i] == j)
        right += 0.3 * np.sqrt(entries.gains[partner[entries.first] == entries.second]).sum()
        sums[int(case.is_held_out)] += case.weight * right / true.shape[1], case.weight
    return sums[:, 0] / sums[:, 1]


def searched(
    start: Constants, steps: Constants, every: list[Case], sites: list[list[Sites]]
) -> Constants:
    best, scores = dict(start), accuracies(start, every, sites)
    for name, step in steps.items():
        before = best[name]
        for way in (step, -step):
            while best[name] == before or (best[name] - before) * way > 0:
                tried = best | {name: round(best[name] + way, 3)}
                if (theirs := accuracies(tried, every, sites))[0] < scores[0] + WORTH_A_STEP:
                    break
                best, scores = tried, theirs
        print(f"{name}\t{best[name]:.3f}\t{scores[0]:.4f}\theld out\t{scores[1]:.4f}", flush=True)
    return best


def main(archive: Path, table: Path) -> None:
    every = [case for case in cases(archive, table) if len(case.pairs)]
    start = {name: round(value, 3) for name, (value, _) in (SEARCHED | WITH_RELATIVES).items()}
    start |= {name: round(value, 3) for name, value in FIXED.items()}
    steps = {name: step for name, (_, step) in SEARCHED.items()}
    alone = [list(map(Sites.alone, case.rounds.shares)) for case in every]
    first = searched(start, steps, every, alone)
    aligned = ((case.rounds, case.rounds.first_under(first)) for case in every)
    sites = [rounds.sites(own, Guide(own.differences), first) for rounds, own in aligned]
    steps = {name: step for name, (_, step) in WITH_RELATIVES.items()} | steps
    found = {"protein 1": first, "protein 2": searched(first, steps, every, sites)}
    TARGET.write_text(json.dumps(json.loads(TARGET.read_text()) | found, indent=1) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
