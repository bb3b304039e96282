"""The table of rates by family."""

import math
from collections.abc import Mapping
from typing import BinaryIO

from ..history.results import Fit
from ..models.lengths import branch_lengths
from .table import field


def write_family_rates(fits: Mapping[str, Fit], file: BinaryIO) -> None:
    """The rates per site come first, as they mean the same under every model."""
    names = dict.fromkeys(name for fit in fits.values() for name in fit.estimates)
    order = sorted(names, key=lambda name: not name.endswith("_per_site"))
    header = ["family", "leaves", "tree_length", "log_likelihood"]
    header += [field(name + end) for name in order for end in ("", "_low", "_high")]
    file.write("\t".join(header).encode() + b"\n")
    for family, fit in fits.items():
        (tree,) = fit.trees
        cells = [field(family), str(len(tree.leaves)), f"{math.fsum(branch_lengths(tree)):.6g}"]
        cells.append(f"{fit.log_likelihood:.4f}")
        cells += [f"{number:.6g}" for name in order for number in fit.estimates[name]]
        file.write("\t".join(cells).encode() + b"\n")
