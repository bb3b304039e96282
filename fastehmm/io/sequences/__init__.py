"""Files of sequences. A format's reader is imported once a file is known to need it."""

import os
from collections.abc import Iterator, Mapping
from importlib import import_module
from itertools import chain

from ...errors import InputError, brief
from ..formats import Format, format_of
from ..text import FilePath, UnreadableError, describe_path, text_pieces
from .fasta import read_fasta
from .records import TREE_FOR_SEQUENCES, Record, SequenceFile

__all__ = ["Record", "SequenceFile", "as_sequences", "read_sequences"]

_READERS = {
    Format.STOCKHOLM: ("blocks", "read_stockholm"),
    Format.CLUSTAL: ("blocks", "read_clustal"),
    Format.MSF: ("blocks", "read_msf"),
    Format.MEGA: ("mega", "read_mega"),
    Format.PHYLIP: ("phylip", "read_phylip"),
    Format.NEXUS: ("nexus", "read_nexus"),
    Format.GENBANK: ("entries", "read_genbank"),
    Format.EMBL: ("entries", "read_embl"),
    Format.UNIPROT: ("entries", "read_uniprot"),
}
_ENOUGH = 1 << 16  # characters in which to look for a format's first line


def read_sequences(path: FilePath) -> SequenceFile:
    """Read one or more records with distinct headers. Their rows may differ in length."""
    try:
        contents = _read(text_pieces(path), os.fspath(path))
        _check_headers(contents.records)
    except UnreadableError:
        raise
    except InputError as error:
        raise InputError(f"{describe_path(path)}: {error}") from None
    return contents


def as_sequences(given: object) -> tuple[SequenceFile, str]:
    """A file's contents, or a mapping's, with a name for messages."""
    if isinstance(given, str | os.PathLike):
        return read_sequences(given), describe_path(given)
    records: list[Record] = []
    for name, row in given.items() if isinstance(given, Mapping) else ():
        if not isinstance(name, str) or not isinstance(row, str):
            records.clear()
            break
        records.append(Record.named(name, row))
    if not records:
        raise InputError("sequences must be a path, or a mapping from names to strings")
    return SequenceFile(tuple(records)), "the mapping"


def _read(pieces: Iterator[str], file_name: str) -> SequenceFile:
    start = ""
    while len(start) < _ENOUGH and (piece := next(pieces, None)) is not None:
        start += piece
    # Only FASTA is read as a stream.
    if format_of(start)[0] is Format.FASTA:
        return read_fasta(chain([start], pieces), file_name)
    text = "".join([start, *pieces])
    found, at = format_of(text)
    if found is Format.FASTA:
        return read_fasta([text], file_name)
    if found in _READERS:
        module, function = _READERS[found]
        contents: SequenceFile = getattr(import_module(f".{module}", __name__), function)(text[at:])
        return contents
    raise InputError(_why_not_read(text, found, at))


def _why_not_read(text: str, found: Format | None, at: int) -> str:
    if found is Format.NEWICK:
        return TREE_FOR_SEQUENCES
    if found is not None:
        return f"the file is {found.value}, which is not read; give the sequences as FASTA"
    if at == len(text):
        return "the file holds only comments" if text.strip() else "the file is empty"
    line, first = text.count("\n", 0, at) + 1, text[at : at + 40].partition("\n")[0]
    return f"line {line} starts no FASTA ('>name') or other known format: {first!r}"


def _check_headers(records: tuple[Record, ...]) -> None:
    if not records:
        raise InputError("the file holds no sequences")
    numbers: dict[str, int] = {}
    for number, (_, header, _) in enumerate(records, 1):
        if not header:
            raise InputError(f"record {number} has no name")
        if numbers.setdefault(header, number) != number:
            raise InputError(
                f"records {numbers[header]} and {number} are both named {brief(header)}"
            )
