"""PHYLIP, with the dialects of RAxML and PAML.

Nothing says where a name ends, or whether rows are interleaved, so each way is tried against the
header's counts. Biopython's readers check neither count, and refuse dots and PAML's files.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from operator import itemgetter
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from ...errors import InputError, brief
from ...models.alphabets import DNA, guess_alphabet
from ..formats import STARTS, Format, format_of
from .fasta import read_fasta
from .records import SEVERAL_ALIGNMENTS, Record, SequenceFile, check_promise, split_name

type _Splitter = Callable[[str], tuple[str, str]]
_HEADER = re.compile(STARTS[Format.PHYLIP])
_STRICT_NAME = 10
_SHORTEST_PIECE = 20  # of residues, to be told from the words of a note
_CLASSES = re.compile(r"[A-Z]"), re.compile(r"[a-z]"), re.compile(r"[^A-Za-z?*.~-]")


class _Reading(NamedTuple):
    rows: tuple[tuple[str, str], ...]
    name_lines: tuple[int, ...]
    end: int
    """The first line that is left over."""
    is_interleaved: bool


def read_phylip(text: str) -> SequenceFile:
    first, _, body = text.partition("\n")
    header = _HEADER.match(first)
    assert header is not None
    if len(first) > 100:
        raise InputError(f"{brief(first)} is no PHYLIP header")
    count, width, options = int(header[1]), int(header[2]), header[3].upper()
    if "P" in options:
        raise InputError("the file holds PAML's site patterns (option P), not an alignment")
    if body.lstrip().startswith(">"):
        contents = read_fasta([body])
        check_promise("the PHYLIP header", count, width, contents.records)
        return contents
    lines = [line.rstrip() for line in body.split("\n") if line.strip()]
    if "G" in options:
        lines = _without_genes(lines)
    promise = f"the PHYLIP header promises {count} sequences of {width} columns"
    if not 0 < count <= len(lines) or not width:
        raise InputError(f"{promise}, and {len(lines)} lines follow")
    if not (fitting := _fitting(lines, count, width)):
        # Digits may be residues, so they count as positions only where the file fits no other way.
        lines = _without_positions(lines, count)
        if not (fitting := _fitting(lines, count, width)):
            raise InputError(f"{promise}, but {_misfit(lines, count, width)}")
    if not (whole := [each for each in fitting if not _leaves_rows(each, lines)]):
        surplus = lines[max(each.end for each in fitting) :]
        if any(_HEADER.match(line.strip()) for line in surplus):
            raise InputError(SEVERAL_ALIGNMENTS)
        raise InputError(f"{promise}, but more follow, from {brief(surplus[0].strip()[:30])}")
    reading = _likeliest(whole, lines, options)
    records = tuple(Record.named(name, row) for name, row in reading.rows)
    rest = "\n".join(lines[reading.end :])
    if format_of(rest)[0] is Format.NEWICK:
        return SequenceFile(records, rest)
    if not rest:
        return SequenceFile(records)
    note = f"ignored the text after the last row, from {brief(lines[reading.end].strip()[:30])}"
    return SequenceFile(records, notes=(note,))


def _without_genes(lines: list[str]) -> list[str]:
    """PAML's option G adds a line that counts the genes, then perhaps each site's gene."""
    if not lines or not re.fullmatch(r"\s*G\s*\d[\d\s]*", lines[0]):
        return lines
    has_lengths = len(re.findall(r"\d+", lines[0])) > 1
    rows = (n for n, line in enumerate(lines) if n and (has_lengths or line.strip("0123456789 \t")))
    return lines[next(rows, len(lines)) :]


def _without_positions(lines: list[str], count: int) -> list[str]:
    """Numbers after a line's residues, and lines of numbers between the blocks."""
    kept = (line for n, line in enumerate(lines) if n < count or not _piece(line).isdigit())
    return [
        line.rsplit(None, 1)[0] if re.search(r"[^\s\d]\s+\d+$", line) else line for line in kept
    ]


def _fitting(lines: list[str], count: int, width: int) -> list[_Reading]:
    return [
        reading
        for split in _SPLITTERS
        for layout in (_interleaved, _sequential)
        if (reading := layout(lines, count, width, split)) and _has_names(reading)
    ]


def _has_names(reading: _Reading) -> bool:
    """Under wrong counts, whole lines of residues can pass for names that stand alone."""
    names = [name for name, _ in reading.rows]
    tails = [name.partition(" ")[2] or name[_STRICT_NAME:] for name in names]
    if not all(names):
        return False
    if any(len(tail) < _STRICT_NAME for tail in tails):
        return True
    return len(set(map(len, tails))) > 1 or not _is_of(_piece("".join(tails)), _letters(reading))


def _letters(reading: _Reading) -> set[str]:
    """All that rows like the reading's may hold."""
    text = "".join(row[:1000] for _, row in reading.rows)
    if guess_alphabet([text]) == DNA:
        return set(text + "ACGTUNacgtun-?.")
    return set(text + "-?.*" + (ascii_lowercase if text.islower() else ascii_uppercase))


def _is_of(piece: str, letters: set[str]) -> bool:
    return sum(map(letters.__contains__, piece)) >= 0.9 * len(piece)


def _likeliest(readings: list[_Reading], lines: list[str], options: str) -> _Reading:
    """It reads most, obeys the header's I or S, and takes no name for residues nor the reverse."""
    faults: list[Callable[[_Reading], int]] = [
        lambda each: -each.end,
        lambda each: "IS"[each.is_interleaved] in options,
        lambda each: len({lines[n][0].isspace() for n in each.name_lines}),
        _kinds_of_character,
    ]
    for fault in faults if len({each.rows for each in readings}) > 1 else ():
        least = min(map(fault, readings))
        readings = [each for each in readings if fault(each) == least]
    if any(_residues(each) != _residues(readings[0]) for each in readings):
        raise InputError("the file reads as both interleaved and sequential PHYLIP; use FASTA")
    return readings[0]


def _split_at_two_spaces(line: str) -> tuple[str, str]:
    """As PAML does, where a name may hold single spaces."""
    name, *rest = re.split(r"  |\t", line.strip(), maxsplit=1)
    return name, _piece("".join(rest))


def _split_at_ten(line: str) -> tuple[str, str]:
    return line[:_STRICT_NAME].strip(), _piece(line[_STRICT_NAME:])


_SPLITTERS = split_name, _split_at_two_spaces, _split_at_ten


def _piece(line: str) -> str:
    return "".join(line.split())


def _interleaved(lines: list[str], count: int, width: int, split: _Splitter) -> _Reading | None:
    names, firsts = zip(*map(split, lines[:count]), strict=True)
    blocks, filled, end = [firsts], len(firsts[0]), count
    while filled < width and end + count <= len(lines):
        block = lines[end : end + count]
        # Some programs repeat the names in every block.
        repeats, pieces = zip(*map(split, block), strict=True)
        blocks.append(pieces if repeats == names else tuple(map(_piece, block)))
        filled, end = filled + len(blocks[-1][0]), end + count
    rows = tuple(zip(names, map("".join, zip(*blocks, strict=True)), strict=True))
    if any(len(row) != width for _, row in rows):
        return None
    return _Reading(rows, tuple(range(count)), end, is_interleaved=True)


def _sequential(lines: list[str], count: int, width: int, split: _Splitter) -> _Reading | None:
    rows, name_lines, end = [], [], 0
    for name, row, start, end in islice(_runs(lines, width, split), count):  # noqa: B007
        if len(row) != width:
            return None
        rows.append((name, row))
        name_lines.append(start)
    return _Reading(tuple(rows), tuple(name_lines), end, False) if len(rows) == count else None


def _runs(lines: list[str], width: int, split: _Splitter) -> Iterator[tuple[str, str, int, int]]:
    """Each name, its row up to the line that fills it, and where its lines start and end."""
    end = 0
    while (start := end) < len(lines):
        name, first = split(lines[start])
        pieces, filled, end = [first], len(first), start + 1
        while filled < width and end < len(lines):
            pieces.append(_piece(lines[end]))
            filled, end = filled + len(pieces[-1]), end + 1
        yield name, "".join(pieces), start, end


def _leaves_rows(reading: _Reading, lines: list[str]) -> bool:
    """PAML's files end in notes or a tree, but no line of residues may be left unread."""
    rest = lines[reading.end :]
    if not rest or rest[0].lstrip().startswith(("//", "[", "(", "/*")):
        return False
    letters = _letters(reading)
    shortest = min(len(reading.rows[0][1]), _SHORTEST_PIECE)
    pieces = (
        piece
        for n, line in enumerate(rest)
        if not _HEADER.match(line.strip())
        for piece in (_piece(line), split_name(line)[1], _split_at_ten(line)[1])
        if len(piece) >= (shortest if n else 1)
    )
    return any(_is_of(piece, letters) for piece in pieces)


def _kinds_of_character(reading: _Reading) -> int:
    """A name that is read as residues tends to bring digits, or the other case."""
    text = "".join(_residues(reading))
    return sum(bool(kind.search(text)) for kind in _CLASSES)


def _residues(reading: _Reading) -> list[str]:
    return [row for _, row in reading.rows]


def _misfit(lines: list[str], count: int, width: int) -> str:
    """The first wrong row, in the layout that has the most right ones."""
    causes = []
    for split in _SPLITTERS:
        rows = [(*split(lines[n]), lines[n + count :: count]) for n in range(count)]
        widths = [(name, len(first + _piece("".join(rest)))) for name, first, rest in rows]
        wrong = [(name, own) for name, own in widths if own != width]
        if wrong and (len(lines) % count == 0 or len(wrong) < count):
            cause = f"{brief(wrong[0][0])} has {wrong[0][1]}"
            is_sure = len(lines) == count
            right = count - len(wrong) + is_sure - (wrong[0] == widths[0] and not is_sure)
            causes.append((right, cause + " if interleaved" * (not is_sure)))
        runs = list(_runs(lines, width, split))
        right = next((n for n, run in enumerate(runs) if len(run[1]) != width), len(runs))
        if right == len(runs):
            causes.append((right, f"the file holds {right}"))
        elif right:
            causes.append((right, f"the lines of {brief(runs[right][0])} do not add up to that"))
    neither = 0, "its lines fit neither the interleaved nor the sequential layout"
    return max([*causes, neither], key=itemgetter(0))[1]
