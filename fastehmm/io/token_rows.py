"""Rows that are lists of tokens. The readers take text, so a character stands in for each."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import cast

from ..errors import InputError, brief
from ..models.alphabets import Alphabet
from ..models.codons import BASES, Codons

_FIRST = 0xF0000  # of Unicode's private characters
_NO_RESIDUE = "-", "?"


def needs_lists(alphabet: Alphabet) -> bool:
    return not isinstance(alphabet, Codons) and any(len(code) > 1 for code in alphabet.codes)


@lru_cache(8)
def stand_in(alphabet: Alphabet) -> Alphabet:
    """That in which the readers check the rows of one that `needs_lists`."""
    return Alphabet([chr(_FIRST + row) for row in range(len(alphabet.codes))], name=alphabet.name)


def as_text(rows: Mapping[str, Sequence[str]], alphabet: Alphabet | None) -> dict[str, str]:
    return {name: _text(name, row, alphabet) for name, row in rows.items()}


def _text(name: str, row: Sequence[str], alphabet: Alphabet | None) -> str:
    if not isinstance(row, str | list | tuple):
        return cast(str, row)  # for `as_sequences` to refuse
    if alphabet is not None and needs_lists(alphabet):
        residues = row if isinstance(row, str) else [t for t in row if t not in _NO_RESIDUE]
        codes = iter(alphabet.encode(residues, name).tolist())
        return "".join(t if t in _NO_RESIDUE else chr(_FIRST + next(codes)) for t in row)
    if isinstance(row, str):
        return row
    width = BASES if isinstance(alphabet, Codons) else 1
    tokens = [token * width if token in _NO_RESIDUE else token for token in row]
    for place, token in enumerate(tokens, 1):
        if not isinstance(token, str) or len(token) != width:
            cause = f"in the {alphabet.name} alphabet" if alphabet else "a letter: give a model"
            raise InputError(
                f"sequence {brief(name)}, position {place}: {brief(token)} is not {cause}"
            )
    return "".join(tokens)


def as_tokens(text: str, alphabet: Alphabet) -> list[str]:
    return [alphabet.codes[ord(each) - _FIRST] if ord(each) >= _FIRST else each for each in text]
