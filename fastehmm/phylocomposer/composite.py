"""Prints the composite transducer, a block of transitions at a time."""

import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from ..ehmm import EHMM
from ..ehmm.arrays import Floats, Integers
from ..ehmm.reach import between, sources_of
from ..io.diagram import dot_text
from ..system.limits import format_count, require_memory
from .bits import INFINITE
from .composition import Composition
from .echo import state_form
from .formulas import TransitionLabels, describe_states

type Texts = np.ndarray[Any, np.dtype[np.object_]]

_TERMS_A_BLOCK = 200_000


class _Listing:
    """The states on some path from Start to End, which are first and last, and their steps."""

    def __init__(
        self, composition: Composition, states: Integers, pointers: Integers, targets: Integers
    ) -> None:
        self._states, self._targets = states, targets
        self._sources = sources_of(pointers)
        self._useful = between(len(states), self._sources, targets, [0], [-1])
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

    def _details(self, places: Integers, sources: Integers, targets: Integers) -> list[Texts]:
        """What follows `(from ...) (to ...)`, as columns with a piece for each line."""
        raise NotImplementedError

    def _form(self, tag: str, name: str) -> Iterator[str]:
        yield f"\n({tag}\n (name {name})\n\n"
        yield from (state_form(*self._texts[i]) for i in self._listed())
        leaving = np.array([f" (transition (from {s.name}) " for s in self._texts], object)
        arriving = np.array([f"(to {s.name})" for s in self._texts], object)
        previous = -1
        for places, sources, targets in self._blocks():
            details = self._details(places, sources, targets)
            lines = np.column_stack([leaving[sources], arriving[targets], *details])
            for i in np.flatnonzero(np.diff(sources, prepend=previous)):
                lines[i, 0] = "\n" + lines[i, 0]
            previous = sources[-1]
            yield "".join(lines.ravel().tolist())
        yield "\n)\n"


class Composite(_Listing):
    """Every transition that the transducers declare, even one whose value is zero."""

    def __init__(self, composition: Composition) -> None:
        declared = composition.composed(lambda _: 1.0)
        _require_room(declared, "Use fewer branches, leave the composite out with -noc")
        _, targets, pointers = declared.transition_arrays()
        super().__init__(composition, declared.state_array(), pointers, targets)
        self._ehmm, self._labels = composition.ehmm, TransitionLabels(composition, self._states)

    def _details(self, places: Integers, sources: Integers, targets: Integers) -> list[Texts]:
        logs = self._ehmm.log_probability(*(self._states.take(i, 0) for i in (sources, targets)))
        labels = np.array(self._labels(sources, targets), object)
        opening = _in_bits(logs, " (bit-value %s) (label (")
        closing = np.array([")))\n"], object).repeat(len(labels))
        unlabelled = ~labels.astype(bool)
        opening[unlabelled], closing[unlabelled] = "", ")\n"
        return [opening, labels, closing]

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
        _require_room(composition.ehmm, "Use fewer branches, leave out -a")
        observed = [n for n, each in enumerate(composition.branches) if each.profile is not None]
        matrix, kept = composition.ehmm.eliminate_null_states(observed)
        matrix.eliminate_zeros()
        matrix.sort_indices()
        states = composition.ehmm.state_array()[kept]
        super().__init__(composition, states, matrix.indptr, matrix.indices)
        self._weights = matrix.data

    def _details(self, places: Integers, sources: Integers, targets: Integers) -> list[Texts]:
        endings = _in_bits(np.log(self._weights[places]), " (bit-value %s))\n")
        endings[endings == " (bit-value 0))\n"] = ")\n"
        return [endings]

    def form(self, name: str) -> Iterator[str]:
        return self._form("acyclic-composite-transducer", name)


def _require_room(ehmm: EHMM, way_out: str) -> None:
    """The states are judged first, as counting the transitions of a vast composite is slow."""
    states = ehmm.rough_state_count()
    work = f"Printing a composite of {format_count(states)} states"
    for_states = states * (500 + 100 * len(ehmm.tree))
    require_memory(for_states, work, way_out)
    transitions = ehmm.count_transitions()
    work += f" and {format_count(transitions)} transitions"
    require_memory(for_states + 24 * transitions, work, way_out)


def _in_bits(log_weights: Floats, pattern: str) -> Texts:
    """Many transitions share a weight, so each weight is formatted once, and all in one call."""
    bits = np.round(log_weights / -math.log(2), 9) + 0.0
    distinct, which = np.unique(bits, return_inverse=True)
    text = (pattern % "%.13g" + ";") * len(distinct) % tuple(distinct.tolist())
    texts: Texts = np.array(text.replace("inf", INFINITE).split(";"), object)[which]
    return texts
