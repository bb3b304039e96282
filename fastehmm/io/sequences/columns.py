"""Rows that are given as an alignment: A3M's get their columns, and all are checked to be one."""

import re
from collections import Counter
from math import sqrt

from ...errors import InputError, brief, listed
from .records import Record, check_widths, code_points

_INSERTION = r"([a-z]+)"
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 8, 600
_WORD, _BASES_WORD = 4, 8  # letters that two rows seldom share by chance


def in_columns(records: tuple[Record, ...], is_a3m: bool, notes: list[str]) -> tuple[Record, ...]:
    widths = [(each.header, each.gapped.width) for each in records]
    is_ragged = len({width for _, width in widths}) > 1
    if (is_a3m or is_ragged) and _lacks_insert_columns(records):
        if not is_a3m:
            raise InputError(
                "the rows differ in length, but not once their lower case is left out. If it marks "
                "insertions, as in A3M, name the file *.a3m; otherwise align the sequences first"
            )
        notes.append(
            "A3M does not align its insertions, so those at one place start in one column; "
            "`fastehmm align --refine` aligns them"
        )
        return _with_insert_columns(records)
    check_widths(widths)
    _check_not_shifted(records, notes)
    return records


def _lacks_insert_columns(records: tuple[Record, ...]) -> bool:
    """Whether the rows have lower case, no dots to pad it, and one width without it."""
    cores, has_insertions, has_capitals = set(), False, False
    for record in records:
        text = record.gapped.text
        if "." in text:
            return False
        capitals = re.sub(_INSERTION, "", text)
        cores.add(record.gapped.width - len(text) + len(capitals))
        has_insertions |= len(capitals) < len(text)
        has_capitals |= bool(capitals.strip("-"))
    return has_insertions and has_capitals and len(cores) == 1


def _with_insert_columns(records: tuple[Record, ...]) -> tuple[Record, ...]:
    def insertions(record: Record) -> dict[int, str]:
        """Each, by the number of match columns before it."""
        found, inserted = {}, 0
        for each in re.finditer(_INSERTION, record.row):
            found[each.start() - inserted] = each[0]
            inserted += len(each[0])
        return found

    rooms: dict[int, int] = {}
    for record in records:
        for place, letters in insertions(record).items():
            rooms[place] = max(rooms.get(place, 0), len(letters))
    places = sorted(rooms)

    def padded(record: Record) -> Record:
        own, core = insertions(record), re.sub(_INSERTION, "", record.row)
        parts = (
            core[start:place] + own.get(place, "").ljust(rooms[place], "-")
            for start, place in zip([0, *places], places, strict=False)
        )
        return record.with_row("".join(parts) + core[places[-1] :])

    return tuple(map(padded, records))


def _check_not_shifted(records: tuple[Record, ...], notes: list[str]) -> None:
    """Reads and amplicons that were cut to one length pass for an alignment without gaps."""
    if any(gap in each.gapped.text for each in records for gap in "-.~"):
        return
    first, *others = records[:: -(-len(records) // _SAMPLED_ROWS)]
    start = first.row[:_SAMPLED_COLUMNS].upper()
    size = _BASES_WORD if sum(map(start.count, "ACGTUN")) > 0.9 * len(start) else _WORD
    places = {start[at : at + size]: at for at in range(len(start) - size + 1)}
    shifted = [
        each.header
        for each in others
        if _is_shifted(each.row[:_SAMPLED_COLUMNS].upper(), start, places, size)
    ]
    if not shifted:
        return
    cause = (
        f"no row has a gap, and {listed(shifted)} would match {brief(first.header)} far better "
        "if shifted"
    )
    if 2 * len(shifted) > len(others):
        raise InputError(f"{cause}: the sequences are not aligned; use `fastehmm align`")
    notes.append(f"{cause}: are the sequences aligned?")


def _is_shifted(row: str, first: str, places: dict[str, int], size: int) -> bool:
    """The words that the rows share suggest a shift, and the residues that it matches judge it."""
    words = ((at, row[at : at + size]) for at in range(len(row) - size + 1))
    shifts = Counter(places[word] - at for at, word in words if word in places)
    if not shifts or len(row) != len(first):
        return False
    shift = shifts.most_common(1)[0][0]
    own, theirs = code_points(row), code_points(first)
    early, late = (own, theirs) if shift > 0 else (theirs, own)
    moved = int((early[: len(row) - abs(shift)] == late[abs(shift) :]).sum())
    # Either count strays by at most half the root of the length, so this is well past chance.
    return moved - int((own == theirs).sum()) > max(2.5 * sqrt(len(row)), 20)
