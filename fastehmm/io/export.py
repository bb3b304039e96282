"""Writes a composite to a file, in the format that the file's name ends in."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ..ehmm import EHMM
from ..errors import InputError, ModelError
from .diagram import write_dot, write_svg
from .machine_boss import write_machine_boss
from .npz import write_npz
from .openfst import write_openfst
from .output import replacing
from .table import write_tsv
from .text import FilePath

if TYPE_CHECKING:
    from ..inference.model import Model
    from .two_tapes import TwoTapes

WRITERS: dict[str, Callable[[EHMM, BinaryIO], None]] = {
    ".npz": write_npz,
    ".tsv": write_tsv,
    ".dot": write_dot,
    ".svg": write_svg,
}
TAPE_WRITERS: dict[str, Callable[[TwoTapes, BinaryIO], None]] = {
    ".json": write_machine_boss,
    ".fst.txt": write_openfst,
}


def format_of(path: FilePath) -> str:
    endings = [*WRITERS, *TAPE_WRITERS]
    for ending in endings:
        if Path(path).name.lower().endswith(ending):
            return ending
    raise InputError(f"{path}: the name must end in one of {', '.join(endings)}")


def export(
    source: EHMM | Model,
    path: FilePath,
    *,
    observed: Iterable[int | str] | None = None,
) -> None:
    """Write a composite as .npz, .tsv, .dot or .svg. A failure leaves any earlier file whole.

    A `Model` can also be written, with its emissions, for Machine Boss (.json) or OpenFst
    (.fst.txt). `observed` gives the nodes on their input and output tapes, or one node for the
    output alone. The default is the leaves, after the input of a conditional root.
    """
    ending = format_of(path)
    if ending in TAPE_WRITERS:
        from .two_tapes import TwoTapes

        model = _model(source, f"{path} holds emissions, so it needs a Model")
        write = partial(TAPE_WRITERS[ending], TwoTapes(model, observed))
    elif observed is not None:
        raise InputError(f"{path}: only {' and '.join(TAPE_WRITERS)} files have observed nodes")
    else:
        ehmm = (
            source if isinstance(source, EHMM) else _model(source, "give an EHMM or a Model").ehmm
        )
        ehmm.check_matrix_fits()
        write = partial(WRITERS[ending], ehmm)
    with replacing(path) as file:
        write(file)


def _model(source: object, wanted: str) -> Model:
    from ..inference.model import Model

    if not isinstance(source, Model):
        raise ModelError(f"{wanted}, not {type(source).__name__}")
    return source
