"""sites.tsv: each column's rate, and its posteriors of the model's classes."""

from typing import BinaryIO

import numpy as np

from ..ehmm.arrays import Floats
from ..history.results import Reconstruction
from ..history.sites import Sites
from ..models.parameters import Parameters
from .text import FilePath, read_text

_DIGITS, _ROWS_AT_ONCE = 5, 1 << 14
_CATEGORY, _COMPONENT = "p_category_", "p_component_"


def write_sites(result: Reconstruction, file: BinaryIO) -> None:
    """A result that was read from a directory without this table has only the header."""
    fields = _fields(result.sites, result.model) if result.sites else {"rate": np.empty(0)}
    file.write("\t".join(["column", *fields]).encode() + b"\n")
    table = np.column_stack([1 + np.arange(len(fields["rate"])), *fields.values()])
    row = "%d" + f"\t%.{_DIGITS}f" * len(fields) + "\n"
    for start in range(0, len(table), _ROWS_AT_ONCE):
        some = table[start : start + _ROWS_AT_ONCE]
        file.write((row * len(some) % tuple(some.ravel().tolist())).encode())


def _fields(sites: Sites, model: Parameters) -> dict[str, Floats]:
    """Categories count from 1, or from 0 if that one is invariable."""
    fields = {"rate": sites.rates, "log_likelihood": sites.log_likelihoods.round(_DIGITS) + 0.0}
    components = sites.components.round(_DIGITS)
    if isinstance(model.omega, tuple):
        fields["omega"] = components @ model.omega
    if sites.categories.shape[1] > 1:
        first = int(model.invariant is None)
        fields |= {f"{_CATEGORY}{n}": each for n, each in enumerate(sites.categories.T, first)}
    if components.shape[1] > 1:
        fields |= {f"{_COMPONENT}{n}": each for n, each in enumerate(components.T, 1)}
    return fields


def read_sites(path: FilePath, width: int) -> Sites | None:
    header, *lines = read_text(path).splitlines()
    if not lines:
        return None
    names, table = header.split("\t"), np.loadtxt(lines, delimiter="\t", ndmin=2)
    if table.shape != (width, len(names)):
        raise ValueError(f"it needs a line of {len(names)} fields for each of {width} columns")

    def shares(prefix: str) -> Floats:
        own = [name.startswith(prefix) for name in names]
        return table[:, own] if any(own) else np.ones((width, 1))

    rates, logs = (table[:, names.index(name)] for name in ("rate", "log_likelihood"))
    return Sites(rates, logs, shares(_CATEGORY), shares(_COMPONENT))
