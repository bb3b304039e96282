"""Whether a family's open reading frames are more than chance."""

import math
from collections.abc import Sequence

import numpy as np

from ..models.alphabets import DNA
from ..models.codons import BASES
from .genes import WORD, Gene
from .glance import FEWEST_CODONS
from .phases import Phases

PLAIN_ODDS = math.log(1e4)
MOST_FAULTY = 1 / 3  # of the records
# The shares of genes' records that are whole codons, are in each other frame, or have a fault;
# and of families whose records have their start codons, or their stops.
_WHOLE, _PARTIAL, _FAULTY, _COMPLETE = 0.8, 0.05, 0.1, 0.7
_OWN = 0.6  # of the differences from other records, the share that arose on a record's own line


def are_plainly_coding(genes: Sequence[Gene]) -> bool:
    """A record with no open frame may be on the other strand."""
    sound = [gene for gene in genes if gene.is_open]
    faulty = [gene for gene in genes if not gene.is_open]
    if sum(not gene.turned.is_open for gene in faulty) > MOST_FAULTY * len(genes) or 2 * len(
        sound
    ) < len(genes):
        return False
    is_long = max(map(len, sound), default=0) >= BASES * FEWEST_CODONS
    return is_long and _log_odds(sound, faulty) > PLAIN_ODDS


def _log_odds(sound: Sequence[Gene], faulty: Sequence[Gene]) -> float:
    """Of genes, against DNA of the same composition.

    Relatives share their luck, so a record counts only by the codons that no longer one has.
    """
    code = sound[0].code
    counts = sum(np.bincount(gene.bases, minlength=len(DNA))[: len(DNA)] for gene in sound) + 1
    shares = np.divide(counts, np.sum(counts))
    stop = sum(float(shares[DNA.encode(codon)].prod()) for codon in code.stops if codon not in code)
    seen: set[int] = set()
    lengths: set[int] = set()
    total, phases = 0.0, Phases(sound)
    for gene in sorted(sound, key=lambda gene: (gene.is_whole, len(gene)), reverse=True):
        if phases.shown_frame(gene) not in (None, gene.frame):  # open, but not as its relatives are
            total += math.log(_FAULTY)
            continue
        words, size = set(gene.words[gene.frame :: BASES].tolist()) - {-1}, len(gene) // BASES
        novelty = min(len(words - seen) / max(size - WORD // BASES + 1, 1), 1)
        # One changed codon makes several new words.
        changed = _OWN * (1 - (1 - novelty) ** (BASES / WORD)) if seen else novelty
        total -= changed * size * math.log1p(-stop)
        if gene.is_whole:
            total += changed * math.log(_WHOLE * BASES) * (len(gene) not in lengths)
        elif seen.isdisjoint(words):
            total += math.log(_PARTIAL)
        seen |= words
        lengths.add(len(gene))
    # Records that share a stop have one fault between them.
    firsts = ((gene.text, int(gene.stops[gene.frame][0])) for gene in faulty)
    total += math.log(_FAULTY) * len({text[at : at + WORD].upper() for text, at in firsts})
    starts = sum(gene.is_whole and gene.text[:BASES].upper() in ("ATG", "AUG") for gene in sound)
    ends = sum(gene.is_whole and code.is_stop(gene.text[-BASES:]) for gene in sound)
    for count, chance in (starts, len(DNA) ** -BASES), (ends, len(code.stops) / len(DNA) ** BASES):
        total += math.log(_COMPLETE / chance) * (2 * count > len(sound))
    return total
