"""The one-byte letters of cells: what each allows, and how it is written."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Booleans, Bytes, Floats, Integers, read_only
from ..errors import InputError, ModelError, brief
from ..models.alphabets import PROTEIN, Alphabet
from ..models.codons import BASES, Codons

type Tokens = NDArray[np.str_]

GAP, MISSING, STOP, IN_DOUBT = *b"-?*", 128  # as in _cells.pxd
NO_CODE = -1
_FREE = [byte for byte in range(256) if byte not in (GAP, MISSING, STOP, IN_DOUBT)]
MOST_SYMBOLS = len(_FREE)


@dataclass(frozen=True, eq=False)
class Spelling:
    """Where every code of an alphabet is an ASCII character, that is its letter: it `is_plain`.

    Otherwise letters are dealt to the symbols, and to the ambiguity codes that a family has.

    >>> spelling = Spelling.of(Alphabet(["Ala", "Gly"]))
    >>> spelling.text(spelling.letters_of(["Gly", "Ala"]) + b"-")
    'Gly Ala -'
    """

    alphabet: Alphabet
    is_plain: bool
    tokens: Tokens
    """Each letter's text."""
    codes: Integers
    """Each letter's row of the alphabet's profiles, or `NO_CODE`."""
    written: Mapping[str, Tokens] = field(default_factory=dict)
    """Unless plain, each leaf's own tokens, as a letter may be written in several ways."""

    @staticmethod
    def of(alphabet: Alphabet, is_rna: bool = False) -> Spelling:
        spelling = _usual(alphabet)
        if is_rna and not spelling.is_plain:
            return replace(spelling, tokens=np.strings.replace(spelling.tokens, "T", "U"))
        return spelling

    @cached_property
    def profiles(self) -> Floats:
        """Letters x symbols: what each allows. One that is no residue allows all."""
        is_code = self.codes[:, None] != NO_CODE
        return read_only(np.where(is_code, self.alphabet.profiles[self.codes], 1.0))

    @cached_property
    def is_residue(self) -> Booleans:
        """By letter. A gap, a stop and missing data are none."""
        return read_only((self.codes != NO_CODE) & (np.arange(len(self.codes)) != MISSING))

    @cached_property
    def indices(self) -> Integers:
        """Each letter's symbol, or the number of symbols if it allows several."""
        is_one = self.profiles.sum(axis=1) == 1
        return read_only(np.where(is_one, self.profiles.argmax(axis=1), len(self.alphabet)))

    @cached_property
    def translation(self) -> Bytes:
        """For codons, each letter's in a protein: the narrowest code that covers its meanings."""
        assert isinstance(self.alphabet, Codons)
        meanings = self.profiles @ PROTEIN.profiles[PROTEIN.encode(self.alphabet.amino_acids)] > 0
        is_covered = ~(meanings @ (PROTEIN.profiles == 0).T)
        letters = np.frombuffer("".join(PROTEIN.codes).encode(), np.uint8)[
            is_covered.argmax(axis=1)
        ]
        letters[[GAP, MISSING, STOP]] = GAP, MISSING, STOP
        return np.asarray(read_only(letters))

    @cached_property
    def separator(self) -> str:
        """Between tokens, if they could not be told apart without one."""
        if self.is_plain or isinstance(self.alphabet, Codons):
            return ""
        return " " * any(len(code) > 1 for code in self.alphabet.codes)

    def symbols(self, is_rna: bool = False) -> Sequence[str]:
        """As they are written: one string, if plain."""
        if not self.is_plain:
            return tuple(self.tokens[_FREE[: len(self.alphabet)]].tolist())
        text = "".join(self.alphabet.symbols)
        return text.replace("T", "U") if is_rna else text

    def letters_of(self, symbols: Sequence[str]) -> bytes:
        if self.is_plain:
            return "".join(symbols).encode()
        return bytes(_FREE[row] for row in self.alphabet.encode(list(symbols)))

    def row(self, letters: Bytes | bytes) -> Sequence[str]:
        """A token for each letter. A gap is one `-` here, and missing data one `?`."""
        if self.is_plain:
            return bytes(letters).decode("ascii")
        tokens = self.tokens.tolist()
        tokens[GAP], tokens[MISSING] = "-?"
        return [tokens[letter] for letter in bytes(letters)]

    def text(self, letters: Bytes | bytes) -> str:
        return self.separator.join(self.tokens[np.frombuffer(bytes(letters), np.uint8)].tolist())

    def with_codes(self, uses: Counter[int]) -> tuple[Spelling, dict[int, int]]:
        """With a letter for each of these codes, which is returned too.

        Should letters run out, the rarest codes get that of the narrowest one that covers them.
        """
        profiles, size = self.alphabet.profiles, len(self.alphabet)
        tokens, codes = self.tokens.copy(), self.codes.copy()
        widest = int(profiles.sum(axis=1).argmax())
        dealt = {profiles[code].tobytes(): code for code in range(size)}
        for code in (widest, *sorted(uses, key=lambda code: (-uses[code], code))):
            if len(dealt) < len(_FREE):
                dealt.setdefault(profiles[code].tobytes(), code)
        held = list(dealt.values())
        codes[_FREE[: len(held)]] = held
        tokens[_FREE[size : len(held)]] = [self.alphabet.codes[code] for code in held[size:]]
        letters, allowed = {}, profiles[held]
        for code in uses:
            widths = np.where((allowed >= profiles[code]).all(axis=1), allowed.sum(axis=1), np.inf)
            if widths.min() == np.inf:
                raise InputError(f"a family can have {len(_FREE)} symbols and ambiguity codes")
            letters[code] = _FREE[widths.argmin()]
        return replace(self, tokens=tokens, codes=codes), letters


def is_plain(alphabet: Alphabet) -> bool:
    return all(len(code) == 1 and code.isascii() for code in alphabet.codes)


@lru_cache(8)
def _usual(alphabet: Alphabet) -> Spelling:
    for code in {"-", "?"} & {*alphabet.symbols} | {"-"} & {*alphabet.codes}:
        raise ModelError(
            f"the alphabet of a whole family cannot have {brief(code)}: "
            "in an alignment, - is a gap and ? is missing data"
        )
    if len(alphabet) > MOST_SYMBOLS:
        raise ModelError(f"whole families need an alphabet of at most {MOST_SYMBOLS} symbols")
    codes = np.full(256, NO_CODE)
    if is_plain(alphabet):
        letters = [chr(byte) for byte in range(128) if chr(byte) in alphabet]
        codes[list(map(ord, letters))] = alphabet.encode(letters)
        return Spelling(alphabet, True, np.array(list(map(chr, range(256)))), read_only(codes))
    tokens = np.full(256, "", f"U{max(map(len, alphabet.codes))}")
    width = BASES if isinstance(alphabet, Codons) else 1
    tokens[[GAP, MISSING, STOP]] = [mark * width for mark in "-?*"]
    tokens[_FREE[: len(alphabet)]] = alphabet.symbols
    codes[_FREE[: len(alphabet)]] = range(len(alphabet))
    return Spelling(alphabet, False, read_only(tokens), read_only(codes))
