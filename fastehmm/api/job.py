"""One family's alignment, packed for a worker that may see none of the caller's files."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import methodcaller
from pathlib import Path
from typing import Any

from ..ehmm import Tree
from ..errors import EHMMError
from ..history.options import Options
from ..io.output import replace_files
from ..io.results import (
    CHECKSUMS,
    earlier_files,
    is_whole,
    save,
    saved_summary,
    sealed_summary,
)
from ..io.summary import FORMAT_VERSION, SUMMARY
from ..models.alphabets import PROTEIN
from ..models.indels import IndelModel
from ..models.parameters import Parameters
from ..models.substitution import SubstitutionModel
from ..version import __version__
from .description import describe
from .families import align_with

type Files = dict[str, bytes]
"""A result's files by name, in the order to write them."""
_PROBED_LENGTHS = (0.01, 0.1, 1.0)


@dataclass(frozen=True, repr=False)
class Job:
    source: str
    """The sequence file's name, for messages."""
    text: str
    tree: Tree | None
    options: Mapping[str, Any]
    """For `align`, and the format."""
    fingerprint: str
    name: str = ""
    version: str = __version__
    is_retry: bool = False
    """Tells the second try from the first, whose failure an executor may have cached."""

    def align_family(self) -> Files | str:
        """On the worker: the result, or what went wrong."""
        if self.version != __version__:
            return f"the worker has fastehmm {__version__}, and the caller {self.version}"
        with tempfile.TemporaryDirectory(prefix="fastehmm-") as scratch:
            sequences, folder = Path(scratch, "sequences"), Path(scratch, "result")
            try:
                sequences.write_bytes(self.text.encode())
                options = dict(self.options)
                model, refine, format = (options.pop(key) for key in ("model", "refine", "format"))
                result = align_with(sequences, self.tree, model, Options(**options), refine, format)
                facts = {**result.facts, "fingerprint": self.fingerprint}
                save(replace(result, facts=facts, name=self.name), folder, format)
                (folder / SUMMARY).write_bytes(sealed_summary(folder))
            except Exception as error:
                return one_line(error).replace(str(sequences), self.source)
            names = [p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()]
            names.sort(key=lambda name: name == SUMMARY)
            return {name: (folder / name).read_bytes() for name in names}

    def is_saved_in(self, folder: Path) -> bool:
        saved = saved_summary(folder)
        is_same_work = saved.get("fingerprint") == self.fingerprint
        is_current = saved.get("format_version") == FORMAT_VERSION
        return is_same_work and is_current and CHECKSUMS in saved and is_whole(folder)


def write_files(files: Files, folder: Path) -> None:
    """As `save` would have."""
    writers = {name: methodcaller("write", data) for name, data in files.items()}
    replace_files(folder, writers, stale=earlier_files(folder))


def fingerprint_of_settings(model: Parameters, options: Mapping[str, Any]) -> str:
    values = model.as_dict()
    indel = model.indel_model(PROTEIN) if isinstance(model.indel, type) else model.indel
    for key, part in (("indel", indel), ("subst", model.subst)):
        if isinstance(part, IndelModel | SubstitutionModel):
            values[key] = [isinstance(part, IndelModel) and _behaviour(part), describe(part)]
    return _digest([__version__, values, options])


def _behaviour(model: IndelModel) -> Any:
    """Shows a change in what the model's code reads from elsewhere, such as a file."""
    try:
        return describe([model.root(), *map(model.branch, _PROBED_LENGTHS)])
    except Exception as error:  # A family that meets it will report it.
        return type(error).__name__


def fingerprint_of_family(settings: str, text: str, tree: Tree | None) -> str:
    return _digest([settings, text, tree and [tree.parents, tree.labels, tree.names]])


def _digest(values: object) -> str:
    text = json.dumps(values, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def one_line(error: BaseException) -> str:
    if isinstance(error, EHMMError):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = "the machine ran out of memory"
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    else:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return " ".join(filter(None, text.splitlines()))
