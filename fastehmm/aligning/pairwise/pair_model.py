"""The pair HMM whose posteriors are the evidence: two gap lengths and flanks, in odds.

A residue's profile is its features, its odds in a short gap, and those in any other, which are 1.
The odds of a match are the dot product of two residues' features.
"""

import math
from collections.abc import Mapping

import numpy as np

from ...ehmm import EHMM, Transducer, Tree
from ...ehmm.arrays import Floats
from ...inference.model import Model
from ...models.alphabets import Alphabet
from ...models.emissions import Emissions
from ...models.indels import ANY_SEQUENCE

# Each step is from a state to a state, with the name of its log weight, or none for a weight of 1.
# A state's name is its type and then its kind: short, long, or the flank that leads or trails.
_STEPS = [
    ("S", "M", None),
    ("M", "M", None),
    ("M", "E", None),
    ("S", "E", None),
    ("Ilong", "Dlong", "swap"),
    ("Ilead", "Dtrail", "apart"),
    *(
        step
        for own, other in ("ID", "DI")
        for step in (
            *(("M", own + kind, "open_" + kind) for kind in ("short", "long")),
            *((own + kind, own + kind, "extend_" + kind) for kind in ("short", "long")),
            *((own + kind, own + kind, "extend_flank") for kind in ("lead", "trail")),
            *((own + kind, "M", None) for kind in ("short", "long", "lead")),
            *((own + kind, "E", None) for kind in ("lead", "trail")),
            ("S", own + "lead", "open_flank"),
            ("M", own + "trail", "open_flank"),
            (own + "lead", other + "long", "both_flanks"),
            (other + "long", own + "trail", "both_flanks"),
        )
    ),
]
# The same, where a short gap's first column and its others each bring their own weight.
_STEPS_BY_COLUMN = [
    *(step for step in _STEPS if "short" not in step[0] + step[1]),
    *(
        (source, target, None)
        for first, later in (("Ifirst", "Ilater"), ("Dfirst", "Dlater"))
        for source, target in (
            ("M", first),
            (first, later),
            (later, later),
            (first, "M"),
            (later, "M"),
        )
    ),
]


def pair_model(logs: Mapping[str, float], features: int, by_column: bool = False) -> Model:
    """Node 0 is the first sequence, and node 1 the second.

    `by_column`, a profile has two weights in place of its odds in a short gap: as such a gap's
    first column, and as a later one.
    """
    steps, kinds = (_STEPS_BY_COLUMN, ["first", "later"]) if by_column else (_STEPS, ["short"])
    moving = list(dict.fromkeys(source for source, *_ in steps))
    states = [*moving, "E", *("W" + state for state in moving)]
    tau, place = np.zeros((len(states), len(states))), states.index
    for source, target, name in steps:
        tau[place(source), place("W" + source)] = 1
        leaving = source if target[0] == "I" else "W" + source
        tau[place(leaving), place(target)] = math.exp(logs[name]) if name else 1
    branch = Transducer([state[0] for state in states], tau, states)
    size = features + len(kinds) + 1
    tables: dict[str, Floats] = {"M": np.diag(1.0 * (np.arange(size) < features))}
    for kind, own in zip([*kinds, ""], np.eye(size)[features:], strict=True):
        tables |= dict.fromkeys(("I" + kind, "D" + kind), own)
    emissions = Emissions(Alphabet(list(map(str, range(size)))), [{"I": np.ones(size)}, tables])
    return Model(EHMM(Tree([-1, 0]), [ANY_SEQUENCE, branch]), emissions)
