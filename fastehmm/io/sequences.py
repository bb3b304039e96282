"""FASTA, Stockholm, Clustal and PHYLIP files, told apart by their first line."""

import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from ..errors import InputError, brief
from ..history.gapped import Gapped
from .text import FilePath, describe_path, text_pieces

_STOCKHOLM_HEADER = re.compile(r"#\s*STOCKHOLM\b")
_STOCKHOLM_TREE = re.compile(r"#=GF\s+NH\s+(.*)")
_CLUSTAL_HEADER = re.compile(r"CLUSTAL|(MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython) .*alignment")
_PHYLIP_HEADER = re.compile(r"(\d+)\s+(\d+)(\s+[IS])?$")
_SEVERAL_ALIGNMENTS = "the file holds several alignments; pass only the one to use"


class Record(NamedTuple):
    id: str
    """The first word of the header."""
    header: str
    gapped: Gapped

    @property
    def row(self) -> str:
        """Residues and gaps, without white space."""
        return str(self.gapped)


class SequenceFile(NamedTuple):
    records: tuple[Record, ...]
    tree_text: str | None = None
    """The Newick text of a Stockholm file's `#=GF NH` lines."""


def read_sequences(path: FilePath) -> SequenceFile:
    """Read one or more records with distinct headers. FASTA rows may differ in length."""
    pieces, start = text_pieces(path), ""
    while not start.strip() and (piece := next(pieces, None)) is not None:
        start += piece
    # Only FASTA is read as a stream.
    records = tuple(_fasta(chain([start], pieces))) if start.lstrip().startswith(">") else ()
    lines = [] if records else [line.strip() for line in "".join([start, *pieces]).split("\n")]
    try:
        contents = SequenceFile(records) if records else _parse(lines)
        _check_headers(contents.records)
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
        records.append(Record(name, name, Gapped.of(row)))
    if not records:
        raise InputError("sequences must be a path, or a mapping from names to strings")
    return SequenceFile(tuple(records)), "the mapping"


def _parse(lines: list[str]) -> SequenceFile:
    start = next((n for n, line in enumerate(lines) if line), None)
    if start is None:
        raise InputError("the file is empty")
    first, body = lines[start], lines[start + 1 :]
    if _STOCKHOLM_HEADER.match(first):
        return _stockholm(body)
    if _CLUSTAL_HEADER.match(first):
        return SequenceFile(_clustal(body))
    if counts := _PHYLIP_HEADER.match(first):
        return SequenceFile(_phylip(body, int(counts[1]), int(counts[2])))
    raise InputError(
        f"line {start + 1} starts no FASTA, Stockholm, Clustal or PHYLIP file: {first[:40]!r}"
    )


def _check_headers(records: tuple[Record, ...]) -> None:
    numbers: dict[str, int] = {}
    for number, (_, header, _) in enumerate(records, 1):
        if not header:
            raise InputError(f"record {number} has no name")
        if numbers.setdefault(header, number) != number:
            raise InputError(
                f"records {numbers[header]} and {number} are both named {brief(header)}"
            )


def _fasta(pieces: Iterable[str]) -> Iterator[Record]:
    """Importing Biopython's reader would take a quarter of a small family's whole run."""
    for text in _record_texts(pieces):
        title, _, lines = text.partition("\n")
        yield Record(_split_name(title)[0], title.strip(), Gapped.of(lines, drops_spaces=True))


def _record_texts(pieces: Iterable[str]) -> Iterator[str]:
    """What follows each `>` that has only white space before it on its line."""
    parts: list[str] = []
    has_begun, was_blank = False, True  # the line, as far as the end of the last piece

    def is_blank(piece: str, stop: int) -> bool:
        while stop and piece[stop - 1] != "\n":
            if not piece[stop := stop - 1].isspace():
                return False
        return stop > 0 or was_blank

    for piece in pieces:
        start, at = 0, -1
        while (at := piece.find(">", at + 1)) >= 0:
            if is_blank(piece, at):
                if has_begun:
                    yield "".join([*parts, piece[start:at]])
                parts, start, has_begun = [], at + 1, True
        parts.append(piece[start:])
        was_blank = is_blank(piece, len(piece))
    yield "".join(parts)


def _stockholm(body: list[str]) -> SequenceFile:
    from Bio.AlignIO.StockholmIO import StockholmIterator

    if "//" not in body:
        raise InputError("the Stockholm file is cut short: it lacks the closing '//'")
    end = body.index("//")
    if any(map(_STOCKHOLM_HEADER.match, body)):
        raise InputError(_SEVERAL_ALIGNMENTS)
    for line in body[end + 1 :]:
        if line and not line.startswith("#"):
            raise InputError(f"{line[:40]!r} follows the closing '//'")
    # Markup is left out, so that a fault in annotation that nothing uses refuses no file.
    rows = [_split_name(line) for line in body[:end] if line and not line.startswith("#")]
    check_widths((name, len(piece)) for name, piece in rows)
    records = _alignment(StockholmIterator, ["# STOCKHOLM 1.0", *map(" ".join, rows), "//"])
    tree_text = "".join(match[1] for match in map(_STOCKHOLM_TREE.match, body) if match)
    return SequenceFile(records, tree_text or None)


def _clustal(body: list[str]) -> tuple[Record, ...]:
    from Bio.AlignIO.ClustalIO import ClustalIterator

    if any(map(_CLUSTAL_HEADER.match, body)):
        raise InputError(_SEVERAL_ALIGNMENTS)
    # Biopython insists on exact columns, so conservation lines go and the rest are laid out anew.
    lines = [line.split() if line.strip("*:. \t") else [] for line in body]
    check_widths((words[0], len("".join(words[1:2]))) for words in lines if words)
    indent = max(len(words[0]) for words in lines if words)
    laid_out = [" ".join([words[0].ljust(indent), *words[1:]]) if words else "" for words in lines]
    return _alignment(ClustalIterator, ["CLUSTAL", *laid_out])


def check_widths(pieces: Iterable[tuple[str, int]]) -> None:
    """Name a row of the wrong width, which Biopython refuses without naming."""
    widths: Counter[str] = Counter()
    for name, width in pieces:
        widths[name] += width
    if not any(widths.values()):
        raise InputError("the file holds no sequences")
    usual = Counter(widths.values()).most_common(1)[0][0]
    for name, width in widths.items():
        if width != usual:
            raise InputError(
                f"{brief(name)} has {width} columns where others have {usual}: "
                "the rows are not aligned, one is cut short or repeated, or a name holds a space"
            )


def _phylip(body: list[str], count: int, width: int) -> tuple[Record, ...]:
    """Nothing says whether a file is interleaved or sequential: the header must fit just one."""
    from Bio.AlignIO.PhylipIO import PhylipIterator, SequentialPhylipIterator

    lines = [" ".join(line.split()) for line in body if line]
    if any(map(_PHYLIP_HEADER.match, lines)):
        raise InputError(_SEVERAL_ALIGNMENTS)
    promise = f"the PHYLIP header promises {count} sequences of {width} columns"
    if not 0 < count <= len(lines) or not width:
        raise InputError(f"{promise}, and {len(lines)} lines follow")
    characters = sum(len(line) - line.count(" ") for line in lines)
    readings = set()
    cause = "its lines fit neither the interleaved nor the sequential layout"
    for layout in (PhylipIterator, SequentialPhylipIterator):
        relaxed = type("Relaxed", (layout,), {"_split_id": staticmethod(_split_name)})
        try:
            records = _alignment(relaxed, [f"{count} {width}", *lines])
        except InputError as error:
            if "dots" in str(error):
                cause = "a row holds '.', which may mean a gap or a match; write '-' or the residue"
            continue
        # The sequential reader skips surplus lines, and neither reader checks every width.
        if len(records[0].row) == width and characters == sum(len(r.id) + width for r in records):
            readings.add(records)
    if len(readings) > 1:
        raise InputError("the file reads as both interleaved and sequential PHYLIP; use FASTA")
    if not readings:
        raise InputError(f"{promise}, but {_wrong_phylip_row(lines, count, width) or cause}")
    return readings.pop()


def _wrong_phylip_row(lines: list[str], count: int, width: int) -> str | None:
    if len(lines) % count:
        return None
    for n in range(count):
        name, row = _split_name(" ".join(lines[n::count]))
        if len(row) != width:
            return f"{brief(name)} has {len(row)}" + " if it is interleaved" * (len(lines) > count)
    return None


def _split_name(line: str) -> tuple[str, str]:
    name, *pieces = line.split() or [""]
    return name, "".join(pieces)


def _alignment(
    reader: Callable[[io.StringIO], Iterator[Any]], lines: list[str]
) -> tuple[Record, ...]:
    try:
        alignment = next(reader(io.StringIO("\n".join(lines) + "\n")))
    except ValueError as error:
        raise InputError(" ".join(str(error).split())) from None
    except AssertionError, IndexError:
        raise InputError("the rows of a block differ in number or in width") from None
    return tuple(Record(each.id, each.id, Gapped.of(str(each.seq))) for each in alignment)
