"""Database entries: GenBank, EMBL and UniProt. Headers are those of the databases' own FASTA."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

from ...errors import InputError, brief, shortened
from .records import Record, SequenceFile


def read_genbank(text: str) -> SequenceFile:
    from Bio.GenBank.Scanner import GenBankScanner

    return _read(text, "GenBank", "LOCUS", lambda entry: _scanned(GenBankScanner(), entry))


def read_embl(text: str) -> SequenceFile:
    from Bio.GenBank.Scanner import EmblScanner

    return _read(text, "EMBL", "ID", lambda entry: _scanned(EmblScanner(), entry))


def read_uniprot(text: str) -> SequenceFile:
    return _read(text, "UniProt", "ID", _protein)


def _scanned(scanner: Any, entry: str) -> tuple[str, str]:
    record = scanner.parse(io.StringIO(entry), do_features=False)
    if record is None:
        raise ValueError("its first line is not laid out as the format asks")
    # Programs other than the databases write these where they have nothing to say.
    name = (
        record.name if record.id.lower().startswith(("<unknown", "unknown", "xxx")) else record.id
    )
    description = record.description.removeprefix("<unknown description>").rstrip(".")
    return f"{name} {description}", str(record.seq) if record.seq.defined else ""


def _protein(entry: str) -> tuple[str, str]:
    from Bio import SwissProt

    record = SwissProt.read(io.StringIO(entry))
    return " ".join([*record.accessions[:1], record.entry_name]), record.sequence


def _read(
    text: str, kind: str, keyword: str, parse: Callable[[str], tuple[str, str]]
) -> SequenceFile:
    *entries, rest = re.split(r"(?m)^//", text)
    if rest.strip():
        raise InputError(f"the {kind} file is cut short: its last entry lacks the closing '//'")
    records = []
    for number, entry in enumerate(map(str.strip, entries), 1):
        if len(re.findall(rf"(?m)^{keyword}\s", entry)) != 1:
            raise InputError(f"{kind} entry {number} needs one {keyword} line and a closing '//'")
        try:
            # Biopython warns of odd annotation, which nothing here uses, and of a wrong length.
            with warnings.catch_warnings(action="ignore"):
                record = Record.of(*parse(entry + "\n//\n"))
        except Exception as error:  # Its scanners raise whatever a malformed line leads to.
            cause = shortened(" ".join(str(error).split()) or type(error).__name__)
            raise InputError(f"{kind} entry {number} is malformed: {cause}") from None
        _check_length(record, entry.partition("\n")[0], kind)
        records.append(record)
    return SequenceFile(tuple(records))


def _check_length(record: Record, first_line: str, kind: str) -> None:
    stated = re.search(r"(?i)\s(\d{1,18}) (bp|aa)\b", first_line)
    width = record.gapped.width
    if stated and int(stated[1]) != width:
        raise InputError(
            f"the {kind} entry {brief(record.id)} promises {stated[1]} residues, "
            f"but holds {width or 'none'}"
        )
