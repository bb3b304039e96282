"""A likelier tree for an alignment, by nearest-neighbour interchanges and branch lengths."""

from collections.abc import Container

from ..ehmm import Tree
from ..history.observed import Observed
from ..models.lengths import least_resolved
from ..models.substitution import SubstitutionModel
from ..system.limits import require_memory
from ._branch import Curve
from .distances import SATURATED
from .messages import Messages, columns_of
from .rooting import Neighbours, parents_from, rooted, unrooted

_MOST_SWEEPS = 12
# In log likelihood:
_LEAST_GAIN = 0.01  # of an interchange
_UNSETTLING = 0.1  # a branch that gains this has its neighbours looked at again
_BEYOND_DOUBT = 10.0  # a branch that is this much better than none is not interchanged
# A long alignment is sampled, for about so many residues in all, and in a leaf.
_RESIDUES, _FEWEST_SITES, _MOST_SITES = 3e5, 400, 5000


def revised_tree(observed: Observed, model: SubstitutionModel) -> Tree:
    """From `observed`'s binary tree. Gaps count as missing data, and the root is placed anew."""
    tree, leaves = observed.tree, len(observed.tree.leaves)
    if leaves == 1:
        return tree
    shortest = least_resolved(observed.mean_length)
    sites = min(max(_RESIDUES / leaves, _FEWEST_SITES), _MOST_SITES)
    search = Search(observed.thinned(sites * leaves), model, shortest)
    unsettled: Container[int] = range(len(tree))
    for _ in range(_MOST_SWEEPS):
        if not (unsettled := search.sweep(unsettled)):
            break
    return rooted(search.neighbours, [str(tree.names[n]) for n in tree.leaves], shortest)


class Search:
    """Climbs in the residues' likelihood. Nodes are numbered as `unrooted` does."""

    def __init__(self, observed: Observed, model: SubstitutionModel, shortest: float) -> None:
        cells = int(observed.known.sizes[~observed.is_leaf].sum())
        require_memory(
            cells * (8 + 4 * len(model.rates) * len(model.alphabet)),
            f"Revising a tree of {len(observed.tree):,} nodes",
            "Give a tree with --tree",
        )
        is_telling = ~observed.spelling.profiles.all(axis=1)
        rows = [
            (columns[is_telling[letters]], letters[is_telling[letters]])
            for columns, letters in map(observed.known.row, observed.tree.leaves)
        ]
        self.neighbours: Neighbours = unrooted(observed.tree, observed.lengths)
        self._messages = Messages(self.neighbours, rows, model, observed.spelling.profiles)
        self._shortest = shortest

    def sweep(self, nodes: Container[int]) -> set[int]:
        """Improves each branch at those nodes. Returns the ends of those that gained much.

        In postorder, a branch is near the last, so that few messages turn.
        """
        above, unsettled = parents_from(self.neighbours, 0), set()
        for node in list(above)[:0:-1]:
            parent = above[node]
            if node not in nodes and parent not in nodes:
                continue
            if self.improve(node, parent, above[parent]) > _UNSETTLING:
                unsettled |= {node, parent}
            for end in node, parent:
                above |= {near: end for near in self.neighbours[end] if near != above[end]}
        return unsettled

    def improve(self, a: int, b: int, fixed: int) -> float:
        """Gives a branch its best length, in the best of the three ways to pair the subtrees
        around it. `b` keeps its neighbour `fixed`. Returns the gain.
        """
        here, there = self._messages.around(a, b)
        parts, length = here | there, self.neighbours[a][b]
        if not all(any(len(part.columns) for part in end.values()) for end in (here, there)):
            return 0  # the residues say nothing of this branch
        columns = columns_of(list(parts.values()))

        def fitted(at_a: Container[int]) -> tuple[Curve, float]:
            first = [part for sender, part in parts.items() if sender in at_a]
            second = [part for sender, part in parts.items() if sender not in at_a]
            curve = self._messages.curve(first, second, columns)
            return curve, curve.peak(length, self._shortest, SATURATED)

        curve, peak = fitted(here)
        before = curve.score(length)
        best, length = max((before, length), (curve.score(peak), peak))
        if len(parts) == 4 and best < curve.score(self._shortest) + _BEYOND_DOUBT:
            (coming,), leaving = there.keys() - {fixed}, None
            for sender in here:
                curve, peak = fitted(here.keys() ^ {sender, coming})
                if (score := curve.score(peak)) > best + _LEAST_GAIN:
                    best, length, leaving = score, peak, sender
            if leaving is not None:
                self._move(leaving, a, b)
                self._move(coming, b, a)
        self.neighbours[a][b] = self.neighbours[b][a] = length
        return best - before

    def _move(self, subtree: int, old: int, new: int) -> None:
        del self.neighbours[old][subtree]
        length = self.neighbours[subtree].pop(old)
        self.neighbours[subtree][new] = self.neighbours[new][subtree] = length
