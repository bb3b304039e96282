"""The .npz export: SciPy's sparse format, with the states and the model beside it."""

import json
from numbers import Real
from typing import Any, BinaryIO

import numpy as np

from ..ehmm import EHMM, Transducer, Tree
from ..errors import InputError
from .text import FilePath, describe_path

FORMAT_VERSION = 1


def write_npz(ehmm: EHMM, file: BinaryIO) -> None:
    matrix = ehmm.transition_matrix()
    model = {
        "parents": ehmm.tree.parents,
        "labels": [_saved_label(label) for label in ehmm.tree.labels],
        "names": ehmm.tree.names,
        "transducers": [
            {"types": t.types, "weights": t.weights, "names": t.names} for t in ehmm.transducers
        ],
    }
    np.savez(
        file,
        format=b"csr",
        _is_array=True,
        shape=matrix.shape,
        data=matrix.data,
        indices=matrix.indices,
        indptr=matrix.indptr,
        states=ehmm.state_array(),
        model=json.dumps(model),
        format_version=FORMAT_VERSION,
    )


def load(path: FilePath) -> EHMM:
    """The EHMM in a .npz export. `scipy.sparse.load_npz` reads the matrix from the same file."""
    from zipfile import BadZipFile

    name = describe_path(path)
    try:
        with open(path, "rb") as file, np.load(file) as archive:
            version, model = int(archive["format_version"]), json.loads(str(archive["model"]))
        if version <= FORMAT_VERSION:
            tree = Tree(model["parents"], model["labels"], model["names"])
            return EHMM(tree, [Transducer(**fields) for fields in model["transducers"]])
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not a whole .npz export of fastehmm: {error}") from None
    raise InputError(f"{name} has format version {version}: upgrade fastehmm to read it")


def _saved_label(label: Any) -> float | str | None:
    if label is None:
        return None
    return float(label) if isinstance(label, Real) else str(label)
