"""What a row may leave unsaid, or say in a way that only its neighbours explain."""

import re

from ...errors import InputError, brief, listed
from ...models.alphabets import PROTEIN, Alphabet, guess_alphabet
from .columns import in_columns
from .records import Record, SequenceFile, code_points, with_matches

type _Records = tuple[Record, ...]


def spelt_out(contents: SequenceFile, stated: Alphabet | None, aligned: bool) -> SequenceFile:
    """The records as plain residues and gaps; if `aligned`, in columns of one width.

    A character that the `stated` alphabet uses is left as it is.
    """
    records, notes = contents.records, list(contents.notes)
    for character, resolve in ((">", _refuse_joined), ("!", _frameshifts), (".", _dots)):
        is_free = stated is None or character not in stated
        if is_free and (holders := [each for each in records if character in each.gapped.text]):
            records = resolve(records, holders, stated, notes)
    if aligned:
        records = in_columns(records, contents.is_a3m, notes)
    return contents._replace(records=records, notes=tuple(notes))


def _refuse_joined(
    records: _Records, holders: list[Record], stated: Alphabet | None, notes: list[str]
) -> _Records:
    row = holders[0].row
    at = row.index(">")
    raise InputError(
        f"{brief(holders[0].header)} runs into {brief(row[at : at + 20])} at position {at + 1}: "
        "a line break is missing before the '>', as when files are joined"
    )


def _is_protein(records: _Records, stated: Alphabet | None) -> bool:
    return (stated or guess_alphabet(each.gapped.text for each in records)) == PROTEIN


def _frameshifts(
    records: _Records, holders: list[Record], stated: Alphabet | None, notes: list[str]
) -> _Records:
    """MACSE writes `!` for each base that a codon lacks, and for that codon's amino acid."""
    symbol = "X" if _is_protein(records, stated) else "-"
    names = listed([each.header for each in holders])
    notes.append(f"read MACSE's frameshift mark '!' as {symbol!r} in {names}")
    return tuple(each.with_row(each.row.replace("!", symbol)) for each in records)


def _dots(
    records: _Records, holders: list[Record], stated: Alphabet | None, notes: list[str]
) -> _Records:
    """A dot is a gap, unless it stands for one row's residue, or for a stop."""
    is_ragged = len({each.gapped.width for each in records}) > 1
    may_stop = is_ragged or _has_other_gaps(records, holders)
    if may_stop and not any("..." in each.row for each in holders):
        if _is_protein(records, stated):
            _refuse_inner_stops(holders, is_ragged)
        return records
    reference = next((each for each in records if "." not in each.gapped.text), None)
    if reference is None or not _are_matches(holders, reference):
        return records
    notes.append(f"read each '.' as the residue of {brief(reference.header)} in its column")
    return tuple(with_matches(each, reference, ".") for each in records)


def _has_other_gaps(records: _Records, holders: list[Record]) -> bool:
    """Whether the gaps are dashes, and the dots too few to pad insertions, as they do in A2M."""
    texts = [each.gapped.text for each in records]
    has_dashes = any("-" in text for text in texts)
    return has_dashes and 2 * len(holders) < len(records) and all(map(str.isupper, texts))


def _refuse_inner_stops(holders: list[Record], is_ragged: bool) -> None:
    for record in holders:
        if is_ragged and ("-" in record.gapped.text or "~" in record.gapped.text):
            continue  # a row of some alignment, after all
        if stop := re.search(r"(?<=[^.])\.[.-]*[^.*-]", record.row):
            reason = "the rows are not aligned" if is_ragged else "the file's gaps are '-'"
            raise InputError(
                f"sequence {brief(record.header)}, position {stop.start() + 1}: {reason}, so "
                "this '.' is a stop; end the sequence there, or write X for it"
            )


def _are_matches(holders: list[Record], reference: Record) -> bool:
    """Where dots replace the reference's residues, a letter that remains differs from it."""
    theirs = code_points(reference.row.upper())
    dots = letters = same = runs = 0
    for record in holders:
        own = code_points(record.row.upper())[: len(theirs)]
        is_letter = (own >= ord("A")) & (own <= ord("Z"))
        is_same = is_letter & (own == theirs[: len(own)]) & (own != ord("N")) & (own != ord("X"))
        dots += int((own == ord(".")).sum())
        letters += int(is_letter.sum())
        same += int(is_same.sum())
        runs += int((is_letter[1:] & ~is_letter[:-1]).sum())
    if not same:
        return True
    # Even unrelated proteins agree at one site in 20, and no aligner scatters lone residues.
    is_scattered = dots > letters and 3 * runs > letters and 2 * same < letters
    if is_scattered or (4 * dots > letters and 50 * same < letters):
        raise InputError(
            f"a '.' in {brief(holders[0].header)} may be a gap, or a match to "
            f"{brief(reference.header)}; write '-' or the residue"
        )
    return False
