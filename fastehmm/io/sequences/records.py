"""What every reader of sequences returns, and the steps that several share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, brief
from ...history.gapped import Gapped

SEVERAL_ALIGNMENTS = "the file holds several alignments; pass only the one to use"
TREE_FOR_SEQUENCES = "the file holds a tree and no sequences; are the arguments swapped?"


class Record(NamedTuple):
    id: str
    """The name: the header's first word, if the format allows a description after it."""
    header: str
    gapped: Gapped

    @classmethod
    def of(cls, header: str, row: str) -> Record:
        """From a name and its description. White space in the row is dropped."""
        header = header.strip()
        return cls(header.split(None, 1)[0] if header else "", header, Gapped.of(row, True))

    @classmethod
    def named(cls, name: str, row: str) -> Record:
        return cls(name, name, Gapped.of(row))

    @property
    def row(self) -> str:
        """Residues and gaps, without white space."""
        return str(self.gapped)

    def with_row(self, row: str) -> Record:
        return self._replace(gapped=Gapped.of(row))


class SequenceFile(NamedTuple):
    records: tuple[Record, ...]
    tree_text: str | None = None
    """The tree that the file holds beside them, as Newick or Nexus."""
    notes: tuple[str, ...] = ()
    """What the user should be told about how they were read."""
    is_a3m: bool = False
    """Whether the file says that its lower-case letters are insertions, given no columns."""

    def names(self) -> Iterator[str]:
        """All by which a tree may call the records."""
        return (name for each in self.records for name in (each.id, each.header))


def split_name(line: str) -> tuple[str, str]:
    """The first word, and the rest without white space."""
    name, *pieces = line.split() or [""]
    return name, "".join(pieces)


def joined(pieces: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each name's pieces as one row."""
    rows = defaultdict(list)
    for name, piece in pieces:
        rows[name].append(piece)
    return {name: "".join(own) for name, own in rows.items()}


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


def check_promise(promiser: str, count: int, width: int, records: Iterable[Record]) -> None:
    """Hold the records to the size that a file's header states."""
    promise, found = f"{promiser} promises {count} sequences of {width} columns", 0
    for record in records:
        if record.gapped.width != width:
            raise InputError(f"{promise}, but {brief(record.header)} has {record.gapped.width}")
        found += 1
    if found != count:
        raise InputError(f"{promise}, but the file holds {found}")


def code_points(row: str) -> NDArray[np.uint32]:
    return np.frombuffer(row.encode("utf-32-le", "surrogatepass"), "<u4")


def with_matches(record: Record, reference: Record, match: str) -> Record:
    """The record, with the reference's character wherever it has `match`."""
    if match not in record.gapped.text:
        return record
    own, theirs = code_points(record.row).copy(), code_points(reference.row)
    (columns,) = (own == ord(match)).nonzero()
    if columns[-1] >= len(theirs) or (theirs[columns] == ord(match)).any():
        raise InputError(
            f"a {match!r} in {brief(record.header)} stands for the residue of "
            f"{brief(reference.header)}, which has none in that column"
        )
    own[columns] = theirs[columns]
    return record.with_row(own.tobytes().decode("utf-32-le", "surrogatepass"))


def declared_records(
    rows: Iterable[tuple[str, str]], gap: str, missing: str, match: str
) -> tuple[Record, ...]:
    """Records in the usual symbols, from rows in those that their file declares."""
    if wrong := [symbol for symbol in (gap, missing, match) if len(symbol) > 1]:
        raise InputError(f"the format declares the symbol {brief(wrong[0])}, not one character")
    # N and X say more than '?', that there is a residue. Some programs call the gap missing.
    usual = {missing: "?"} if missing.upper() not in ("N", "X", "-") else {}
    table = {ord(own): symbol for own, symbol in (usual | {gap: "-"}).items() if own}
    records = [Record.named(name, row.translate(table)) for name, row in rows]
    return tuple(with_matches(each, records[0], match) if match else each for each in records)
