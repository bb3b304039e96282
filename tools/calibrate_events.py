"""Fits the routes' weights in fastehmm/aligning/calibration.json, on families from INDELible.

    python tools/calibrate_events.py

Each family is aligned by each route, whichever it would take by itself. The figures printed are
cross-validated: the families are dealt into three folds, and each is judged by the others' weights.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from logistic import FOLDS, bands, fitted, joined, save

import fastehmm
from fastehmm.aligning import aligner, uncertainty
from fastehmm.aligning.calibration import Weights, calibration
from fastehmm.aligning.chain_stage import Drawn
from fastehmm.aligning.signs import Grounds
from fastehmm.aligning.witnesses import Verdicts

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import indelible
from support.accuracy import residue_mask, rows_in

FAMILIES, FIRST_SEED = 90, 1000
SHARES = {"chain": 1.0, "blend": 0.5, "pairs": 0.0}  # the chain's, in the alignment
RATES = "insertions_per_site", "deletions_per_site"


class Case(NamedTuple):
    number: int
    kind: indelible.Kind
    grounds: Grounds
    drawn: Drawn | None
    truth: Verdicts


def aligned(number: int) -> list[Case]:
    """Every other family is of one of the benchmarks' kinds, and the rest vary about those."""
    rng, kind = Random(number), indelible.KINDS[number // 2 % 4]
    if number % 2:
        height, rate = kind.height * rng.uniform(0.1, 1.4), kind.indel_rate * rng.uniform(0.5, 1.5)
        kind = indelible.Kind(kind.dna, height, rate, rng.choice([0.5, 1, 2, 3]))
    with TemporaryDirectory() as name:
        folder, cases = Path(name), []
        indelible.simulate(folder, kind, rng.choice([4, 8, 8, 8, 16, 32]), FIRST_SEED + number)
        truth = rows_in(next(folder.glob("out_TRUE*")))

        def judged(grounds: Grounds, _: object, drawn: Drawn | None) -> fastehmm.Reconstruction:
            mask = residue_mask(truth, grounds.result.history.names)
            verdicts = grounds.witnesses.verdicts(list(map(np.flatnonzero, mask)), mask.shape[1])
            cases.append(Case(number, kind, grounds, drawn, verdicts))
            return grounds.result

        for share in SHARES.values():
            with (
                patch.object(aligner, "chance_of_evenness", return_value=share),
                patch.object(aligner, "with_uncertainty", judged),
            ):
                fastehmm.align(folder / "unaligned.fa", folder / "tree.nwk", threads=1)
    return cases


def weights_for(cases: Sequence[Case]) -> dict[str, Weights]:
    events = joined(case.grounds.of_events() for case in cases if case.grounds.result.events)
    cells = joined(case.grounds.of_cells() for case in cases)
    exact, nearby, present = map(np.concatenate, zip(*(case.truth for case in cases), strict=True))
    weights = {"exact": fitted(events, exact), "nearby": fitted(events, nearby)}
    is_held = np.concatenate([case.grounds.is_held for case in cases])
    for name, chosen in {"held": is_held, "gap": ~is_held}.items():
        weights[name] = fitted({sign: own[chosen] for sign, own in cells.items()}, present[chosen])
    if cases[0].grounds.route == "pairs":
        weights["reach"] = reach(cases, weights)
    return weights


def reach(cases: Sequence[Case], weights: dict[str, Weights]) -> Weights:
    """How far an interval must widen for each unit of doubt, to miss 2.5% on each side."""
    needed = []
    for case in cases:
        doubt = uncertainty.doubt_of(uncertainty.event_chances(case.grounds, weights)[1])
        for name, rate in zip(RATES, case.kind.rates, strict=True):
            middle, *ends = np.log(np.clip(case.grounds.result.estimates[name], 1e-99, 1e99))
            error = np.log(rate) - middle
            beyond = (error**2 - (np.array(ends) - middle) ** 2).clip(0) * [error < 0, error > 0]
            needed.append(np.sqrt(beyond) / max(doubt, 1e-3))
    return dict(zip("-+", np.quantile(needed, 0.975, axis=0).round(2).tolist(), strict=True))


def cross_validate(route: str, cases: Sequence[Case]) -> None:
    found = []
    for fold in range(FOLDS):
        weights = weights_for([case for case in cases if case.number % FOLDS != fold])
        tables = calibration() | {route: weights}
        with patch.object(uncertainty, "calibration", return_value=tables):
            found += [
                (
                    case,
                    uncertainty.with_uncertainty(case.grounds, fastehmm.Parameters(), case.drawn),
                )
                for case in cases
                if case.number % FOLDS == fold
            ]
    hard = [(case, result) for case, result in found if case.kind == indelible.KINDS[3]]
    for title, some in {route: found, f"{route}, hard DNA": hard}.items():
        stated = (
            [event.probability for _, result in some for event in result.events],
            [event.nearby for _, result in some for event in result.events],
            np.concatenate([r.posteriors.presence[r.posteriors.places] for _, r in some]),
        )
        for name, own in zip(Verdicts._fields, stated, strict=True):
            true = np.concatenate([getattr(case.truth, name) for case, _ in some])
            print(title, name, bands(np.array(own), true), sep="\t")
        covered = [
            [
                r.estimates[name].low <= rate <= r.estimates[name].high
                for r in (case.grounds.result, result)
            ]
            for case, result in some
            for name, rate in zip(RATES, case.kind.rates, strict=True)
        ]
        print(title, "coverage, before and after", np.mean(covered, axis=0).round(2), sep="\t")


def main(every: Sequence[Case]) -> None:
    by_route = {route: [c for c in every if c.grounds.route == route] for route in SHARES}
    save({route: weights_for(cases) for route, cases in by_route.items()})
    for route, cases in by_route.items():
        cross_validate(route, cases)


if __name__ == "__main__":
    main([case for number in range(FAMILIES) for case in aligned(number)])
