"""How far a family is like those that the chain's model describes: the same all along.

Real genes are not. Their conserved sites come in runs, helices and strands repeat, and many records
are fragments or have more than the one domain.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..coding.replacements import log_odds_of_the_code
from ..ehmm.arrays import Floats, Integers
from ..models.alphabets import PROTEIN
from ..models.codons import Codons
from .leaves import width_of
from .pairwise.features import HELIX, HYDROPATHY
from .pairwise.guide import Guide
from .pairwise.rounds import Rounds

# Each sign is a correlation along the columns: its weight by lag, and then its mean and deviation
# among real protein families.
_CONSERVED_RUNS = (1, 1, 1, 1, 0.5, 0.5, 0.5), 0.3, 0.11
_HELIX_FACES = (0, -1, 0.6, 0.8, 0, -0.3, 0.5), 0.07, 0.06
_HELIX_RUNS = (1, 1, 1, 1), 0.09, 0.06
_RUNS_FROM_ALIGNING = 0.8  # deviations, which an even family's errors of alignment may add
_LONG_ENOUGH = 250  # columns. Small domains show less of each sign
_FULL = 0.7  # of the sequences' weight, in a column that counts
_LONGEST_OVERHANG, _SHARE_OF_A_LENGTH = 25, 0.12
_LOG_PRIOR_ODDS = {True: -1.0, False: 2.0}  # for proteins, and for the rest


def chance_of_evenness(rounds: Rounds, code: Codons | None = None) -> float:
    """By the first round's alignment. With a `code`, its proteins are translated genes."""
    (columns, differences, _), codes, alphabet = rounds.first(), rounds.codes, rounds.alphabet
    weights = Guide(differences).weights
    width, size = width_of(columns), len(alphabet)
    counts, squares = np.zeros((width, size + 1)), np.zeros(width)
    for own, symbols, weight in zip(columns, codes, weights, strict=True):
        counts[own, symbols.clip(max=size)] += weight
        squares[own] += weight * weight
    occupancy, held = counts.sum(axis=1), counts[:, :size].sum(axis=1)
    is_full = (held > _FULL) & (held**2 > 1.001 * squares)
    counts, squares, held = counts[is_full, :size], squares[is_full], held[is_full]
    by_code = log_odds_of_the_code(counts, code) if code else 0.0
    # Where the pairs' model fits worse than the chain's, it takes more ends for flanks.
    if _has_overhangs(columns, occupancy, leeway=2 if by_code > 0 else 1):
        return 0.0
    log_odds = _LOG_PRIOR_ODDS[alphabet == PROTEIN] + by_code
    same = (np.square(counts).sum(axis=1) - squares) / (held**2 - squares)
    log_odds += _log_odds(same, *_CONSERVED_RUNS, _RUNS_FROM_ALIGNING)
    if alphabet == PROTEIN:
        log_odds += _log_odds(counts @ HYDROPATHY / held, *_HELIX_FACES)
        log_odds += _log_odds(counts @ HELIX / held, *_HELIX_RUNS)
    return (1 + math.tanh(log_odds / 2)) / 2


def _has_overhangs(columns: Sequence[Integers], held: Floats, leeway: float) -> bool:
    """Whether a sequence stops far short of most others, or runs far past them."""
    core = np.flatnonzero(held >= 0.5)
    if not len(core):
        return False
    most = leeway * max(_LONGEST_OVERHANG, _SHARE_OF_A_LENGTH * len(core))
    for own in filter(len, columns):
        short = core.searchsorted(own[0]), len(core) - core.searchsorted(own[-1], "right")
        past = own.searchsorted(core[0]), len(own) - own.searchsorted(core[-1], "right")
        if max(*short, *past) > most:
            return True
    return False


def _log_odds(
    values: Floats, lags: Sequence[float], mean: float, deviation: float, bias: float = 0.0
) -> float:
    """Of no correlation, against a real family's."""
    if len(values) <= len(lags) or values.std() < 1e-6:
        return 0.0
    z = (values - values.mean()) / values.std()
    total = sum(weight * (z[lag:] * z[:-lag]).sum() for lag, weight in enumerate(lags, 1))
    score, root = total / math.sqrt(len(z)) / math.hypot(*lags), math.sqrt(len(z))
    variance = 1 + (deviation * root) ** 2
    seen, mean = max(float(score) - bias, 0.0), mean * min(len(z) / _LONG_ENOUGH, 1)
    return ((seen - mean * root) ** 2 / variance - seen**2 + math.log(variance)) / 2
