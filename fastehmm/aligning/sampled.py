"""What the samples say: their rows, each column's confidence, and whether the chains agree."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..ehmm.arrays import Integers
from ..history.branches import terms_of
from ..history.gaps import Gaps
from ..history.reconstruction import draw_letters
from ..history.results import Confidence, Reconstruction
from ..history.rows import Rows
from ..models.lengths import SHORTEST_BRANCH
from .chain_stage import Drawn
from .consensus import agreement
from .leaves import Columns, Leaves
from .sampler import Draw
from .schedule import DRAWS

_MOST_REDRAWN, _NARROW_BEAM = 10, 10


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
        samples.append(Rows(result.history.tree, cells, user.spelling))
    return samples


def spaced(drawn: Drawn, most: int) -> list[Draw]:
    draws = drawn.draws
    return draws[:: -math.ceil(len(draws) / most)]


def histories_on(
    leaves: Leaves, drawn: Drawn, result: Reconstruction
) -> Iterator[tuple[list[Integers], int]]:
    """Some draws, as each node's columns and the width.

    If the tree was revised since, they keep their leaves, and their ancestors are drawn again.
    """
    nodes = range(len(leaves.tree))
    if _has_same_nodes(leaves, drawn):
        for draw in spaced(drawn, DRAWS):
            yield list(draw.columns(drawn.places[n] for n in nodes).values()), draw.width
        return
    lengths = np.array([0.0, *leaves.tree.labels[1:]]).clip(SHORTEST_BRANCH)
    terms = terms_of(result.model.indel_model(leaves.alphabet), lengths[1:])
    draws = spaced(drawn, _MOST_REDRAWN)
    seeds = np.random.SeedSequence([result.seed, 2]).generate_state(len(draws), "u8").tolist()
    for draw, seed in zip(draws, seeds, strict=True):
        found = draw.columns(drawn.leaves.values())
        own = {n: found[drawn.leaves[leaves.key(n)]] for n in leaves.letters}
        observed = leaves.observed(own, draw.width).with_lengths(lengths)
        more = Gaps(observed, terms, _NARROW_BEAM).tracer(terms.logs, best=False)(seed)
        yield [np.union1d(observed.known.row(n)[0], more.row(n)[0]) for n in nodes], draw.width


def _has_same_nodes(leaves: Leaves, drawn: Drawn) -> bool:
    tree, places, ends = leaves.tree, drawn.places, drawn.working.tree.subtree_ends
    return (
        len(places) == len(tree)
        and all(places[n] == drawn.leaves[leaves.key(n)] for n in tree.leaves)
        and all(places[p] < places[n] < ends[places[p]] for n, p in enumerate(tree.parents) if n)
    )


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
