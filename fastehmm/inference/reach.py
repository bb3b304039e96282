"""How far from a lattice's edge a node can be. Some, such as a flank's, never leave it."""

from collections.abc import Mapping, Sequence

from .network import components

FAR = 1 << 29


def most_moves(edges: Mapping[int, Sequence[tuple[int, int]]], bit: int) -> dict[int, int]:
    """The most moves with this bit on any path that follows `edges` from each node, or `FAR`.

    An edge is (the node at its other end, its move).
    """
    most: dict[int, int] = {}
    for members in components(edges, lambda node: [other for other, _ in edges[node]]):
        steps = [(other, bool(move & bit)) for node in members for other, move in edges[node]]
        ways = (most[other] + moves if other in most else FAR * moves for other, moves in steps)
        most |= dict.fromkeys(members, min(max(ways, default=0), FAR))
    return most
