"""A large family's alignment, in time that follows its residues.

A few seeds, aligned by the pairs' evidence, give a first scaffold. A sample of the family is merged
up a tree on that one, which gives a better one for the whole.
"""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from ...ehmm import Tree
from ...ehmm.arrays import Floats, Integers
from ...errors import TooLargeError
from ...history.options import Options
from ...models.alphabets import Alphabet
from ...system.progress import Progress
from ...system.threads import ordered_map
from ...trees.joining import guide_tree
from ..pairwise.guide import Guide
from ..pairwise.rounds import Rounds
from .clades import Clade, Merge
from .climb import climbed, laid_out
from .profiles import Comparer
from .scaffold import Places, Scaffold

_SEEDS, _SHARE_OF_SEEDS = (40, 100), 0.01
_CELLS_A_SEED = 2.5e5  # its length squared. Longer ones are fewer
_SAMPLE, _SHARE_IN_SAMPLE = 250, 0.25
_FRAGMENT = 0.8  # of the usual length
_RESIDUES_A_TASK = 30_000
_MOST_CELLS, _SEQUENCES_TRIED = 1e12, 20


def aligned(
    codes: Sequence[Integers],
    alphabet: Alphabet,
    start: Sequence[Integers] | None,
    options: Options,
) -> tuple[list[Integers], list[Floats]]:
    """Each sequence's columns, and its residues' reliabilities. `start` may be an alignment."""
    firsts: dict[bytes, int] = {}
    alike = [firsts.setdefault(own.tobytes(), n) for n, own in enumerate(codes)]
    order = _whole_ones_first(codes, list(firsts.values()))
    del firsts
    work, distinct = _Work(Comparer(alphabet), options.threads), [codes[n] for n in order]
    sample = round(options.effort * min(_SAMPLE, _SHARE_IN_SAMPLE * len(order)))
    if start is None:
        scaffold = work.seeded(distinct)
    else:
        columns, weights = [start[n] for n in order], np.ones(len(order))
        scaffold = Scaffold(work.comparer, work.comparer.of_rows(distinct, columns, weights))
    _check_work(scaffold, distinct)
    if sample > 1:
        scaffold = work.improved(scaffold, distinct[:sample])
    by_first = dict(zip(order, work.finished(scaffold, distinct, options.report), strict=True))
    return [by_first[n][0] for n in alike], [by_first[n][1] for n in alike]


def _whole_ones_first(codes: Sequence[Integers], members: list[int]) -> list[int]:
    """And otherwise at random."""
    order: list[int] = np.random.default_rng(0).permutation(members).tolist()
    sizes = np.array([len(codes[n]) for n in order])
    is_fragment = sizes < max(_FRAGMENT * np.quantile(sizes, 0.6), 1)
    return [order[k] for k in is_fragment.argsort(kind="stable")]


def _check_work(scaffold: Scaffold, codes: Sequence[Integers]) -> None:
    tried = codes[:: len(codes) // _SEQUENCES_TRIED + 1]
    cells = len(codes) * np.mean([scaffold.doubts(own).cells for own in tried])
    if cells > _MOST_CELLS:
        raise TooLargeError(
            f"These {len(codes):,} sequences are long and share few words: aligning them fills "
            f"{cells:.1e} cells, and the limit is {_MOST_CELLS:.0e}. Split them into homologous "
            "pieces, or align fewer."
        )


class _Work:
    def __init__(self, comparer: Comparer, threads: int) -> None:
        self.comparer, self._threads = comparer, threads

    def seeded(self, codes: Sequence[Integers]) -> Scaffold:
        count = int(np.clip(_SHARE_OF_SEEDS * len(codes), *_SEEDS))
        cells = np.cumsum([len(own) ** 2 for own in codes[:count]])
        seeds = codes[: max(int(cells.searchsorted(count * _CELLS_A_SEED)), 1)]
        if len(seeds) == 1:
            return Scaffold(self.comparer, self.comparer.alone(seeds[0]))
        rounds = Rounds(seeds, self.comparer.alphabet, self._threads)
        columns, differences, _ = rounds.second(rounds.first(), [], 0)
        weights = Guide(differences).weights
        return Scaffold(self.comparer, self.comparer.of_rows(seeds, columns, weights))

    def improved(self, scaffold: Scaffold, codes: Sequence[Integers]) -> Scaffold:
        root, _, _ = self._merged(scaffold, codes, lambda _: None)
        return Scaffold(self.comparer, root.profile)

    def finished(
        self, scaffold: Scaffold, codes: Sequence[Integers], progress: Progress
    ) -> list[tuple[Integers, Floats]]:
        root, tree, merges = self._merged(scaffold, codes, progress)
        found = laid_out(tree, merges, len(root.profile.cover))
        return [found[n] for n in sorted(found, key=lambda n: int(str(tree.names[n])))]

    def _merged(
        self, scaffold: Scaffold, codes: Sequence[Integers], progress: Progress
    ) -> tuple[Clade, Tree, dict[int, Merge]]:
        comparer, length = self.comparer, sum(map(len, codes)) / len(codes)
        places = self._placed(scaffold, codes, length, lambda done: progress(done / 2))
        tree = guide_tree(scaffold.rows(codes, places), comparer.substitution, self._threads)

        def leaf(n: int) -> Clade:
            own = int(str(tree.names[n]))
            return Clade(comparer.alone(codes[own]), places.pop(own), 1.0)

        root, merges = climbed(
            comparer, tree, leaf, length, self._threads, lambda done: progress((1 + done) / 2)
        )
        return root, tree, merges

    def _placed(
        self, scaffold: Scaffold, codes: Sequence[Integers], length: float, progress: Progress
    ) -> dict[int, Places]:
        by_length = sorted(range(len(codes)), key=lambda n: len(codes[n]))
        found: dict[int, Places] = {}

        def task(some: Sequence[int]) -> None:
            found.update(zip(some, scaffold.places([codes[n] for n in some]), strict=True))
            progress(len(found) / len(codes))

        each = 8 * max(round(_RESIDUES_A_TASK / 8 / (length + 1)), 1)
        ordered_map(task, list(batched(by_length, each, strict=False)), self._threads)
        return found
