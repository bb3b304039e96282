"""The sequences and paths of a composition, as a Stockholm alignment."""

import re
from dataclasses import replace

import numpy as np

from ..ehmm import Tree
from ..errors import InputError
from ..inference.alignment import GAP
from ..io.tree_writing import newick
from .composition import Composition
from .constraints import fixed_history
from .transducers import LabelledTransducer, State

_WILDCARD = "*"
_ZERO_OUTSIDE_QUOTES = re.compile(r"('[^']*')|:0\.0")
_TYPES = "SEMDI"
_ANY_STEPS = LabelledTransducer("any", tuple(State(letter, letter) for letter in _TYPES), {})


def stockholm(composition: Composition) -> str:
    """A branch without a path aligns nothing, and a node without a sequence has wildcards."""
    for branch in composition.branches:
        if branch.tape.startswith(("#", "//")):
            raise InputError(f"Stockholm would read the tape {branch.tape} as markup: rename it")
    steps = _steps(composition)
    branches = tuple(
        replace(branch, transducer=_ANY_STEPS, path=tuple(map(_TYPES.index, letters)))
        for branch, letters in zip(composition.branches, steps, strict=True)
    )
    present = fixed_history(Composition((_WILDCARD,), {}, {}, branches)).present
    present = present[:, present.any(axis=0)]
    width = max(map(len, composition.tokens), default=1)
    margin = max(7, *(len(branch.tape) for branch in branches))
    lines = ["# STOCKHOLM 1.0", f"#=GF NH {_newick(composition)}", ""]
    for branch, residues in zip(branches, present, strict=True):
        row = np.full(len(residues), GAP, object)
        known = branch.profile
        row[residues] = _WILDCARD if known is None else composition.likeliest_tokens(known)
        lines.append(f"{branch.tape:{margin}} {''.join(cell.ljust(width, GAP) for cell in row)}")
    return "\n".join([*lines, "//\n"])


def _steps(composition: Composition) -> list[str]:
    """Each branch's path, as type letters."""
    branches = composition.branches
    fixed = {
        n: "".join(branches[n].transducer.states[state].type for state in path)
        for n, path in composition.paths.items()
    }
    lengths = {n: len(each.profile) for n, each in enumerate(branches) if each.profile is not None}
    for n, letters in fixed.items():
        lengths[branches[n].parent] = len(letters) - letters.count("I")
        lengths[n] = len(letters) - letters.count("D")
    return [
        fixed.get(n, "D" * lengths.get(branch.parent, 0) + "I" * lengths.get(n, 0))
        for n, branch in enumerate(branches)
    ]


def _newick(composition: Composition) -> str:
    """Branches have no lengths, so each is given 0, with DART's digits."""
    tree = composition.tree
    text = newick(Tree(tree.parents, [None] + [0.0] * (len(tree) - 1), tree.names))
    return _ZERO_OUTSIDE_QUOTES.sub(lambda match: match[1] or ":0.0000000000", text)
