"""Sequences and profiles at nodes, checked and in one form."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ehmm import EHMM
from ..ehmm.arrays import Floats
from ..errors import InputError
from ..models.alphabets import Alphabet
from ._profiles import scaled

INPUT = -1
"""The node above the root, whose sequence a conditional root reads."""

_FEW_SYMBOLS = 6

type Observed = str | Sequence[str] | Floats | Sequence[Sequence[float]] | None
type Sequences = Mapping[Any, Observed]


class Observation(NamedTuple):
    """`profile` is residues x symbols. Each row's largest entry is near 1, or the row is zero."""

    profile: Floats
    log_scale: float = 0.0
    least: float = 1.0
    """The smallest entry above zero."""
    tokens: Sequence[str] | None = None
    plain: bool = False
    """Whether each row is a single 1, among enough symbols that a look-up beats a sum."""


def observe(ehmm: EHMM, alphabet: Alphabet, sequences: Sequences) -> dict[int, Observation]:
    """By node, in preorder. `None` leaves a node unobserved."""
    if not isinstance(sequences, Mapping):
        raise InputError("sequences must be a mapping from node names or indices to sequences")
    found: dict[int, Observation | None] = {}
    for key, given in sequences.items():
        node = find_node(ehmm, key)
        if node in found:
            raise InputError(f"{node_name(ehmm, node)!r} is given two sequences")
        found[node] = (
            None if given is None else observation_of(given, alphabet, node_name(ehmm, node))
        )
    types = ehmm.transducers[0].types
    if INPUT not in found and ("M" in types or "D" in types):
        raise InputError(
            "the root is conditional: give its input under the key fastehmm.INPUT, "
            "or None there to sum over every input"
        )
    return {node: seen for node, seen in sorted(found.items()) if seen is not None}


def find_node(ehmm: EHMM, key: int | str) -> int:
    """`EHMM.node`, or the input."""
    return INPUT if key == INPUT else ehmm.node(key)


def node_name(ehmm: EHMM, node: int) -> str:
    return "the input" if node == INPUT else ehmm.tree.names[node] or f"node {node}"


def observation_of(given: Any, alphabet: Alphabet, name: str) -> Observation:
    is_tokens = isinstance(given, (list, tuple)) and all(isinstance(t, str) for t in given)
    if isinstance(given, str) or is_tokens:
        codes = alphabet.encode(given, name)
        plain = len(alphabet) > _FEW_SYMBOLS and codes.max(initial=0) < len(alphabet)
        return Observation(alphabet.profiles.take(codes, 0), 0.0, 1.0, given, bool(plain))
    wanted = f"{name!r} must be a sequence, or a profile of shape (residues, {len(alphabet)})"
    try:
        profile = np.asarray(given, float)
    except TypeError, ValueError:
        raise InputError(wanted) from None
    if profile.ndim != 2 or profile.shape[1] != len(alphabet):
        raise InputError(f"{wanted}, not {profile.shape}")
    rows, exponents, least, fault = scaled(profile)
    if fault >= 0:
        raise InputError(
            f"profile {name!r}, position {fault + 1}: weights must be finite and non-negative"
        )
    return Observation(rows, exponents * math.log(2), least)
