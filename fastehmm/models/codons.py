"""The sense codons of NCBI's genetic codes, as alphabets."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress, product
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Integers, read_only
from ..errors import ModelError, brief
from .alphabets import DNA, Alphabet

STANDARD_CODE = 1
BASES = 3  # in a codon


class Codons(Alphabet):
    """A genetic code's sense codons, from AAA to TTT. `codons` makes one.

    A codon with ambiguous bases stands for the sense codons that it allows. A sequence is a list
    of codons, or a string of bases.

    >>> code = codons()
    >>> len(code), code.stops, [code.codes[row] for row in code.encode("augTAN")]
    (61, ('TAA', 'TAG', 'TGA'), ['ATG', 'TAN'])
    """

    genetic_code: int
    amino_acids: str
    """Of each symbol."""
    stops: tuple[str, ...]
    """In codes 27, 28 and 31 these are sense codons too."""
    bases: Integers
    """Symbols × 3: indices into ACGT."""
    _stop_codes: frozenset[str]
    _by_bases: Integers

    def __init__(self, genetic_code: int = STANDARD_CODE) -> None:
        meanings, stops = _ncbi_table(genetic_code)
        symbols = tuple(sorted(meanings))
        bases = DNA.encode("".join(symbols)).reshape(-1, BASES).astype(np.intp)
        first, second, third = (DNA.profiles[:, place] for place in bases.T)
        allowed = (first[:, None, None] * second[:, None] * third).reshape(-1, len(symbols))
        triplets = list(map("".join, product(DNA.codes, repeat=BASES)))
        is_code = allowed.any(axis=1) & [triplet not in meanings for triplet in triplets]
        codes = (*symbols, *compress(triplets, is_code))
        rows = {code: row for row, code in enumerate(codes)}
        self._set(
            name="codon",
            genetic_code=int(genetic_code),
            symbols=symbols,
            codes=codes,
            profiles=read_only(np.vstack([np.eye(len(symbols)), allowed[is_code]])),
            amino_acids="".join(map(meanings.__getitem__, symbols)),
            stops=tuple(sorted(stops)),
            bases=read_only(bases),
            _stop_codes=frozenset(stops) | set(compress(triplets, ~allowed.any(axis=1))),
            _rows=rows,
            _by_bases=np.reshape(
                [rows.get(each, -1) for each in triplets], [len(DNA.codes)] * BASES
            ),
            _row_of_code_point=None,
        )

    def encode(self, sequence: str | Iterable[str], name: str | None = None) -> NDArray[np.int32]:
        return super().encode(triplets(sequence) if isinstance(sequence, str) else sequence, name)

    def from_each_base(self, bases: Integers) -> Integers:
        """The code of the three from each place on, or -1 for a stop. `bases` are DNA's codes."""
        return self._by_bases[bases[:-2], bases[1:-1], bases[2:]]

    def is_stop(self, codon: str) -> bool:
        """Whatever its ambiguous bases are."""
        return self._key(codon) in self._stop_codes

    def final_stops(self, row: Sequence[str] | NDArray[np.str_]) -> int:
        """How many codons end a gene: its stops, and after them any partial codon."""
        whole = end = len(row) - bool(len(row) and "-" in row[-1])
        while end and self.is_stop(row[end - 1]):
            end -= 1
        return len(row) - end if end < whole else 0

    def _key(self, token: str) -> str:
        return token.upper().replace("U", "T").replace("?", "N")

    def _arguments(self) -> tuple[Any, ...]:
        return (self.genetic_code,)

    def __reduce__(self) -> tuple[Any, ...]:
        return codons, self._arguments()

    def __repr__(self) -> str:
        return f"<Alphabet of the {len(self)} sense codons of genetic code {self.genetic_code}>"


def codons(genetic_code: int = STANDARD_CODE) -> Codons:
    """The alphabet of the genetic code with this number at NCBI."""
    _ncbi_table(genetic_code)  # before the cache, which would take 1.0 or True for 1
    return _codons(int(genetic_code))


_codons = cache(Codons)


def triplets(bases: str) -> list[str]:
    return [bases[start : start + BASES] for start in range(0, len(bases), BASES)]


def _ncbi_table(number: object) -> tuple[dict[str, str], list[str]]:
    from Bio.Data.CodonTable import unambiguous_dna_by_id as tables

    if isinstance(number, bool) or not isinstance(number, Integral) or number not in tables:
        raise ModelError(
            f"NCBI has no genetic code {brief(number)}: choose {', '.join(map(str, tables))}"
        )
    return tables[number].forward_table, tables[number].stop_codons
