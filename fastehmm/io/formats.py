"""What a file holds, told by its first line that is no comment."""

import re
from enum import Enum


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

# Patterns are compiled as they are tried, so FASTA pays for one.
STARTS = {
    Format.FASTA: r">",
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
        for found, pattern in STARTS.items():
            if re.compile(pattern, re.MULTILINE).match(text, line.start()):
                return found, line.start()
        if line[0][0] not in ";#!":
            return None, line.start()
    return None, len(text)
