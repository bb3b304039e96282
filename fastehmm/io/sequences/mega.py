"""MEGA's sequence files, for which neither Biopython nor DendroPy has a reader."""

import re

from ...errors import InputError, brief
from .records import SEVERAL_ALIGNMENTS, SequenceFile, declared_records, joined, split_name

_COMMAND = re.compile(r"^[ \t]*!(\w*)([^;]*);?", re.MULTILINE)
_COMMENT = re.compile(r'\[[^\[\]]*\]|"[^"\n]*"')


def read_mega(text: str) -> SequenceFile:
    body = _COMMENT.sub("", text.partition("\n")[2])
    formats = (words for command, words in _COMMAND.findall(body) if command.lower() == "format")
    pairs = re.findall(r"\b(\w+)\s*=\s*(\S+)", " ".join(formats))
    settings = {key.lower(): value for key, value in pairs}
    kind = settings.get("datatype", "dna")
    if kind.lower() not in ("dna", "rna", "nucleotide", "protein"):
        raise InputError(f"the MEGA file holds {brief(kind)} data, not sequences")
    # What precedes the first row is the title, which old files do not mark as a command.
    _, *entries = re.split(r"(?m)^[ \t]*#", _COMMAND.sub("", body))
    pieces = [split_name(entry) for entry in entries]
    if any(name.lower() == "mega" for name, _ in pieces):
        raise InputError(SEVERAL_ALIGNMENTS)
    # A group, as in `#wren_{birds}`, is given in the first block alone.
    rows = joined((re.sub(r"_?\{[^{}]*\}$", "", name), piece) for name, piece in pieces)
    match = settings.get("identical", settings.get("matchchar", "."))
    gap, missing = settings.get("indel", "-"), settings.get("missing", "?")
    return SequenceFile(declared_records(rows.items(), gap, missing, match))
