"""What a file holds, told by its first line that is no comment."""

import re
from enum import Enum
from functools import cache


class Format(Enum):
    """Each value completes "the file is ..." in a message."""

    FASTA = "FASTA"
    STOCKHOLM = "Stockholm"
    CLUSTAL = "Clustal"
    MSF = "MSF"
    MEGA = "MEGA"
    PHYLIP = "PHYLIP"
    NEXUS = "Nexus"
    GENBANK = "GenBank"
    UNIPROT = "UniProt text"
    EMBL = "EMBL"
    NEWICK = "Newick"
    # The rest are only named.
    FASTQ = "FASTQ"
    MAF = "MAF"
    XMFA = "Mauve's XMFA"
    GCG = "in GCG's format for one sequence"
    PROFILE = "a profile HMM"
    PAGE = "a web page"
    XML = "XML"
    RTF = "rich text"
    POINTER = "a Git LFS pointer"


SEQUENCE_FORMATS = frozenset(
    (Format.FASTA, Format.STOCKHOLM, Format.CLUSTAL, Format.MSF, Format.MEGA, Format.PHYLIP)
) | {Format.GENBANK, Format.UNIPROT, Format.EMBL, Format.FASTQ}

_USUAL = {">": Format.FASTA, "(": Format.NEWICK}  # which need no pattern compiled
STARTS = {
    Format.STOCKHOLM: r"#\s*STOCKHOLM\b",
    Format.NEXUS: r"(?i:#nexus)",
    Format.MEGA: r"(?i:#mega)\b",
    Format.CLUSTAL: r"CLUSTAL|(MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython) .*alignment",
    Format.NEWICK: r"(\d+\s+){0,2}(\[[^\]]*\]\s*)*\(",
    Format.PHYLIP: r"(\d+)[ \t]+(\d+)((?:[ \t][A-Za-z \t]*)?)$",
    Format.MSF: r"PileUp\b|!![AN]A_MULTIPLE_ALIGNMENT|.*\bMSF: +\d+ +Type:",
    Format.GENBANK: r"LOCUS\s",
    Format.UNIPROT: r"ID   [^\s;]+ .* AA\. *$",
    Format.EMBL: r"ID   ",
    Format.FASTQ: r"@.*\n.*\n\+",
    Format.MAF: r"##maf\b",
    Format.XMFA: r"#FormatVersion Mauve",
    Format.GCG: r"!![AN]A_SEQUENCE",
    Format.PROFILE: r"HMMER\d|HHsearch |INFERNAL\d",
    Format.PAGE: r"(?i:<!doctype html|<html)",
    Format.XML: r"<[?A-Za-z]",
    Format.RTF: r"\{\\rtf",
    Format.POINTER: r"version https://git-lfs",
}


def format_of(text: str) -> tuple[Format | None, int]:
    """And where in the text its first line starts."""
    for line in re.finditer(r"\S.*", text):
        at = line.start()
        if text[at] in _USUAL:
            return _USUAL[text[at]], at
        if (start := _any_start().match(text, at)) and start.lastgroup:
            return Format[start.lastgroup], at
        if text[at] not in ";#!":
            return None, at
    return None, len(text)


@cache
def _any_start() -> re.Pattern[str]:
    groups = (f"(?P<{each.name}>{pattern})" for each, pattern in STARTS.items())
    return re.compile("|".join(groups), re.MULTILINE)
