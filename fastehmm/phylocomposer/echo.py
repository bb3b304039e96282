"""Prints a composition in the language that it was read from."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..ehmm.arrays import Floats
from .bits import as_read_back, weight_in_bits
from .branches import Branch
from .composition import Composition, is_plain
from .nesting import nested_forms
from .transducers import TYPE_WORDS, LabelledTransducer
from .values import spell


def as_echoed(composition: Composition) -> Composition:
    """With the last digits that its echo has, so that a second run breaks ties the same way."""
    read_back = np.vectorize(as_read_back, [float])
    return replace(
        composition,
        values={name: as_read_back(weight) for name, weight in composition.values.items()},
        branches=tuple(
            branch if branch.profile is None else replace(branch, profile=read_back(branch.profile))
            for branch in composition.branches
        ),
    )


def definitions(composition: Composition) -> Iterator[str]:
    if composition.tokens:
        yield f"(token ({' '.join(composition.tokens)}))\n\n"
    if composition.values:
        yield "(bit-value\n"
        for parameter in composition.parameters():
            if parameter in composition.values:
                yield f" ({spell(parameter)} {weight_in_bits(composition.values[parameter])})\n"
        yield ")\n"
    for _, transducer in sorted(composition.transducers.items()):
        yield from _transducer(composition, transducer)


def _transducer(composition: Composition, transducer: LabelledTransducer) -> Iterator[str]:
    yield f"\n(transducer\n (name {transducer.name})\n\n"
    for state in transducer.ranked_states():
        yield state_form(state.name, TYPE_WORDS[state.type], state.label)
    yield "\n"
    for _, row in itertools.groupby(transducer.ranked_transitions(), lambda each: each[0]):
        for source, target, label in row:
            yield f" (transition (from {source.name}) (to {target.name})"
            if label and composition.values:
                yield f" (bit-value {weight_in_bits(composition.weight(label))})"
            yield f" (label {label}))\n" if label else ")\n"
        yield "\n"
    yield ")\n"


def state_form(name: str, kind: str, label: str) -> str:
    return f" (state (name {name}) (type {kind}){f' (label {label})' if label else ''})\n"


def tree_form(composition: Composition, indent: int = 0) -> Iterator[str]:
    fields = (_branch_fields(composition, branch) for branch in composition.branches)
    yield from nested_forms(composition.tree, fields, indent)
    yield "\n"


def _branch_fields(composition: Composition, branch: Branch) -> list[str]:
    lines = [
        f"(from {branch.above}) (to {branch.tape}) (name {branch.name}) "
        f"(transducer {branch.transducer.name})"
    ]
    for tag, path in (("state", branch.path), ("old-state", branch.old_path)):
        if path is not None:
            lines += path_fields(branch.transducer, path, tag)
    if branch.banding is not None:
        lines.append(f"(banding-coefficient {branch.banding!r})")
    if branch.profile is not None:
        lines += profile_lines(composition, branch.profile)
    if branch.reconstruct:
        lines.append("(reconstruct)")
    return lines


def path_fields(
    transducer: LabelledTransducer, path: Iterable[int], tag: str = "state"
) -> list[str]:
    states = [transducer.states[state] for state in path]
    return [
        f"({tag} ({' '.join(state.name for state in states)}))",
        f"(type ({' '.join(TYPE_WORDS[state.type] for state in states)}))",
    ]


def profile_lines(composition: Composition, profile: Floats) -> list[str]:
    """A sequence on one line, or a bit-profile with a line for each position."""
    positions, plain = composition.likeliest_tokens(profile), is_plain(profile)
    if plain.all():
        return [f"(sequence ({' '.join(positions)}))"]
    for i in (~plain).nonzero()[0]:
        weights = zip(composition.tokens, profile[i].tolist(), strict=True)
        positions[i] = f"({' '.join(f'({t} {weight_in_bits(w)})' for t, w in weights if w)})"
    opening = "(bit-profile ("
    positions[-1] += "))"
    return [opening + positions[0], *(" " * len(opening) + each for each in positions[1:])]
