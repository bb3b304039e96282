"""The tree that the search runs on, where no node has more than three neighbours."""

from statistics import median

from ..ehmm import Tree
from ..models.lengths import LONGEST_BRANCH, SHORTEST_BRANCH, branch_lengths

_SHARE_OF_A_NEW_BRANCH = 0.1


def working_tree(tree: Tree, shortest_inner: float) -> tuple[Tree, dict[int, int]]:
    """With each of `tree`'s nodes in it. A polytomy is resolved by short branches.

    No move changes two inner nodes at once, so too short a branch between them would freeze both.
    """
    given = branch_lengths(tree)
    parents: list[int] = []
    lengths: list[float] = []
    places = {}
    pending: list[tuple[tuple[int, ...], int]] = [((0,), -1)]
    while pending:
        nodes, parent = pending.pop()
        place = len(parents)
        if len(nodes) == 1:
            places[nodes[0]], length, nodes = place, given[nodes[0]], tree.children[nodes[0]]
        else:
            length = _SHARE_OF_A_NEW_BRANCH * median(given[n] for n in nodes)
        parents.append(parent)
        shortest = shortest_inner if nodes else SHORTEST_BRANCH
        lengths.append(min(max(length, shortest), LONGEST_BRANCH))
        parts = min(len(nodes), 2 if place else 3)
        for k in reversed(range(parts)):
            pending.append((nodes[k * len(nodes) // parts : (k + 1) * len(nodes) // parts], place))
    return Tree(parents, [None, *lengths[1:]]), places
