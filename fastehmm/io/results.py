"""The directory that a result is saved in."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..history.results import Reconstruction, Simulation
from ..history.substitutions import changes_of
from ..models.codons import Codons
from ..report import write_report
from ..system.blas import one_blas_thread
from .alignment_writing import FORMATS, LeafRows, check_format
from .node_files import node_figures, write_annotated_tree, write_nodes, write_substitutions
from .output import Writer, check_writable, replace_files
from .result_files import (
    write_ancestors,
    write_columns,
    write_events,
    write_fasta,
    write_posteriors,
)
from .site_table import write_sites
from .summary import FORMAT_VERSION, PROGRAM, SUMMARY, summary
from .text import FilePath
from .tree_writing import newick

__all__ = ["check_directory", "earlier_files", "is_whole", "save", "saved_summary", "summary"]

CHECKSUMS = "checksums"
FORMAT = "alignment_format"
# Each file, and the first format version to have it.
_ALWAYS = {"alignment.fa": 1, "history.fa": 1, "tree.nwk": 1, SUMMARY: 1}
_ALWAYS |= {"ancestors.fa": 2, "nodes.tsv": 2, "tree_quoted.nwk": 2, "tree.nex": 2}
_RECONSTRUCTED = {"events.tsv": 1, "posteriors.tsv": 1, "report.html": 1, "substitutions.tsv": 2}
_RECONSTRUCTED |= {"sites.tsv": 2}
_COLUMNS = "columns.tsv"
_TRANSLATED = "history_protein.fa"
_SAMPLES = "samples"
_SECONDS_TO_COPY = 2
"""In a copy of a directory, a file may be a little newer than the summary."""


@one_blas_thread()
def save(result: Reconstruction | Simulation, directory: FilePath, format: str = "fasta") -> None:
    """Write all of a result's files, or none. Other files in the directory are kept.

    The alignment is written as FASTA, and in `format` too.
    """
    if not isinstance(result, Reconstruction | Simulation):
        raise InputError(
            f"save takes a Reconstruction or a Simulation, not {type(result).__name__}; "
            "write_model saves a Fit"
        )
    check_format(format)
    history, figures = (
        result.history,
        summary(result) | ({FORMAT: format} if format != "fasta" else {}),
    )
    changes = changes_of(result) if isinstance(result, Reconstruction) else None
    by_node = node_figures(result, changes)
    writers: dict[str, Writer] = {
        **{
            FORMATS[own].file_name: partial(LeafRows.of(result).write, own)
            for own in ("fasta", format)
        },
        "history.fa": partial(write_fasta, history),
        "ancestors.fa": partial(write_ancestors, history),
        "tree.nwk": _line(newick(history.tree)),
        "tree_quoted.nwk": _line(newick(history.tree, strict=True)),
        "tree.nex": partial(write_annotated_tree, result, by_node),
        "nodes.tsv": partial(write_nodes, result, by_node),
    }
    if isinstance(result.alphabet, Codons):
        writers[_TRANSLATED] = partial(write_fasta, history.translated())
    if isinstance(result, Reconstruction) and changes:
        writers["events.tsv"] = partial(write_events, result)
        writers["substitutions.tsv"] = partial(write_substitutions, result, changes)
        writers["posteriors.tsv"] = partial(write_posteriors, result)
        writers["sites.tsv"] = partial(write_sites, result)
        writers["report.html"] = partial(write_report, result, figures)
        if result.confidence is not None:
            writers[_COLUMNS] = partial(write_columns, result.confidence)
        for number, rows in enumerate(result.samples, 1):
            writers[sample_name(number, len(result.samples))] = partial(write_fasta, rows)
    writers[SUMMARY] = _line(json.dumps(figures, indent=2, allow_nan=False))
    folder = Path(directory)
    replace_files(folder, writers, stale=earlier_files(folder))


def check_directory(
    directory: FilePath,
    inputs: Iterable[FilePath | None] = (),
    *,
    samples: bool = False,
    format: str = "fasta",
) -> None:
    """Fail before the work if its result could not be saved, or would replace an input."""
    folder = Path(directory)
    names = [*_ALWAYS, *_RECONSTRUCTED, _COLUMNS, _TRANSLATED, FORMATS[format].file_name]
    try:
        check_writable(folder, names)
        if samples:
            check_writable(folder / _SAMPLES, ())
    except OSError as error:
        raise InputError(f"cannot save results in {error.filename}: {error.strerror}") from None
    ours = {name for name in earlier_files(folder) if not _edited(folder, name)}
    foreign = {*names, *_sample_files(folder)} - ours
    at_risk = [folder / name for name in foreign if (folder / name).exists()]
    for path in inputs:
        if path is not None and os.path.exists(path) and any(p.samefile(path) for p in at_risk):
            raise InputError(
                f"saving results in {folder} would overwrite the input {os.fspath(path)}: "
                "choose another directory, or rename the input"
            )


def _edited(folder: Path, name: str) -> bool:
    written, finished = ((folder / file).stat().st_mtime for file in (name, SUMMARY))
    return written > finished + _SECONDS_TO_COPY


def _line(text: str) -> Writer:
    return lambda file: file.write(text.encode() + b"\n")


def sample_name(number: int, count: int) -> str:
    return f"{_SAMPLES}/{number:0{len(str(count))}}.fa"


def _sample_files(folder: Path) -> dict[str, int]:
    """The files that are named like samples, and their numbers."""
    paths = (folder / _SAMPLES).glob("*.fa")
    return {f"{_SAMPLES}/{p.name}": int(p.stem) for p in paths if re.fullmatch("[0-9]+", p.stem)}


def saved_summary(folder: Path) -> dict[str, Any]:
    """Empty unless it is from an earlier `save`."""
    try:
        earlier = json.loads((folder / SUMMARY).read_bytes())
    except OSError, ValueError, RecursionError:
        return {}
    is_ours = isinstance(earlier, dict) and earlier.get("program") == PROGRAM
    return (
        earlier if is_ours and earlier.get("format_version") in range(1, FORMAT_VERSION + 1) else {}
    )


def earlier_files(folder: Path) -> set[str]:
    """The files that the folder's summary shows to be from an earlier `save`."""
    earlier = saved_summary(folder)
    names = _main_files(earlier)
    if isinstance(count := earlier.get("samples"), int):
        for name, number in _sample_files(folder).items():
            if 0 < number <= count and name == sample_name(number, count):
                names.add(name)
    return {name for name in names if (folder / name).is_file()}


def sealed_summary(folder: Path) -> bytes:
    """The folder's summary, with the SHA-256 of each file as it is now, and of its own figures."""
    import hashlib

    figures = {key: value for key, value in saved_summary(folder).items() if key != CHECKSUMS}
    checksums = {}
    for name in sorted(earlier_files(folder) - {SUMMARY}):
        with open(folder / name, "rb") as file:
            checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()
    checksums[SUMMARY] = hashlib.sha256(json.dumps(figures).encode()).hexdigest()
    return json.dumps(figures | {CHECKSUMS: checksums}, indent=2).encode() + b"\n"


def is_whole(folder: Path) -> bool:
    """Whether each file is there and, if the summary is sealed, unchanged."""
    earlier = saved_summary(folder)
    if CHECKSUMS in earlier:
        return (folder / SUMMARY).read_bytes() == sealed_summary(folder)
    samples = len(earlier_files(folder)) - len(_main_files(earlier))
    return bool(earlier) and samples == earlier.get("samples", 0)


def _main_files(figures: Mapping[str, Any]) -> set[str]:
    since = dict(_ALWAYS)
    if figures.get("result") == "reconstruction":
        since |= _RECONSTRUCTED | ({_COLUMNS: 1} if "confidence_samples" in figures else {})
    names = {name for name in since if since[name] <= figures.get("format_version", 0)}
    names |= {own.file_name for format, own in FORMATS.items() if format == figures.get(FORMAT)}
    return names | ({_TRANSLATED} if figures.get("alphabet") == "codon" else set())
