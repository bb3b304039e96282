"""Fits the routes' weights in fastehmm/aligning/calibration.json, on families from INDELible.

    python tools/calibrate_events.py [ROUTE...]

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
from fastehmm.aligning import aligner, routes, uncertainty
from fastehmm.aligning.calibration import Weights, calibration, scores, shape_signs
from fastehmm.aligning.chain_stage import Drawn
from fastehmm.aligning.large import pieces
from fastehmm.aligning.signs import Grounds
from fastehmm.aligning.witnesses import Branches, Verdicts
from fastehmm.ehmm.arrays import Floats

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import indelible
from support.accuracy import residue_mask, rows_in

FIRST_SEED = 1000
RATES = "insertions_per_site", "deletions_per_site"


class Route(NamedTuple):
    evenness: float
    is_large: bool = False
    families: int = 90
    leaves: Sequence[int] = (4, 8, 8, 8, 16, 32)


ROUTES = {
    "chain": Route(1.0),
    "blend": Route(0.5),
    "pairs": Route(0.0, families=240),
    "scaffold": Route(0.0, True, 36, (64, 128, 256)),
    "pieces": Route(1.0, True, 36, (64, 128, 256)),
}


class Case(NamedTuple):
    number: int
    kind: indelible.Kind
    grounds: Grounds
    drawn: Drawn | None
    truth: Verdicts

    @property
    def whole(self) -> range:
        return range(len(self.grounds.witnesses.tree))


def aligned(route: Route, number: int) -> Case:
    """Every other family is of one of the benchmarks' kinds, and the rest vary about those."""
    rng, kind = Random(number), indelible.KINDS[number // 2 % 4]
    if number % 2:
        height, rate = kind.height * rng.uniform(0.1, 1.4), kind.indel_rate * rng.uniform(0.5, 1.5)
        kind = indelible.Kind(kind.dna, height, rate, rng.choice([0.5, 1, 2, 3]))
    with (
        TemporaryDirectory() as name,
        patch.object(routes, "chance_of_evenness", return_value=route.evenness),
        patch.object(pieces, "LEAVES_A_PIECE", 30),
        patch.object(routes, "is_large", return_value=route.is_large),
        patch.object(aligner, "with_uncertainty", side_effect=lambda own, *_: own.result) as last,
    ):
        indelible.simulate(
            folder := Path(name), kind, rng.choice(route.leaves), FIRST_SEED + number
        )
        truth = rows_in(next(folder.glob("out_TRUE*")))
        fastehmm.align(folder / "unaligned.fa", folder / "tree.nwk")
    grounds, _, drawn, _ = last.call_args.args
    mask = residue_mask(truth, grounds.result.history.names)
    verdicts = grounds.witnesses.verdicts([(list(map(np.flatnonzero, mask)), mask.shape[1])])
    return Case(number, kind, grounds, drawn, verdicts)


def weights_for(cases: Sequence[Case]) -> dict[str, Weights]:
    truth = Verdicts(*map(np.concatenate, zip(*(case.truth for case in cases), strict=True)))

    def reshaping(found: Floats, name: str) -> Weights:
        sizes = [len(getattr(case.truth, name)) for case in cases]
        facts = np.repeat([(c.grounds.doubt, c.grounds.is_protein) for c in cases], sizes, axis=0)
        return fitted(dict(shape_signs(found, *facts.T)), getattr(truth, name))

    events = joined(
        case.grounds.of_events(Branches(case.grounds.witnesses, case.whole))
        for case in cases
        if case.grounds.result.events
    )
    weights = {}
    for name in "exact", "nearby":
        weights[name] = fitted(events, getattr(truth, name))
        weights[f"{name}, reshaped"] = reshaping(scores(events.items(), weights[name]), name)
    cells = joined(case.grounds.of_cells(case.whole) for case in cases)
    is_held = np.concatenate([case.grounds.is_held(case.whole) for case in cases])
    for name, chosen in {"held": is_held, "gap": ~is_held}.items():
        signs = {sign: own[chosen] for sign, own in cells.items()}
        weights[name] = fitted(signs, truth.present[chosen])
    found = [uncertainty.presence_scores(case.grounds, case.whole, weights) for case in cases]
    weights["present"] = reshaping(np.concatenate(found), "present")
    if not cases[0].drawn:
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
                    uncertainty.with_uncertainty(
                        case.grounds, fastehmm.Parameters(), case.drawn, 1
                    ),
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


def main(names: Sequence[str]) -> None:
    for name in names:
        cases = [aligned(ROUTES[name], number) for number in range(ROUTES[name].families)]
        save({name: weights_for(cases)})
        cross_validate(name, cases)


if __name__ == "__main__":
    main(sys.argv[1:] or list(ROUTES))
