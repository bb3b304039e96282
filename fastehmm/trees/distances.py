"""Distances between all pairs of sequences, in substitutions per site."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..models.substitution import SubstitutionModel
from ._pair_sums import add_shared, weighed

SATURATED = 8.0
_GRID = np.geomspace(1e-5, SATURATED, 64)  # a pair likeliest at the far end has no distance
_LEAST_OVERLAP = 10
_CHANCE = 0.3  # the most that a sequence should hold of all words
_MOST_PATTERNS = 12
_PATTERN_WORK = 2e9  # in pairs x residues, over all the patterns
_GO_BETWEENS = 8
_CELLS_A_BLOCK = 1 << 17


def word_distances(sequences: Sequence[Integers], size: int) -> Floats:
    """From the share of spaced words that two sequences have in common, beyond chance.

    A sequence holds symbols from 0 to `size`, which is no symbol.
    """
    lengths = [len(sequence) for sequence in sequences]
    text = np.concatenate([part for sequence in sequences for part in (sequence, [size])])
    owners = np.repeat(np.arange(len(sequences)), np.add(lengths, 1))
    composition = np.bincount(text, minlength=size + 1)[:size] + 1.0
    agreement = min(float(((composition / composition.sum()) ** 2).sum()), 0.5)
    usual = max(float(np.quantile(lengths, 0.9)), 1.0)
    weight = min(math.ceil(math.log(_CHANCE / usual, agreement)), int(usual))
    patterns = _patterns(weight, int(_PATTERN_WORK / (len(sequences) * len(text))))

    shared = np.zeros((len(sequences), len(sequences)))
    for pattern in patterns:
        _add_shared_words(shared, text, owners, size, pattern)
    words = shared.diagonal().copy()
    for n, row in enumerate(shared):
        # Counted in the shorter of the two, so that a fragment is close to its source.
        fewer, more = np.minimum(words, words[n]), np.maximum(words, words[n])
        expected = fewer * -np.expm1(-more / len(patterns) * agreement**weight)
        with np.errstate(divide="ignore", invalid="ignore"):
            identity = ((row - expected) / (fewer - expected)) ** (1 / weight)
            distances = (agreement - 1) * np.log((identity - agreement) / (1 - agreement))
        is_clear = (row - expected > np.sqrt(expected)) & (distances < _GRID[-1])
        is_same = (row == more) & (more > 0)
        row[:] = np.select([is_same, is_clear], [0, distances], np.inf)
    return _completed(shared)


def _patterns(weight: int, count: int) -> list[tuple[int, ...]]:
    """The places of a word's letters. Spaced words overlap less, so their counts vary less."""
    generator = np.random.default_rng(0)
    strides = generator.integers(1, 4, (min(max(count, 1), _MOST_PATTERNS), weight))
    strides[0], strides[:, 0] = 1, 0
    return list(dict.fromkeys(map(tuple, strides.cumsum(axis=1).tolist())))


def _add_shared_words(
    shared: Floats, text: Integers, owners: Integers, size: int, pattern: Sequence[int]
) -> None:
    count = max(len(text) - pattern[-1], 0)
    words = np.zeros(count, np.uint64)
    is_whole = owners[:count] == owners[pattern[-1] :]
    for place in pattern:
        letters = text[place : place + count]
        words = words * np.uint64(size) + letters.astype(np.uint64)
        is_whole &= letters < size
    add_shared(shared, owners[:count][is_whole], words[is_whole])


def likeliest_distances(rows: Integers, substitution: SubstitutionModel) -> Floats:
    """By maximum likelihood, from the columns in which both rows have a plain symbol."""
    size = len(substitution.alphabet)
    logs = np.zeros((len(_GRID), size + 1, size + 1))
    logs[:, :size, :size] = np.log(np.maximum(_changes(substitution), 1e-300))
    table = np.ascontiguousarray(logs.reshape(len(_GRID), -1).T)
    residues = np.count_nonzero(rows < size, axis=1)

    distances = np.zeros((len(rows), len(rows)))
    for n, row in enumerate(rows):
        columns = np.flatnonzero(row < size)
        own = row[columns].astype(np.intp) * (size + 1)
        step = _CELLS_A_BLOCK // max(len(columns), len(table)) + 1
        for start in range(0, n, step):
            others = slice(start, min(start + step, n))
            theirs = rows[others].take(columns, axis=1)
            pairs = theirs + own
            pairs += np.arange(len(pairs))[:, None] * len(table)
            counts = np.bincount(pairs.ravel(), minlength=len(pairs) * len(table))
            found = _peaks(weighed(counts.reshape(len(pairs), -1), table))
            needed = np.minimum(residues[others], residues[n]).clip(1, _LEAST_OVERLAP)
            found[np.count_nonzero(theirs < size, axis=1) < needed] = np.inf
            distances[n, others] = distances[others, n] = found
    return _completed(distances)


def distances_for(differences: Floats, substitution: SubstitutionModel) -> Floats:
    """Those at which these shares of the sites are expected to differ."""
    lengths = np.append(0, _GRID)
    return np.asarray(np.interp(differences, _expected_differences(substitution), lengths))


@lru_cache(4)
def _expected_differences(substitution: SubstitutionModel) -> Floats:
    unchanged = _changes(substitution).diagonal(axis1=1, axis2=2) @ substitution.frequencies
    return np.maximum.accumulate(np.append(0, 1 - unchanged))


def _changes(substitution: SubstitutionModel) -> Floats:
    """At each length of the grid."""
    priors = substitution.weights[:, None] * substitution.class_frequencies
    classes = priors / substitution.frequencies.clip(1e-300)  # given the first symbol
    return np.asarray(np.einsum("tkab,ka->tab", substitution.transition_tables(_GRID), classes))


def _peaks(logs: Floats) -> Floats:
    """For each row of log likelihoods on the grid, the top of a parabola in log distance."""
    best = logs.argmax(axis=1)
    middle = best.clip(1, len(_GRID) - 2)
    before, at, after = np.take_along_axis(logs, middle[:, None] + (-1, 0, 1), axis=1).T
    shift = (after - before) / np.maximum(2 * (2 * at - before - after), 1e-12)
    peaks: Floats = _GRID[middle] * (_GRID[1] / _GRID[0]) ** shift.clip(-1, 1)
    peaks[best == 0] = 0
    peaks[best == len(_GRID) - 1] = np.inf
    return peaks


def _completed(distances: Floats) -> Floats:
    """A pair with no distance gets that through a near third, and at most the longest, or 1."""
    np.fill_diagonal(distances, 0)
    is_known = np.isfinite(distances)
    cap = distances.max(where=is_known, initial=1.0)
    completed = np.clip(distances, 0, cap)
    for n in np.flatnonzero(~is_known.all(axis=1)):
        near = np.argsort(distances[n], kind="stable")[: _GO_BETWEENS + 1]
        unknown = np.flatnonzero(~is_known[n])
        detours = (distances[n, near, None] + distances[np.ix_(near, unknown)]).min(axis=0)
        shortest = np.minimum(completed[n, unknown], detours)
        completed[n, unknown] = completed[unknown, n] = shortest
    return completed
