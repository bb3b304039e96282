"""What the samples say: their rows, each column's confidence, and whether the chains agree."""

import math
from collections.abc import Sequence

import numpy as np

from ..history.reconstruction import draw_letters
from ..history.results import Confidence, Reconstruction
from ..history.rows import Rows
from ..models.lengths import SHORTEST_BRANCH
from .chain_stage import Drawn
from .consensus import agreement
from .leaves import Columns, Leaves


def rows_of(drawn: Drawn, user: Leaves, result: Reconstruction) -> list[Rows]:
    """On the user's tree."""
    draws, places = drawn.draws, drawn.places
    substitution = result.model.substitution_model(user.alphabet)
    seeds = np.random.SeedSequence([result.seed, 1]).generate_state(len(draws), "u8").tolist()
    samples = []
    for draw, seed in zip(draws, seeds, strict=True):
        found = draw.columns(places.values())
        # A residue gained within a resolved polytomy must be its node's too.
        observed = user.observed(
            {n: found[k] for n, k in places.items()}, draw.width, elsewhere_open=True
        )
        observed = observed.with_lengths(observed.lengths.clip(SHORTEST_BRANCH))
        cells = observed.known.in_columns(observed.top >= 0)
        draw_letters(observed, cells, substitution, result.symbols, seed)
        samples.append(Rows(result.history.tree, cells))
    return samples


def confidence_of(columns: Columns, drawn: Drawn) -> Confidence:
    (same, pairs), chains = agreement(columns, drawn.alignments()), drawn.chains
    parts = np.split(pairs, np.cumsum([len(chain) for chain in chains])[:-1])
    means = np.array([part.mean(axis=0) for part in parts])
    spread = float(means.std(axis=0, ddof=1).mean()) if len(chains) > 1 else math.nan
    r_hat = split_r_hat([[draw.events for draw in chain] for chain in chains])
    return Confidence(same.mean(axis=0), pairs.mean(axis=0), len(same), len(chains), spread, r_hat)


def split_r_hat(chains: Sequence[Sequence[float]]) -> float:
    """Gelman and Rubin's ratio, over each chain's halves. NaN if they are too short."""
    half = min(map(len, chains)) // 2
    if half < 2:
        return math.nan
    halves = np.array([part for chain in chains for part in (chain[:half], chain[-half:])], float)
    within, between = halves.var(axis=1, ddof=1).mean(), halves.mean(axis=1).var(ddof=1)
    if not within:
        return math.inf if between else 1.0
    return math.sqrt((half - 1) / half + between / within)
