"""Rewrites a graph into an equivalent one that is cheap to run, with no silent cycle."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .graph import SILENT, Graph
from .tape import Tape

type Edges = dict[tuple[int, int], int]
"""(the node at the other end, label) -> the weight's entry on the tape."""

_NODE = 4.0  # its cost
_MOST_PAIRS = 48


class Costs(NamedTuple):
    """Relative costs in the vector loops, by default the single lattice's. A plain term is 1."""

    emitting_sum: float = 6.0
    export: float = 2.0
    term_from_afar: float = 1.7
    start_export: float = 1e9  # Start's value would have to be exported from every cell

    def term(self, label: int) -> float:
        return 1.0 if label == SILENT else self.term_from_afar


class Network:
    """`start` and `end` are nodes of their own: their edges run in only one cell, so are free."""

    def __init__(self, graph: Graph, costs: Costs = Costs()) -> None:  # noqa: B008
        self.tape, self._costs = Tape(graph.values.tolist()), costs
        self.into: dict[int, Edges] = {}
        self.out_of: dict[int, Edges] = {}
        self._made = graph.nodes
        self.start, self.end = self.new_node(), self.new_node()
        edges = zip(
            graph.sources.tolist(), graph.targets.tolist(), graph.labels.tolist(), strict=True
        )
        for entry, (source, target, label) in enumerate(edges):
            self.connect(source, target, label, entry)
        self.connect(self.start, graph.start, SILENT, self.tape.one)
        self.connect(graph.end, self.end, SILENT, self.tape.one)

    def new_node(self) -> int:
        self.into[self._made], self.out_of[self._made] = {}, {}
        self._made += 1
        return self._made - 1

    def connect(self, source: int, target: int, label: int, entry: int) -> None:
        for node in (source, target):
            if node not in self.into:
                self.into[node], self.out_of[node] = {}, {}
        parallel = self.out_of[source].get((target, label))
        if parallel is not None:
            entry = self.tape.choice(parallel, entry)
        self.out_of[source][target, label] = self.into[target][source, label] = entry

    def disconnect(self, source: int, target: int, label: int) -> int:
        del self.out_of[source][target, label]
        return self.into[target].pop((source, label))

    def silent_successors(self, node: int) -> list[int]:
        return [target for target, label in self.out_of[node] if label == SILENT]

    def silent_predecessors(self, node: int) -> list[int]:
        return [source for source, label in self.into[node] if label == SILENT]

    def contract(self) -> None:
        """Bypass each node that costs more than the edges that would replace it."""
        for margin in (_NODE + 0.9, _NODE - 0.5, 0.0):
            pending = dict.fromkeys(self.into)
            while pending:
                node, _ = pending.popitem()
                if node in self.into and self._saving(node) > margin:
                    neighbours = [other for other, _ in (*self.into[node], *self.out_of[node])]
                    self._bypass(node)
                    pending.update(dict.fromkeys(neighbours))

    def _saving(self, node: int) -> float:
        start, end, costs = self.start, self.end, self._costs
        ins, outs = self.into[node], self.out_of[node]
        if node in (start, end) or (len(ins) - 1) * (len(outs) - 1) > _MOST_PAIRS:
            return -1.0
        arriving = {label for _, label in ins} - {SILENT}
        leaving = any(label != SILENT for _, label in outs)
        if arriving and leaving:
            return -1.0
        sources = [edge for edge in ins if edge != (start, SILENT) and edge[0] != node]
        targets = [edge for edge in outs if edge != (end, SILENT) and edge[0] != node]
        saving = _NODE + costs.emitting_sum * len(arriving)
        saving += sum(costs.term(label) for _, label in (*sources, *targets))
        for target, label in targets:
            present = self.into[target]
            replacements = ((source, max(first, label)) for source, first in sources)
            saving -= sum(costs.term(edge[1]) for edge in replacements if edge not in present)
            if arriving:
                saving -= costs.emitting_sum * len(arriving - {label for _, label in present})
        if leaving:
            exported = sum(
                any(label != SILENT for _, label in self.out_of[source]) for source, _ in sources
            )
            saving += costs.export * (1 - len(sources) + exported)
            saving -= costs.start_export * ((start, SILENT) in ins)
        return saving

    def _loop(self, node: int) -> int:
        """Remove a node's silent edge to itself, and return the weight of repeating it."""
        if (node, SILENT) not in self.into[node]:
            return self.tape.one
        return self.tape.repeat(self.disconnect(node, node, SILENT))

    def _bypass(self, node: int) -> None:
        loop = self._loop(node)
        ins, outs = self.into.pop(node), self.out_of.pop(node)
        for target, label in outs:
            del self.into[target][node, label]
        for (source, first), arriving in ins.items():
            del self.out_of[source][node, first]
            through = self.tape.product(arriving, loop)
            for (target, second), leaving in outs.items():
                self.connect(
                    source, target, max(first, second), self.tape.product(through, leaving)
                )

    def separate_labels(self) -> None:
        """Give each node edges of one label. There must be no silent cycle."""
        for (node,) in list(components(self.into, self.silent_predecessors)):
            labels = {label for _, label in self.into[node]}
            if (
                len(labels) > 1
                and self.silent_predecessors(node) == [self.start]
                and node != self.end
            ):
                # Start goes past the node, which spares a row for the sake of one cell.
                arriving = self.disconnect(self.start, node, SILENT)
                for (target, label), leaving in self.out_of[node].items():
                    self.connect(self.start, target, label, self.tape.product(arriving, leaving))
                labels.remove(SILENT)
            if len(labels) > 1 or node == self.end:
                for label in sorted(labels - {SILENT}):
                    before = self.new_node()
                    for source in [source for source, its in self.into[node] if its == label]:
                        self.connect(source, before, label, self.disconnect(source, node, label))
                    self.connect(before, node, SILENT, self.tape.one)

    def break_silent_cycles(self) -> None:
        """Gaussian elimination: each node on a cycle becomes one before the rest and one after."""
        for members in list(components(self.into, self.silent_successors)):
            rest = set(members)
            queue = [(self._fill(node, rest), node) for node in members]
            heapq.heapify(queue)
            while queue:
                fill, node = heapq.heappop(queue)
                if (now := self._fill(node, rest)) > fill:
                    heapq.heappush(queue, (now, node))
                else:
                    rest.remove(node)
                    self._lift(node, rest)

    def _within(self, edges: Edges, rest: set[int]) -> list[int]:
        return [other for other, label in edges if label == SILENT and other in rest]

    def _fill(self, node: int, rest: set[int]) -> int:
        return len(self._within(self.into[node], rest)) * len(self._within(self.out_of[node], rest))

    def _lift(self, node: int, rest: set[int]) -> None:
        loop = self._loop(node)
        if loop != self.tape.one:
            for (source, label), entry in list(self.into[node].items()):
                self.disconnect(source, node, label)
                self.connect(source, node, label, self.tape.product(entry, loop))
        sources, targets = (
            self._within(self.into[node], rest),
            self._within(self.out_of[node], rest),
        )
        if not (sources and targets):
            return
        before = self.new_node()
        for source, label in list(self.into[node]):
            if label != SILENT or source not in rest:
                self.connect(source, before, label, self.disconnect(source, node, label))
        arrivals = [(source, self.into[node][source, SILENT]) for source in sources]
        if self.into[before]:
            arrivals.append((before, self.tape.one))
            self.connect(before, node, SILENT, self.tape.one)
        else:
            del self.into[before], self.out_of[before]
        for target in targets:
            leaving = self.disconnect(node, target, SILENT)
            for source, arriving in arrivals:
                self.connect(source, target, SILENT, self.tape.product(arriving, leaving))


def components(
    nodes: Iterable[int], successors: Callable[[int], Iterable[int]]
) -> Iterator[list[int]]:
    """Tarjan's strongly connected components, each after all those that it leads to."""
    low: dict[int, float] = {}
    stack: list[int] = []
    for root in nodes:
        if root in low:
            continue
        low[root] = len(stack)
        stack.append(root)
        calls = [(root, low[root], iter(successors(root)))]
        while calls:
            node, place, remaining = calls[-1]
            for other in remaining:
                if other not in low:
                    low[other] = len(stack)
                    stack.append(other)
                    calls.append((other, low[other], iter(successors(other))))
                    break
                low[node] = min(low[node], low[other])
            else:
                calls.pop()
                if low[node] == place:
                    members = stack[int(place) :]
                    del stack[int(place) :]
                    low.update(dict.fromkeys(members, float("inf")))
                    yield members
                elif calls:
                    low[calls[-1][0]] = min(low[calls[-1][0]], low[node])
