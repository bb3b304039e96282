"""Prints the composite transducer, a block of transitions at a time."""

import math
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from ...ehmm.arrays import Booleans, Floats, Integers
from ...limits import require_memory
from ..diagram import dot_text
from .bits import INFINITE
from .composition import Composition
from .echo import state_form
from .formulas import TransitionLabels, describe_states

_TERMS_A_BLOCK = 100_000


class _Listing:
    """The states on some path from Start to End, which are first and last, and their steps."""

    def __init__(
        self, composition: Composition, states: Integers, pointers: Integers, targets: Integers
    ) -> None:
        self._states, self._targets = states, targets
        self._sources = np.repeat(np.arange(len(states), dtype=np.int32), np.diff(pointers))
        self._useful = _reached(self._sources, targets, len(states), 0)
        self._useful &= _reached(targets, self._sources, len(states), -1)
        self._useful[[0, -1]] = True
        self._texts = describe_states(composition, states)

    def _listed(self) -> list[int]:
        *others, end = np.flatnonzero(self._useful).tolist()
        return [end, *others]

    def _blocks(self) -> Iterator[tuple[Integers, Integers, Integers]]:
        """Transitions' places in the matrix, their sources and their targets."""
        size = _TERMS_A_BLOCK // self._states.shape[1] + 1
        for start in range(0, len(self._targets), size):
            sources, targets = (a[start : start + size] for a in (self._sources, self._targets))
            kept = np.flatnonzero(self._useful[sources] & self._useful[targets])
            if len(kept):
                yield start + kept, sources[kept], targets[kept]

    def _details(self, places: Integers, sources: Integers, targets: Integers) -> list[str]:
        """What follows `(from ...) (to ...)` on each line."""
        raise NotImplementedError

    def _form(self, tag: str, name: str) -> Iterator[str]:
        yield f"\n({tag}\n (name {name})\n\n"
        yield from (state_form(*self._texts[i]) for i in self._listed())
        leaving = np.array([f" (transition (from {s.name}) " for s in self._texts], object)
        arriving = np.array([f"(to {s.name})" for s in self._texts], object)
        previous = -1
        for places, sources, targets in self._blocks():
            lines = np.empty((len(places), 3), object)
            lines[:, 0], lines[:, 1] = leaving[sources], arriving[targets]
            lines[:, 2] = self._details(places, sources, targets)
            for i in np.flatnonzero(np.diff(sources, prepend=previous)):
                lines[i, 0] = "\n" + lines[i, 0]
            previous = sources[-1]
            yield "".join(lines.ravel().tolist())
        yield "\n)\n"


class Composite(_Listing):
    """Every transition that the transducers declare, even one whose value is zero."""

    def __init__(self, composition: Composition) -> None:
        declared = composition.composed(lambda _: 1.0)
        declared.check_matrix_fits()
        _require_room(composition, declared.count_states(), declared.count_transitions())
        _, targets, pointers = declared.transition_arrays()
        super().__init__(composition, declared.state_array(), pointers, targets)
        self._ehmm, self._labels = composition.ehmm, TransitionLabels(composition, self._states)

    def _details(self, places: Integers, sources: Integers, targets: Integers) -> list[str]:
        logs = self._ehmm.log_probability(*(self._states.take(i, 0) for i in (sources, targets)))
        return [
            f" (bit-value {bits}) (label ({label})))\n" if label else ")\n"
            for bits, label in zip(_in_bits(logs), self._labels(sources, targets), strict=True)
        ]

    def form(self, name: str) -> Iterator[str]:
        return self._form("composite-transducer", name)

    def write_dot(self, file: BinaryIO) -> None:
        """Each state shows its name and its type, and each transition its label."""
        file.write(b"digraph composite {\n  node [shape=box, fontname=Courier];\n")
        file.write(b"  edge [fontname=Courier];\n")
        for i in self._listed():
            name, kind, _ = map(dot_text, self._texts[i])
            file.write(f'  {i} [label="{name}\\n{kind}"];\n'.encode())
        for _, sources, targets in self._blocks():
            labels = map(dot_text, self._labels(sources, targets))
            edges = zip(sources.tolist(), targets.tolist(), labels, strict=True)
            file.write(
                "".join(f'  {i} -> {j} [label="{text}"];\n' for i, j, text in edges).encode()
            )
        file.write(b"}\n")


class Acyclic(_Listing):
    """The composite without the states that emit to no tape with a sequence."""

    def __init__(self, composition: Composition) -> None:
        observed = [n for n, each in enumerate(composition.branches) if each.profile is not None]
        matrix, kept = composition.ehmm.eliminate_null_states(observed)
        matrix.eliminate_zeros()
        matrix.sort_indices()
        _require_room(composition, len(kept), matrix.nnz)
        states = composition.ehmm.state_array()[kept]
        super().__init__(composition, states, matrix.indptr, matrix.indices)
        self._weights = matrix.data

    def _details(self, places: Integers, sources: Integers, targets: Integers) -> list[str]:
        shown = _in_bits(np.log(self._weights[places]))
        return [")\n" if bits == "0" else f" (bit-value {bits}))\n" for bits in shown]

    def form(self, name: str) -> Iterator[str]:
        return self._form("acyclic-composite-transducer", name)


def _require_room(composition: Composition, states: int, transitions: int) -> None:
    require_memory(
        24 * transitions + states * (500 + 100 * len(composition.branches)),
        f"Printing {states:,} states and {transitions:,} transitions",
        "Use fewer branches, or leave the composite out",
    )


def _reached(sources: Integers, targets: Integers, states: int, origin: int) -> Booleans:
    reached = np.zeros(states, bool)
    reached[origin] = True
    while len(fresh := targets[reached[sources] & ~reached[targets]]):
        reached[fresh] = True
    return reached


def _in_bits(log_weights: Floats) -> list[str]:
    """Many transitions share a weight, so each one is formatted once."""
    bits = np.round(log_weights / -math.log(2), 9) + 0.0
    distinct, which = np.unique(bits, return_inverse=True)
    texts = [INFINITE if each == math.inf else f"{each:.15g}" for each in distinct.tolist()]
    shown: list[str] = np.array(texts, object)[which].tolist()
    return shown
