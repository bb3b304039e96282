"""The sequences of many pairs, checked and in one array."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ...ehmm.arrays import Floats, Integers
from ...errors import InputError
from ...models.alphabets import Alphabet
from ..observations import observation_of
from ._blocks import PAIRS_A_BLOCK

_PAIRS_A_TASK = 2048
# The most is about a tenth of a second, so that Ctrl-C is heard. Less would not repay a thread.
_CELLS_A_TASK, _FEWEST_TASKS = (1e6, 1e7), 8


class Pool(NamedTuple):
    """Residue r has the profile `rows[codes[r]]`. `spans` is pair x (start, length) twice."""

    rows: Floats
    codes: Integers
    spans: Integers
    log_scales: Floats
    least: float
    """At most the product of any pair's least profile entries above zero."""

    @staticmethod
    def of(sequences: Sequence[Any], alphabet: Alphabet, name: Callable[[int], str]) -> Pool:
        """`sequences` are the pairs end to end. One object that is given often is read once."""
        identities = np.fromiter(map(id, sequences), np.uintp, len(sequences))
        _, places, numbers = np.unique(identities, return_index=True, return_inverse=True)
        firsts: list[int] = places.tolist()
        distinct, which = [sequences[k] for k in firsts], numbers.reshape(-1, 2)
        rows, least, scales = alphabet.profiles, 1.0, np.zeros(len(distinct))
        try:
            codes = alphabet.encode("".join(distinct))
        except TypeError, InputError:  # they are not all text, or one is at fault and must be named
            seen = {k: observation_of(sequences[k], alphabet, name(k)) for k in sorted(firsts)}
            distinct = [seen[k].profile for k in firsts]
            rows, scales[:] = (
                np.concatenate([rows[:0], *distinct]),
                [seen[k].log_scale for k in firsts],
            )
            codes = np.arange(len(rows), dtype=np.int32)
            least = min([each.least for each in seen.values()], default=1.0)
        sizes = np.fromiter(map(len, distinct), np.intp, len(distinct))
        spans = np.stack([(sizes.cumsum() - sizes)[which], sizes[which]], axis=2).reshape(-1, 4)
        return Pool(rows, codes, spans, scales[which].sum(axis=1), least * least)

    def cells(self) -> Integers:
        return (self.spans[:, 1] + 1) * (self.spans[:, 3] + 1)

    def tasks(self) -> Iterator[Integers]:
        """The pairs in runs of whole blocks of like lengths, whatever the number of threads."""
        pairs = np.argsort(self.spans[:, 1], kind="stable")
        band = PAIRS_A_BLOCK * math.ceil(math.sqrt(len(pairs) / PAIRS_A_BLOCK) or 1)
        bands = np.arange(len(pairs)) // band
        pairs = pairs[np.lexsort((self.spans[pairs, 3], bands))]
        work = np.maximum(self.cells()[pairs], _CELLS_A_TASK[1] / _PAIRS_A_TASK)
        each = np.clip(work.sum() / _FEWEST_TASKS, *_CELLS_A_TASK)
        task_of_block = (work.cumsum() - work)[::PAIRS_A_BLOCK] // each
        sizes = np.unique_counts(task_of_block).counts * PAIRS_A_BLOCK
        for size, stop in zip(sizes.tolist(), accumulate(sizes.tolist()), strict=True):
            yield pairs[stop - size : stop]
