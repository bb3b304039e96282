"""Batches of pairs: an ancestor x and a descendant y, on a branch of the pair's own length."""

from collections.abc import Iterable, Sequence
from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..ehmm.arrays import Floats
from ..errors import EHMMError, InputError, ModelError, brief
from ..inference.distances import likeliest_lengths
from ..inference.observations import Observed
from ..inference.pairs import PairBatch, PairCounts
from ..inference.posteriors import PairPosteriors, checked_threshold
from ..models.alphabets import DNA, PROTEIN, Alphabet, guess_alphabet
from ..models.lengths import SHORTEST_BRANCH
from ..models.parameters import Parameters
from ..models.substitution import checked_number
from ..system.blas import one_blas_thread
from ..system.threads import checked_threads

type PairsLike = Iterable[Sequence[Observed]]


@one_blas_thread()
def pair_log_likelihoods(
    pairs: PairsLike, lengths: ArrayLike, model: Parameters | None = None, *, threads: int = 1
) -> Floats:
    """log P(x, y) of each pair, summed over alignments; -inf if it is impossible.

    `pairs` are (x, y): strings, lists of tokens or profiles. `lengths` has one for each pair, or
    is one for all. What `model` leaves open is preset.
    """
    batch = _batch(pairs, model, threads)
    return batch.log_likelihoods(_checked_lengths(lengths, batch.size))


@one_blas_thread()
def pair_posteriors(
    pairs: PairsLike,
    lengths: ArrayLike,
    model: Parameters | None = None,
    *,
    threshold: float = 0.01,
    threads: int = 1,
) -> PairPosteriors:
    """For each pair, the matches of two residues whose probability is above `threshold`."""
    batch = _batch(pairs, model, threads)
    return batch.posteriors(_checked_lengths(lengths, batch.size), checked_threshold(threshold))


@one_blas_thread()
def pair_counts(
    pairs: PairsLike, lengths: ArrayLike, model: Parameters | None = None, *, threads: int = 1
) -> PairCounts:
    """For each pair, the expected uses of each transition, substitution and gap."""
    batch = _batch(pairs, model, threads)
    return batch.counts(_checked_lengths(lengths, batch.size))


@one_blas_thread()
def pair_distances(
    pairs: PairsLike, model: Parameters | None = None, *, longest: float = 10.0, threads: int = 1
) -> Floats:
    """For each pair, the length from 0 to `longest` that is likeliest, summed over alignments."""
    if checked_number("longest", longest) <= SHORTEST_BRANCH:
        raise EHMMError(f"longest must be above {SHORTEST_BRANCH:g}, not {longest:g}")
    return likeliest_lengths(_batch(pairs, model, threads), float(longest))


def _batch(pairs: PairsLike, model: Parameters | None, threads: int) -> PairBatch:
    if not isinstance(model, Parameters | None):
        raise ModelError(f"model must be a Parameters, not {type(model).__name__}")
    model, sequences = model or Parameters(), _end_to_end(pairs)
    alphabet = _alphabet(model, sequences)
    parts = model.indel_model(alphabet), model.substitution_model(alphabet)
    return PairBatch(sequences, *parts, checked_threads(threads))


def _end_to_end(pairs: PairsLike) -> list[Any]:
    if not isinstance(pairs, Iterable) or isinstance(pairs, str):
        raise InputError(f"pairs must be a list of (x, y), not {brief(pairs)}")
    sequences: list[Any] = []
    for k, pair in enumerate(pairs):
        if not isinstance(pair, (tuple, list, np.ndarray)) or len(pair) != 2:
            raise InputError(f"pairs[{k}] must be two sequences (x, y), not {brief(pair)}")
        sequences.extend(pair)
    return sequences


def _alphabet(model: Parameters, sequences: list[Any]) -> Alphabet:
    if model.subst is not None or model.stated_alphabet() is not None:
        return model.implied_alphabet()
    tokens = (each for each in sequences if isinstance(each, (list, tuple)))
    texts = [each for each in sequences if isinstance(each, str)]
    texts += [each for sequence in tokens for each in sequence if isinstance(each, str)]
    if texts:
        return guess_alphabet(texts)
    first_rows = (row for each in sequences if np.iterable(each) for row in each)
    return PROTEIN if length_hint(next(first_rows, ())) == len(PROTEIN) else DNA


def _checked_lengths(lengths: ArrayLike, count: int) -> Floats:
    try:
        each = np.array(lengths, float)
    except TypeError, ValueError:
        raise InputError(f"lengths must be numbers, not {brief(lengths)}") from None
    if each.shape not in ((), (count,)):
        raise InputError(f"lengths has the shape {each.shape}, but there are {count:,} pairs")
    each = np.broadcast_to(each, count)
    for k in np.flatnonzero(~((each >= 0) & (each < np.inf))):
        checked_number(f"lengths[{k}]", each[k].item())
    return each
