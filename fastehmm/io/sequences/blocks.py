"""Stockholm, Clustal and MSF: blocks of lines, each a name and a piece of its row."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

from ...errors import InputError, brief, shortened
from ..formats import STARTS, Format
from .records import SEVERAL_ALIGNMENTS, Record, SequenceFile, check_widths, joined, split_name


def read_stockholm(text: str) -> SequenceFile:
    from Bio.AlignIO.StockholmIO import StockholmIterator

    body = _body(text, STARTS[Format.STOCKHOLM])
    if "//" not in body:
        raise InputError("the Stockholm file is cut short: it lacks the closing '//'")
    end = body.index("//")
    for line in body[end + 1 :]:
        if line and not line.startswith("#"):
            raise InputError(f"{line[:40]!r} follows the closing '//'")
    # Markup is left out, so that a fault in annotation that nothing uses refuses no file.
    rows = [split_name(line) for line in body[:end] if line and not line.startswith("#")]
    check_widths((name, len(piece)) for name, piece in rows)
    records = _alignment(StockholmIterator, ["# STOCKHOLM 1.0", *map(" ".join, rows), "//"])
    tree_lines = map(re.compile(r"#=GF\s+NH\s+(.*)").match, body)
    return SequenceFile(records, "".join(match[1] for match in tree_lines if match) or None)


def read_clustal(text: str) -> SequenceFile:
    from Bio.AlignIO.ClustalIO import ClustalIterator

    body = _body(text, STARTS[Format.CLUSTAL])
    # Biopython insists on exact columns, so conservation lines go and the rest are laid out anew.
    lines = [line.split() if line.strip("*:. \t") else [] for line in body]
    check_widths((words[0], len("".join(words[1:2]))) for words in lines if words)
    indent = max(len(words[0]) for words in lines if words)
    laid_out = [" ".join([words[0].ljust(indent), *words[1:]]) if words else "" for words in lines]
    return SequenceFile(_alignment(ClustalIterator, ["CLUSTAL", *laid_out]))


def read_msf(text: str) -> SequenceFile:
    """Of Biopython's two readers, one needs blocks of 50 and the other miscounts gaps."""
    head, *bodies = re.split(r"(?m)^[ \t]*//[ \t]*$", text)
    if len(bodies) > 1:
        raise InputError(SEVERAL_ALIGNMENTS)
    if not bodies:
        raise InputError("the MSF file is cut short: it lacks the '//' that ends its header")
    stated = re.findall(r"(?m)^[ \t]*Name: +(\S+).*? Len: *(\d{1,18})", head)
    lengths = {name: int(length) for name, length in stated}
    pieces = []
    for line in bodies[0].split("\n"):
        name, piece = split_name(line)
        if not name or (name + piece).isdigit():
            continue  # a ruler
        if name not in lengths:
            raise InputError(f"the MSF header does not name the row {brief(name)}")
        pieces.append((name, piece.replace(".", "-").replace("~", "-")))
    rows = joined(pieces)
    width = max(map(len, rows.values()), default=0)
    for name, length in lengths.items():
        # `Len` counts columns or, as some programs have it, residues. GCG leaves final gaps out.
        row = rows.setdefault(name, "")
        if length != len(row) and (len(row), len(row) - row.count("-")) != (width, length):
            raise InputError(
                f"the MSF header promises {length} columns for {brief(name)}, which has {len(row)}"
            )
    return SequenceFile(tuple(Record.of(name, rows[name].ljust(width, "-")) for name, _ in stated))


def _body(text: str, header: str) -> list[str]:
    body = [line.strip() for line in text.split("\n")[1:]]
    if any(map(re.compile(f"(//)?({header})").match, body)):
        raise InputError(SEVERAL_ALIGNMENTS)
    return body


def _alignment(
    reader: Callable[[io.StringIO], Iterator[Any]], lines: list[str]
) -> tuple[Record, ...]:
    try:
        alignment = next(reader(io.StringIO("\n".join(lines) + "\n")))
    except ValueError as error:
        raise InputError(shortened(" ".join(str(error).split()))) from None
    except AssertionError, IndexError:
        raise InputError("the rows of a block differ in number or in width") from None
    return tuple(Record.of(each.id, str(each.seq)) for each in alignment)
