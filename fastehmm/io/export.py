"""Writes a composite to a file, in the format that the file's name ends in."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from ..ehmm import EHMM
from ..errors import InputError
from .diagram import write_dot, write_svg
from .npz import write_npz
from .output import replacing
from .table import write_tsv

Writer = Callable[[EHMM, BinaryIO], None]
WRITERS: dict[str, Writer] = {
    ".npz": write_npz,
    ".tsv": write_tsv,
    ".dot": write_dot,
    ".svg": write_svg,
}


def writer_for(path: str | os.PathLike[str]) -> Writer:
    try:
        return WRITERS[Path(path).suffix.lower()]
    except KeyError:
        raise InputError(f"{path}: the name must end in one of {', '.join(WRITERS)}") from None


def export(ehmm: EHMM, path: str | os.PathLike[str]) -> None:
    """Write `ehmm` as .npz, .tsv, .dot or .svg. A failure leaves any earlier file whole."""
    write = writer_for(path)
    ehmm.check_matrix_fits()
    with replacing(path) as file:
        write(ehmm, file)
