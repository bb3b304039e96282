"""Prints what inference finds on the unconstrained branches."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..inference.alignment import GAP
from ..inference.history import History
from .bits import score
from .composition import Composition
from .echo import path_fields
from .formulas import describe_states
from .nesting import nested_forms
from .peeling import Peeled
from .values import Parameter, parameters_of, spell


def check_alignable(composition: Composition) -> None:
    if composition.is_fully_constrained:
        raise InputError("there is nothing to align: every branch has a (state ...) path")
    if all(branch.profile is None for branch in composition.branches):
        raise InputError("there is nothing to align: no branch has a (sequence ...) or a profile")
    if composition.is_conditional:
        root = composition.branches[0]
        raise InputError(
            f"cannot align: the root's transducer {root.transducer.name} absorbs a sequence, "
            "which no form can give. Use one without match or delete states there"
        )


def viterbi(peeled: Peeled) -> Iterator[str]:
    composition = peeled.composition
    history = composition.model.viterbi(composition.sequences)
    assert history.viterbi_score is not None
    log_weight = peeled.log_weight + history.viterbi_score
    yield f"\n{score('viterbi-bits', log_weight)}\n"
    yield from _path_form("viterbi-path", composition, history, log_weight)


def forward(peeled: Peeled, samples: int, seed: int) -> Iterator[str]:
    composition = peeled.composition
    model, sequences = composition.model, composition.sequences
    yield f"\n{score('forward-bits', peeled.log_weight + model.log_likelihood(sequences))}\n"
    for history in model.sample(sequences, samples, seed=seed) if samples else ():
        log_weight = peeled.log_weight + history.log_probability
        yield from _path_form("forward-path", composition, history, log_weight)


def _path_form(
    tag: str, composition: Composition, history: History, log_weight: float
) -> Iterator[str]:
    assert history.states is not None
    distinct, which = np.unique(history.states, return_inverse=True)
    described = describe_states(composition, composition.ehmm.state_array()[distinct])
    steps = [described[i] for i in which.tolist()]
    yield f"\n({tag}\n (state ({' '.join(step.name for step in steps)}))"
    yield f"\n (type ({' '.join(step.type for step in steps)}))"
    yield f"\n {score('path-bits', log_weight)}"
    fields = (
        [f"(name {branch.name})", *path_fields(branch.transducer, path.tolist())]
        for branch, path in zip(composition.branches, history.paths, strict=True)
    )
    yield from nested_forms(composition.tree, fields, 1)
    yield ")\n"


def expected_counts(composition: Composition) -> Iterator[str]:
    counts = composition.model.counts(composition.sequences)
    totals: dict[Parameter, float] = defaultdict(float)
    for n, branch in enumerate(composition.branches):
        for pair, label in branch.transducer.transitions.items():
            totals[label,] += counts.transitions[n][pair]
        for state, (table,) in counts.emissions[n].items():
            label = branch.transducer.states[state].label
            parameters = parameters_of(label, table.ndim, composition.tokens)
            for parameter, count in zip(parameters, table.ravel().tolist(), strict=True):
                totals[parameter] += count
    yield " (expected-count\n"
    yield from (f"  ({spell(p)} {totals[p]:.10g})\n" for p in composition.parameters() if totals[p])
    yield "  )  ;; end expected-count\n"


def optimal_accuracy(composition: Composition) -> Iterator[str]:
    if GAP in composition.tokens:
        composition = _without_gap_token(composition)
    alignment = composition.model.posteriors(composition.sequences).alignment()
    tapes = [composition.branches[n].tape for n in alignment]
    columns = (
        " ".join(tape for tape, token in zip(tapes, column, strict=True) if token != GAP)
        for column in zip(*alignment.values(), strict=True)
    )
    yield f"\n(optimal-accuracy-path (type ({' '.join(f'({each})' for each in columns)})))\n"


def _without_gap_token(composition: Composition) -> Composition:
    """The same model, with a space in place of the token that rows use for gaps."""

    def respelt(tokens: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(" " if token == GAP else token for token in tokens)

    values = {(p[0], *respelt(p[1:])): weight for p, weight in composition.values.items()}
    return replace(composition, tokens=respelt(composition.tokens), values=values)
