"""From rows of codons, or of other tokens, to rows of letters."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Integers
from ..models.alphabets import Alphabet
from ..models.codons import BASES, Codons
from .gapped import Gapped, GappedRows
from .spelling import GAP, MISSING, STOP, Spelling, Tokens

type TokenRows = Mapping[int, Sequence[str]]
"""By node, and checked already. Codons are text, in which a partial one is padded with gaps."""


def lettered(
    tree: Tree, alphabet: Alphabet, rows: TokenRows, aligned: bool
) -> tuple[Spelling, Mapping[int, str]]:
    """The rows with one character for each token, whose code point is its letter."""
    if (usual := Spelling.of(alphabet)).is_plain:
        return usual, rows  # type: ignore[return-value]
    gap, missing = usual.tokens[[GAP, MISSING]].tolist()
    held: dict[int, tuple[Tokens, Integers, int]] = {}
    uses: Counter[str] = Counter()
    for n, row in rows.items():
        tokens = _tokens(alphabet, row)
        columns: Integers = np.flatnonzero(tokens != gap)
        held[n] = tokens[columns], columns, len(tokens)
        uses.update(held[n][0].tolist())
    if aligned:
        del uses[missing]
    spelling, letter_of = _dealt(alphabet, uses)
    letter_of.setdefault(missing, MISSING)
    texts, written = {}, {}
    for n, (tokens, columns, width) in held.items():
        letters = np.fromiter(map(letter_of.__getitem__, tokens.tolist()), np.uint8, len(tokens))
        if isinstance(alphabet, Codons):
            letters[len(letters) - alphabet.final_stops(tokens) :] = STOP
        if not tree.children[n]:
            written[str(tree.names[n])] = tokens[letters != MISSING]
        whole = np.full(width, GAP, np.uint8)
        whole[columns] = letters
        texts[n] = Gapped.of(whole.tobytes().decode("latin-1"))
    return replace(spelling, written=written), GappedRows(texts)


def _tokens(alphabet: Alphabet, row: Sequence[str]) -> Tokens:
    if isinstance(alphabet, Codons):
        return np.frombuffer("".join(row).encode("utf-32-le"), f"<U{BASES}")
    return np.array(list(row), np.str_)


def _dealt(alphabet: Alphabet, uses: Counter[str]) -> tuple[Spelling, dict[str, int]]:
    """And each token's letter. A stop within a gene could stand for any codon."""
    tokens, is_rna = list(uses), False
    read = tokens
    if isinstance(alphabet, Codons):
        whole = (token.replace("-", "N") for token in tokens)
        read = [codon if codon in alphabet else "N" * BASES for codon in whole]
        thymines, uracils = (sum(uses[t] * t.upper().count(base) for t in uses) for base in "TU")
        is_rna = uracils > thymines
    codes = dict(zip(tokens, alphabet.encode(read).tolist(), strict=True))
    by_code: Counter[int] = Counter()
    for token, code in codes.items():
        by_code[code] += uses[token]
    spelling, letters = Spelling.of(alphabet, is_rna).with_codes(by_code)
    letter_of = {token: letters[code] for token, code in codes.items()}
    if isinstance(alphabet, Codons) and "*" * BASES in uses:
        letter_of["*" * BASES] = STOP
    return spelling, letter_of
