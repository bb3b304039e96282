"""A small group of nodes as one matrix, from the values that enter it to those that leave.

The kernel holds a matrix's outputs in registers, so that is quicker than a sum for each node.
"""

from collections.abc import Callable

from .graph import SILENT
from .layout import Term
from .listing import INPUT, TERMS, Writer
from .tape import Tape

MOST_INPUTS = 16  # as in _steps.pxd

type Input = tuple[int, int]
"""A source node and a label."""


def is_worth_mixing(writer: Writer, group: int) -> bool:
    """Only if the matrix has no more entries than the sums have terms."""
    layout = writer.layout
    terms = [term for node in layout.groups[group] for term in _terms(writer, node)]
    inputs = {term[:2] for term in terms if not _is_within(writer, term, group)}
    outputs = len(writer.exports(group))
    fits = 0 < len(inputs) <= MOST_INPUTS and 0 < outputs <= 2 * TERMS
    return fits and len(inputs) * outputs <= len(terms)


def write_mix(
    writer: Writer,
    tape: Tape,
    group: int,
    operands: Callable[[Term], tuple[int, int]],
    out: Callable[[int], int],
) -> None:
    """`operands` gives the rows of an entering term's value and factor, and `out` a node's."""
    forms: dict[int, dict[Input, int]] = {}  # by node: the tape's entry for each input's weight
    inputs: dict[Input, tuple[int, int]] = {}
    for node in writer.layout.groups[group]:
        form = forms.setdefault(node, {})
        for term in _terms(writer, node):
            if _is_within(writer, term, group):
                ways = forms[term.source]
            else:
                ways, inputs[term[:2]] = {term[:2]: tape.one}, operands(term)
            for source, before in ways.items():
                entry = tape.product(before, term.entry)
                form[source] = tape.choice(form[source], entry) if source in form else entry
    outputs = writer.exports(group)
    writer.write_mix(list(map(out, outputs)), len(inputs))
    for key, (x, y) in inputs.items():
        entries = (forms[node].get(key) for node in outputs)
        weights = [0.0 if entry is None else Term(*key, entry) for entry in entries]
        writer.write(INPUT, False, 0, [x], [y], weights)


def _terms(writer: Writer, node: int) -> list[Term]:
    return [term for terms in writer.bundles(node).values() for term in terms]


def _is_within(writer: Writer, term: Term, group: int) -> bool:
    return term.label == SILENT and writer.layout.group_of[term.source] == group
