"""FASTA, and the formats that look like it: PIR, A2M and A3M.

Importing Biopython's reader would take a quarter of a small family's whole run.
"""

import re
from collections.abc import Iterable, Iterator

from ...errors import InputError, brief, listed
from .records import Record, SequenceFile

# These patterns are compiled on first use, which plain FASTA never makes.
_COMMENT = r"(?m)^[ \t]*([;#].*|//[ \t]*)$"
_TREE = r"(?m)^[ \t]*(\d+\s+){0,2}(\[[^\]\n]*\][ \t]*)?\("
_PIR_TYPES = ("P1;", "F1;", "D1;", "DL;", "DC;", "RL;", "RC;", "N1;", "N3;", "XX;")
# HH-suite's predicted and known structure, and the residues that the known one covers.
_ANNOTATIONS = frozenset(("ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_dssp", "aa_pred"))


def read_fasta(pieces: Iterable[str], file_name: str = "") -> SequenceFile:
    texts = _record_texts(pieces)
    preamble = next(texts)
    records, annotations, tree_text = [], [], None
    for text in texts:
        if tree_text is not None:
            raise InputError(
                f"a Newick tree follows {brief(records[-1].header)}, and more records follow it"
            )
        title, _, lines = text.partition("\n")
        if title.startswith(_PIR_TYPES) and (record := _pir_record(title, lines)):
            records.append(record)
            continue
        if "(" in lines:
            lines, tree_text = _split_off_tree(lines)
        if ";" in lines or "#" in lines or "/" in lines:
            lines = re.sub(_COMMENT, "", lines)
        record = Record.of(title, lines)
        if record.id in _ANNOTATIONS and tree_text is None:
            annotations.append(record.id)
        else:
            records.append(record)
    notes = (f"skipped HH-suite's annotations {listed(annotations)}",) if annotations else ()
    is_a3m = bool(annotations) or _says_a3m(file_name, preamble)
    return SequenceFile(tuple(records), tree_text, notes, is_a3m)


def _says_a3m(file_name: str, preamble: str) -> bool:
    """By its suffix, or by the first line that HH-suite or ColabFold writes."""
    if not {"a2m", "a3m"}.isdisjoint(file_name.lower().split(".")[1:][-2:]):
        return True
    return "#" in preamble and bool(re.match(r"\s*#(A3M|[\d,]+\t[\d,]+\s)", preamble))


def _split_off_tree(lines: str) -> tuple[str, str | None]:
    """HyPhy and PAML put the tree after the sequences. RNA structure has brackets but no comma."""
    start = re.search(_TREE, lines)
    if start is None or "," not in lines[start.start() :]:
        return lines, None
    return lines[: start.start()], lines[start.start() :]


def _pir_record(title: str, lines: str) -> Record | None:
    """A line of description comes before the residues, and `*` after them."""
    if re.match(r"...\w+=", title):
        return None  # FASTA with USEARCH's annotations, such as `>F1;size=12`
    name, (description, _, rest) = title[3:].strip(), lines.partition("\n")
    row, star, after = re.sub(r"(?m)^[A-Z];.*", "", rest).rpartition("*")
    if re.fullmatch(r"[A-Z*-]{30,}|[A-Z-]+\*", description.strip()):
        raise InputError(f"the PIR record {brief(name)} lacks its line of description")
    if not star or after.strip():
        raise InputError(f"the PIR record {brief(name)} does not end with '*'")
    return Record.of(name, row)


def _record_texts(pieces: Iterable[str]) -> Iterator[str]:
    """The text, split at each `>` that has only white space before it on its line."""
    parts: list[str] = []
    was_blank = True  # the line, as far as the end of the last piece

    def is_blank(piece: str, stop: int) -> bool:
        while stop and piece[stop - 1] != "\n":
            if not piece[stop := stop - 1].isspace():
                return False
        return stop > 0 or was_blank

    for piece in pieces:
        start, at = 0, -1
        while (at := piece.find(">", at + 1)) >= 0:
            if is_blank(piece, at):
                yield "".join([*parts, piece[start:at]])
                parts, start = [], at + 1
        parts.append(piece[start:])
        was_blank = is_blank(piece, len(piece))
    yield "".join(parts)
