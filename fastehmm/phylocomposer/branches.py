"""`(branch ...)`: the tree, and what is known on it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..ehmm.arrays import Floats
from ..system.limits import require_memory
from .bits import read_number, read_weight
from .syntax import Fields, Form
from .transducers import SUBSCRIPTS, LabelledTransducer
from .values import Tokens, check_token

DEFAULT_INPUT = "$0"
_PROFILES = ("sequence", "profile", "bit-profile")
_PATHS = ("state", "old-state")
_OTHERS = ("transducer", "name", "from", "to", "reconstruct", "banding-coefficient")
_UNUSED = ("type", "label")


@dataclass(frozen=True, eq=False)
class Branch:
    """A branch and the node below it, whose `profile` is residues x tokens.

    A path lists match, delete and insert states. `old_path` is only scored: it fixes nothing.
    """

    parent: int
    name: str
    above: str
    tape: str
    transducer: LabelledTransducer
    path: tuple[int, ...] | None = None
    old_path: tuple[int, ...] | None = None
    profile: Floats | None = None
    reconstruct: bool = False
    banding: float | None = None


def read_branches(
    root: Form, transducers: Mapping[str, LabelledTransducer], tokens: Tokens
) -> tuple[Branch, ...]:
    """In preorder."""
    branches: list[Branch] = []
    pending = [(root, -1)]
    while pending:
        form, parent = pending.pop()
        fields = Fields(form.arguments(), [*_OTHERS, *_PATHS, *_PROFILES, *_UNUSED], ["branch"])
        named = fields.required("transducer", form)
        if (transducer := transducers.get(named.atom())) is None:
            raise named.error(f"no transducer is named {named.atom()}")
        above = branches[parent].tape if branches else fields.atom("from", DEFAULT_INPUT)
        if fields.atom("from", above) != above:
            raise fields.required("from", form).error(f"the tape above is already named {above}")
        tape = fields.atom("to", f"${len(branches) + 1}")
        path, profile = fields.get(*_PATHS), fields.get(*_PROFILES)
        states = _read_path(path, transducer) if path else None
        banding = fields.get("banding-coefficient")
        pending += [(child, len(branches)) for child in reversed(fields.all("branch"))]
        branches.append(
            Branch(
                parent,
                fields.atom("name", f"{above}:{tape}"),
                above,
                tape,
                transducer,
                path=states if fields.get("state") else None,
                old_path=states if fields.get("old-state") else None,
                profile=_read_profile(profile, tokens) if profile else None,
                reconstruct=fields.get("reconstruct") is not None,
                banding=read_number(banding.atom(), banding) if banding else None,
            )
        )
    return tuple(branches)


def _read_path(form: Form, transducer: LabelledTransducer) -> tuple[int, ...]:
    index = {state.name: i for i, state in enumerate(transducer.states)}
    names = form.inner().atoms()
    for name in names:
        if name not in index:
            raise form.error(f"{transducer.name} has no state named {name}")
    return tuple(
        i for i in map(index.__getitem__, names) if transducer.states[i].type in SUBSCRIPTS
    )


def _read_profile(form: Form, tokens: Tokens) -> Floats:
    positions = form.inner().items
    work = f"A sequence of {len(positions):,} positions and {len(tokens):,} tokens"
    require_memory(64 * len(positions) * len(tokens), work, "Use fewer tokens")
    profile = np.zeros((len(positions), len(tokens)))
    for row, position in zip(profile, positions, strict=True):
        if isinstance(position, str):
            check_token(position, tokens, form)
            row[tokens[position]] = 1
        elif form.tag == "sequence":
            raise form.error("a sequence holds only tokens; weights need profile or bit-profile")
        else:
            weights = _read_position(position, tokens, in_bits=form.tag == "bit-profile")
            row[:] = [weights.get(token, 0) for token in tokens]
    return profile


def _read_position(form: Form, tokens: Tokens, in_bits: bool) -> dict[str, float]:
    weights: dict[str, float] = {}
    for pair in form.items:
        if isinstance(pair, str) or len(pair.items) != 2 or not pair.tag:
            raise form.error("a position is a token, or pairs such as ((A 0.5) (C 0.5))")
        check_token(pair.tag, tokens, form)
        if pair.tag in weights:
            raise form.error(f"the token {pair.tag} is listed twice")
        weights[pair.tag] = read_weight(pair.items[1], pair, in_bits)
    if not any(weights.values()):
        raise form.error("no token has a weight above zero at this position")
    return weights
