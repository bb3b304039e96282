"""The sequences of many pairs, checked and in one array."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ...ehmm.arrays import Floats, Integers
from ...errors import InputError
from ...models.alphabets import Alphabet
from ..observations import Observation, observation_of
from ._blocks import PAIRS_A_BLOCK

_PAIRS_A_TASK = 2048
_CELLS_A_TASK = 3e7  # a tenth of a second at most, so that Ctrl-C is heard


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
        distinct = dict(zip(map(id, sequences), sequences, strict=True))
        texts = {key: each for key, each in distinct.items() if isinstance(each, str)}
        try:
            codes = alphabet.encode("".join(texts.values())) if texts else np.empty(0, np.int32)
        except InputError:  # each is read again below, to name the one at fault
            texts, codes = {}, np.empty(0, np.int32)
        others: dict[int, Observation] = {}
        if len(texts) < len(distinct):
            for k, each in enumerate(sequences):
                if id(each) not in texts and id(each) not in others:
                    others[id(each)] = observation_of(each, alphabet, name(k))
        profiles = [seen.profile for seen in others.values()]
        rows = np.concatenate([alphabet.profiles, *profiles])
        codes = np.concatenate(
            [codes, np.arange(len(alphabet.profiles), len(rows), dtype=np.int32)]
        )
        sizes = np.array([*map(len, texts.values()), *map(len, profiles)], np.intp)
        number = dict(zip([*texts, *others], range(len(sizes)), strict=True))
        which = np.array([number[id(each)] for each in sequences], np.intp).reshape(-1, 2)
        spans = np.stack([(sizes.cumsum() - sizes)[which], sizes[which]], axis=2).reshape(-1, 4)
        scales = np.array([0.0] * len(texts) + [seen.log_scale for seen in others.values()])
        least = min([seen.least for seen in others.values()], default=1.0)
        return Pool(rows, codes, spans, scales[which].sum(axis=1), least * least)

    def cells(self) -> Integers:
        return (self.spans[:, 1] + 1) * (self.spans[:, 3] + 1)

    def tasks(self) -> Iterator[Integers]:
        """The pairs in runs of whole blocks of like lengths, whatever the number of threads."""
        pairs = np.argsort(self.spans[:, 1], kind="stable")
        band = PAIRS_A_BLOCK * math.ceil(math.sqrt(len(pairs) / PAIRS_A_BLOCK) or 1)
        bands = np.arange(len(pairs)) // band
        pairs = pairs[np.lexsort((self.spans[pairs, 3], bands))]
        work = np.maximum(self.cells()[pairs], _CELLS_A_TASK / _PAIRS_A_TASK).cumsum()
        task_of_block = work[::PAIRS_A_BLOCK] // _CELLS_A_TASK
        sizes = np.unique_counts(task_of_block).counts * PAIRS_A_BLOCK
        for size, stop in zip(sizes.tolist(), accumulate(sizes.tolist()), strict=True):
            yield pairs[stop - size : stop]
