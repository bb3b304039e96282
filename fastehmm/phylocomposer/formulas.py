"""The names, types and symbolic labels of composite states and transitions."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Integers
from .composition import Composition
from .nesting import name_pattern
from .transducers import TYPE_WORDS, LabelledTransducer

_NOTHING, _END_OF_LINE = 0, 3  # pieces; each term has three spellings
_ALONE, _FIRST, _LATER = range(3)


class StateText(NamedTuple):
    name: str
    type: str
    label: str


def describe_states(composition: Composition, states: Integers) -> list[StateText]:
    ehmm, branches = composition.ehmm, composition.branches
    pattern = name_pattern(ehmm.tree)
    names = [transducer.names for transducer in ehmm.transducers]
    has_labels = any(state.label for branch in branches for state in branch.transducer.states)
    facts = states, ehmm.emitter(states), ehmm.column(states), ehmm.reads_input(states)
    described = []
    for state, emitter, column, reads in zip(*(each.tolist() for each in facts), strict=True):
        tapes = [branches[0].above] * reads
        tapes += [branch.tape for branch, present in zip(branches, column, strict=True) if present]
        kind = f"({' '.join(tapes)})" if tapes else TYPE_WORDS[ehmm.transducers[0].types[state[0]]]
        label = _pruning_formula(composition, state, emitter) if has_labels else ""
        if label and reads:
            label = f"(sum {branches[0].above} {label})"
        described.append(
            StateText(
                pattern % tuple(map(tuple.__getitem__, names, state, strict=True)), kind, label
            )
        )
    return described


def _pruning_formula(composition: Composition, state: list[int], emitter: int) -> str:
    """Felsenstein's sum over the emitter's subtree."""
    tree = composition.tree
    formulas: dict[int, str] = {}
    for n in reversed(range(emitter, tree.subtree_ends[emitter])):
        branch = composition.branches[n]
        _, letter, label = branch.transducer.states[state[n]]
        tapes = [branch.above] * (letter != "I") + [branch.tape] * (letter != "D")
        factors = [f"({label} {' '.join(tapes)})"] if label else []
        factors += [formulas.pop(child) for child in tree.children[n] if child in formulas]
        if factors:
            product = f"({' * '.join(factors)})" if factors[1:] else factors[0]
            formulas[n] = product if letter == "D" else f"(sum {branch.tape} {product})"
    return formulas.get(emitter, "")


class TransitionLabels:
    """Spells allowed transitions as products, with a term for each branch from the emitter on.

    Each term is spelt once, and a block of transitions is one join of those pieces.
    """

    def __init__(self, composition: Composition, states: Integers) -> None:
        pieces = ["", "", "", "\n"]
        starts: dict[str, int] = {}
        tables: list[Integers] = []
        for branch in composition.branches:
            if (transducer := branch.transducer).name not in starts:
                starts[transducer.name] = sum(table.size for table in tables)
                table = np.full((len(transducer.states),) * 2, _NOTHING, np.int32)
                for pair, ways in _ways(transducer).items():
                    if ways != ["1"]:
                        table[pair] = len(pieces)
                        term = " + ".join(ways)
                        factor = f"({term})" if ways[1:] else term
                        pieces += [term, factor, f" * {factor}"]
                tables.append(table.ravel())
        sizes = [len(branch.transducer.states) for branch in composition.branches]
        offsets = [starts[branch.transducer.name] for branch in composition.branches]
        self._pieces, self._terms = np.array(pieces, object), np.concatenate(tables)
        self._columns = states.astype(np.int32)
        self._rows = (self._columns * sizes + offsets).astype(np.int32)
        self._moving = np.arange(len(sizes)) >= composition.ehmm.emitter(states)[:, None]

    def __call__(self, sources: Integers, targets: Integers) -> list[str]:
        """Empty where every step is unlabelled."""
        terms = self._terms.take(self._rows.take(sources, 0) + self._columns.take(targets, 0))
        terms *= self._moving.take(targets, 0)
        ends = np.full((len(terms), 1), _END_OF_LINE, np.int32)
        flat = np.hstack([terms, ends]).ravel()
        flat = flat[flat != _NOTHING]
        is_end = flat == _END_OF_LINE
        first, last = np.roll(is_end, 1), np.roll(is_end, -1)
        spelling = np.where(first, np.where(last, _ALONE, _FIRST), _LATER)
        return "".join(self._pieces.take(flat + spelling * ~is_end).tolist()).split("\n")[:-1]


def _ways(transducer: LabelledTransducer) -> dict[tuple[int, int], list[str]]:
    """The ways from one state to another: directly, or through each wait state in turn."""
    ways, after_wait = defaultdict(list), defaultdict(list)
    steps = sorted(transducer.transitions.items())
    for (source, target), label in steps:
        ways[source, target].append(label or "1")
        if transducer.states[source].type == "W":
            after_wait[source].append((target, label))
    for (source, wait), first in steps:
        for target, second in after_wait[wait]:
            ways[source, target].append(" * ".join(filter(None, [first, second])) or "1")
    return ways
