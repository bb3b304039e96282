"""`(transducer ...)`: named states, with labels in place of numbers."""

import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..ehmm import Transducer
from ..ehmm.transducer import MAY_GO_TO
from ..errors import brief
from ..system.limits import require_memory
from .syntax import Fields, Form

TYPE_WORDS = {"S": "start", "E": "end", "W": "wait", "M": "match", "D": "delete", "I": "insert"}
SUBSCRIPTS = {"M": 2, "D": 1, "I": 1}
_LETTERS = {word: letter for letter, word in TYPE_WORDS.items()}
_RESERVED = re.compile(r"[-*+/]|sum|\$\d+")
_KINDS = ("a transition", "an insert or delete state", "a match state")


class State(NamedTuple):
    name: str
    type: str
    label: str = ""


@dataclass(frozen=True)
class LabelledTransducer:
    """`transitions` maps a pair of state indices to a label. No label, `""`, is a weight of 1."""

    name: str
    states: tuple[State, ...]
    transitions: Mapping[tuple[int, int], str]

    def weighted(self, weight_of: Callable[[str], float]) -> Transducer:
        work = f"The transducer {self.name} of {len(self.states):,} states"
        require_memory(100 * len(self.states) ** 2, work, "Use fewer states")
        weights = [[0.0] * len(self.states) for _ in self.states]
        for (source, target), label in self.transitions.items():
            weights[source][target] = weight_of(label)
        names, types, _ = zip(*self.states, strict=True)
        return Transducer(types, weights, names)

    def rank(self, state: int) -> int:
        """A state's place in print, where End and Start come first."""
        return {"E": -2, "S": -1}.get(self.states[state].type, state)

    def ranked_states(self) -> list[State]:
        return [self.states[s] for s in sorted(range(len(self.states)), key=self.rank)]

    def ranked_transitions(self) -> list[tuple[State, State, str]]:
        pairs = sorted(self.transitions, key=lambda pair: tuple(map(self.rank, pair)))
        return [(self.states[i], self.states[j], self.transitions[i, j]) for i, j in pairs]


def read_transducer(form: Form, subscripts: dict[str, int], notes: list[str]) -> LabelledTransducer:
    """`subscripts` gathers how many each label takes, across all the file's transducers."""
    fields = Fields(form.arguments(), ["name"], ["state", "transition"])
    name = fields.required("name", form).atom()
    states: dict[str, State] = {}
    for each in fields.all("state"):
        state = _read_state(each, subscripts, notes)
        if state.name in states:
            raise each.error(f"{name} already has a state named {state.name}")
        if state.type in "SE" and any(other.type == state.type for other in states.values()):
            raise each.error(f"{name} already has its one {TYPE_WORDS[state.type]} state")
        states[state.name] = state
    for letter in "SE":
        if not any(state.type == letter for state in states.values()):
            raise form.error(f"{name} has no {TYPE_WORDS[letter]} state")

    declared: dict[tuple[State, State], str] = {}
    for each in fields.all("transition"):
        source, target, label = _read_transition(each, states, subscripts)
        if (source, target) in declared:
            raise each.error(f"{name} already has a transition from {source.name} to {target.name}")
        declared[source, target] = label
    transitions = _split_forbidden(declared, states, name, notes)
    index = {state: i for i, state in enumerate(states.values())}
    numbered = {(index[a], index[b]): label for (a, b), label in transitions.items()}
    return LabelledTransducer(name, tuple(index), numbered)


def _read_state(form: Form, subscripts: dict[str, int], notes: list[str]) -> State:
    fields = Fields(form.arguments(), ["name", "type", "label"])
    name, word = (fields.required(tag, form).atom() for tag in ("name", "type"))
    if word not in _LETTERS:
        raise form.error(f"the type {brief(word)} is none of {', '.join(_LETTERS)}")
    letter, label = _LETTERS[word], fields.atom("label")
    if label and letter not in SUBSCRIPTS:
        notes.append(form.describe(f"a {word} state emits nothing, so its label is not used"))
        return State(name, letter)
    if _RESERVED.fullmatch(label):
        raise form.error(
            f"the label {brief(label)} would read as an operator or a tape in a formula"
        )
    _declare(label, SUBSCRIPTS.get(letter, 0), form, subscripts)
    return State(name, letter, label)


def _read_transition(
    form: Form, states: Mapping[str, State], subscripts: dict[str, int]
) -> tuple[State, State, str]:
    fields = Fields(form.arguments(), ["from", "to", "label", "bit-value"])
    names = [fields.required(tag, form).atom() for tag in ("from", "to")]
    for name in names:
        if name not in states:
            raise form.error(f"the transducer has no state named {name}")
    source, target = states[names[0]], states[names[1]]
    can_be_split = source.type not in "WE" and target.type != "S"
    if target.type not in MAY_GO_TO[source.type] and not can_be_split:
        words = TYPE_WORDS[source.type], TYPE_WORDS[target.type]
        raise form.error("no transition may go from type {} to type {}".format(*words))
    label = fields.atom("label")
    if fields.get("bit-value") and not label:  # beside a label, it is an echo of the label's value
        raise form.error("give the transition a label, and the label a top-level (bit-value ...)")
    _declare(label, 0, form, subscripts)
    return source, target, label


def _declare(label: str, count: int, form: Form, subscripts: dict[str, int]) -> None:
    if label and subscripts.setdefault(label, count) != count:
        raise form.error(f"{label} already labels {_KINDS[subscripts[label]]}")


def _split_forbidden(
    declared: Mapping[tuple[State, State], str],
    states: dict[str, State],
    transducer: str,
    notes: list[str],
) -> dict[tuple[State, State], str]:
    """Route each transition that skips a wait state through a new one, added to `states`."""
    waits: dict[State, State] = {}
    transitions = {}
    for (source, target), label in declared.items():
        if target.type in MAY_GO_TO[source.type]:
            transitions[source, target] = label
            continue
        if source not in waits:
            names = (f"{source.name}*{n or ''}" for n in itertools.count())
            name = next(name for name in names if name not in states)
            states[name] = waits[source] = State(name, "W")
            transitions[source, waits[source]] = ""
            notes.append(f"{transducer}: the wait state {name} was added after {source.name}")
        transitions[waits[source], target] = label
    return transitions
