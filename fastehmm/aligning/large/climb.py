"""The merges of a large family, up a tree and many at a time, and the columns that they make."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...ehmm import Tree
from ...ehmm.arrays import Floats, Integers
from ...system.progress import Progress
from ...system.threads import ordered_map
from .clades import Clade, Merge, merged
from .profiles import Comparer
from .ring import Ring

_COLUMNS_A_TASK = 30_000
_FEWEST_A_TASK, _TASKS = 64, 8  # merges, so that like sizes can share lanes; tasks at a time


def climbed(
    comparer: Comparer,
    tree: Tree,
    leaf: Callable[[int], Clade],
    length: float,
    threads: int,
    progress: Progress,
) -> tuple[Clade, dict[int, Merge]]:
    """The root's clade, and each inner node's merge. The leaves have about this length.

    The merges that are ready go from one end of the tree, so that few clades are held at a time.
    """
    done: dict[int, Clade] = {}
    merges: dict[int, Merge] = {}
    depths = [0.0] * len(tree)
    waiting = [sum(bool(tree.children[child]) for child in own) for own in tree.children]
    ready = [n for n, own in enumerate(tree.children) if own and not waiting[n]]
    each = max(int(_COLUMNS_A_TASK / (length + 1)), 1)

    def task(nodes: Sequence[int]) -> list[tuple[Clade, Merge]]:
        jobs = []
        for n in nodes:
            first, second = (done.pop(k) if tree.children[k] else leaf(k) for k in tree.children[n])
            depths[n] = sum(depths[k] + tree.labels[k] for k in tree.children[n]) / 2
            jobs.append((first, second, 2 * depths[n]))
        return merged(comparer, jobs)

    while ready:
        nodes = [heapq.heappop(ready) for _ in range(min(len(ready), each * _TASKS))]
        tasks = list(_dealt(nodes, min(each, _FEWEST_A_TASK)))
        for own, results in zip(tasks, ordered_map(task, tasks, threads), strict=True):
            for n, (done[n], merges[n]) in zip(own, results, strict=True):
                if n:
                    waiting[parent := tree.parents[n]] -= 1
                    if not waiting[parent]:
                        heapq.heappush(ready, parent)
        progress(len(merges) / (len(tree) // 2))
    return done[0] if merges else leaf(0), merges


def _dealt(nodes: list[int], fewest: int) -> Iterator[list[int]]:
    """Whatever the number of threads, as a task's make-up can reach the last bits."""
    count = min(max(len(nodes) // fewest, 1), _TASKS)
    return (nodes[k::count] for k in range(count))


def laid_out(
    tree: Tree, merges: dict[int, Merge], width: int
) -> dict[int, tuple[Integers, Floats]]:
    """For each leaf: its residues' columns, and their reliabilities. The root kept `width` columns.

    A reliability is the mean chance in the merges that paired the residue, or that in its first.
    """
    ring = Ring()
    # By column: its number, the weighted sum of the chances above, and their weight.
    pending = {0: (ring.first(width), np.zeros((2, width), np.float32))}
    found: dict[int, tuple[Any, Any]] = {} if merges else {0: (pending[0][0], np.ones(width))}
    for n in sorted(merges):
        (known, above), merge = pending.pop(n), merges.pop(n)
        numbers = ring.numbered(merge.is_kept, known)
        sums = np.zeros((2, len(numbers)), np.float32)
        sums[:, merge.is_kept] = above
        sides = zip(tree.children[n], merge.sides, merge.weights[::-1], strict=True)
        for child, side, weight in sides:
            chances, own = merge.chances[side].astype(np.float32), sums[:, side]
            counted = np.float32(weight**0.5) * merge.is_paired[side]
            own += counted * chances, counted
            if tree.children[child]:
                pending[child] = numbers[side], own
            else:
                np.divide(own[0], own[1], out=chances, where=own[1] > 0)
                found[child] = numbers[side], chances
    columns = ring.columns()
    for numbers, _ in found.values():
        columns.take(numbers, out=numbers)
    return found
