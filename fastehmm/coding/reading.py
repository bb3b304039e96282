"""Reads a family's DNA as codons, if that is asked for or it is plainly coding."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Booleans, Integers
from ..errors import InputError, brief, listed
from ..history.gapped import Gapped, GappedRows
from ..models.alphabets import DNA
from ..models.codons import BASES, Codons, codons
from .evidence import MOST_FAULTY, are_plainly_coding
from .frames import Guides
from .genes import FRAMES, Gene
from .glance import SAMPLE, sample_of

_MOST_STOPS = 0.01  # a codon, in a record's best frame. Other DNA has about 0.04
_OTHER_CODES = {4: "TGA", 6: "TAA and TAG"}  # which are sense codons in these


class Coding(NamedTuple):
    rows: Mapping[int, str] | None
    """In whole codons, partial ones being filled up with gaps. `None` if they are to stay DNA."""
    notes: Sequence[str] = ()
    turned: Container[int] = ()


def as_codons(
    tree: Tree, rows: Mapping[int, str], stated: Codons | None, aligned: bool, may_turn: bool
) -> Coding:
    """`rows` are checked as DNA. `may_turn` allows that most are on the wrong strand."""
    texts, code = sample_of(tree, rows), stated or codons()
    sample = [Gene(text, code) for text in texts]
    is_turned = may_turn and _soundness([gene.turned for gene in sample]) > 2 * _soundness(sample)
    if is_turned:
        sample = [gene.turned for gene in sample]
    if stated:
        _refuse_other_dna(sample, code)
    elif not are_plainly_coding(sample):
        return Coding(None, _code_notes(texts))
    if aligned:
        return _aligned(tree, rows, code, is_stated=bool(stated))
    guides, padded, turned, odd = Guides(sample), {}, [], []
    for n, text in rows.items():
        gene = Gene(text, code)
        reading = guides.reading(gene.turned if is_turned else gene)
        padded[n] = reading.padded()
        turned += [n] * (reading.gene is not gene and reading.gene.text != text)
        if not reading.shifts and guides.phases.disagree(reading.gene, reading.frame):
            odd.append(tree.names[n])
    faults = {n: _Faults.of(row, code) for n, row in padded.items()}
    notes = _fault_notes(tree, faults, "a frameshift")
    if odd:
        notes.append(
            f"{listed(odd)}: read in one frame, though relatives have a stretch of it in another; "
            "look for frameshifts"
        )
    return Coding(padded, notes, set(turned))


def _soundness(genes: Sequence[Gene]) -> int:
    return sum(gene.is_open for gene in genes)


def _code_notes(texts: Sequence[str]) -> list[str]:
    for number, sense in _OTHER_CODES.items():
        if are_plainly_coding([Gene(text, codons(number)) for text in texts]):
            return [
                f"these would be open reading frames if {sense} did not stop them: "
                "to read them as codons, give their --genetic-code"
            ]
    return []


def _refuse_other_dna(sample: Sequence[Gene], code: Codons) -> None:
    """One stop may be selenocysteine, or a fault that all share."""
    counts = ((len(gene.stops[gene.frame]), len(gene) / BASES) for gene in sample)
    if sum(stops > max(_MOST_STOPS * size, 1) for stops, size in counts) > len(sample) / 2 and (
        _soundness(sample) <= len(sample) / 10
    ):
        raise InputError(
            f"most records have stops in every frame, under genetic code {code.genetic_code}: "
            "give their own --genetic-code, trim them to their genes, or give --alphabet dna"
        )


class _Faults(NamedTuple):
    """Of one row: the columns of its inner codons that are partial, and that are stops."""

    partial: Integers
    stops: Integers

    @classmethod
    def of(cls, row: str, code: Codons) -> _Faults:
        letters = np.frombuffer(row.encode(), np.uint8).reshape(-1, BASES)
        is_base: Booleans = (letters != ord("-")) & (letters != ord("*"))
        counts = is_base @ np.ones(BASES, np.intp)
        inner, whole = np.flatnonzero(counts)[1:-1], np.flatnonzero(counts == BASES)
        is_stop = code.from_each_base(DNA.encode(letters[whole].tobytes().decode()))[::BASES] < 0
        last = np.flatnonzero(~is_stop).max(initial=0)
        return cls(inner[counts[inner] < BASES], whole[:last][is_stop[:last]])


def _fault_notes(tree: Tree, faults: Mapping[int, _Faults], partial: str) -> list[str]:
    kinds = {
        partial: [tree.names[n] for n, own in faults.items() if len(own.partial)],
        "an inner stop codon": [tree.names[n] for n, own in faults.items() if len(own.stops)],
    }
    return [
        f"{listed(names)} {'has' if len(names) == 1 else 'have'} {kind}: "
        "its bases are kept, and it counts as a codon that is not wholly known"
        for kind, names in kinds.items()
        if names
    ]


def _aligned(tree: Tree, rows: Mapping[int, str], code: Codons, is_stated: bool) -> Coding:
    def padded(row: str, frame: int) -> str:
        before = -frame % BASES
        return "-" * before + row + "-" * (-(before + len(row)) % BASES)

    def fault_count(frame: int) -> int:
        return sum(sum(map(len, _Faults.of(padded(rows[n], frame), code))) for n in some)

    some = list(rows)[:: -(-len(rows) // SAMPLE)]
    frame, faults, framed = min(FRAMES, key=fault_count), {}, {}
    for n in rows:
        row = padded(rows[n], frame)
        faults[n], framed[n] = _Faults.of(row, code), Gapped.of(row)
    broken = [n for n, own in faults.items() if len(own.partial)]
    if broken and (not is_stated or len(broken) > max(MOST_FAULTY * len(rows), 1)):
        column = BASES * faults[broken[0]].partial[0] + 1 - (-frame % BASES)
        cause = f"a gap breaks the frame of {brief(tree.names[broken[0]])} at column {column}"
        if is_stated:
            raise InputError(
                f"{cause}, and so it is in {len(broken):,} of {len(rows):,} rows: "
                "align the sequences as codons, or give --alphabet dna"
            )
        return Coding(None, [f"the sequences look like genes, but {cause}: `align` keeps it"])
    if not is_stated and sum(len(own.stops) > 0 for own in faults.values()) > MOST_FAULTY * len(
        rows
    ):
        return Coding(None)
    notes = [f"the first whole codon starts at column {frame + 1}"] * bool(frame)
    return Coding(GappedRows(framed), notes + _fault_notes(tree, faults, "a gap within a codon"))
