"""Alphabets: plain symbols, ambiguity codes, and sequences as row numbers."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import read_only
from ..ehmm.frozen import Frozen
from ..errors import InputError, ModelError, brief

_NO_ROW = -1
_RUN = 1 << 14  # residues. NumPy widens the indices of a look-up, and so many stay in the cache
_WITHOUT_GAPS = str.maketrans("", "", "-.")  # which are most of a large alignment


class Alphabet(Frozen):
    """Plain `symbols`, `ambiguous` codes for sets of them, and `aliases` that spell either.

    If any token is longer than one character, a sequence is a list of tokens.

    >>> binary = Alphabet("01", {"?": "01"})
    >>> binary.profiles[binary.encode("1?")].tolist()
    [[0.0, 1.0], [1.0, 1.0]]
    """

    name: str
    symbols: tuple[str, ...]
    codes: tuple[str, ...]
    """The token of each row of `profiles`: the symbols, then the ambiguity codes."""
    profiles: NDArray[np.float64]
    """Codes × symbols: 1 where the code allows the symbol."""
    _given: tuple[Any, ...]
    _case_sensitive: bool
    _rows: dict[str, int]
    _row_of_code_point: NDArray[np.int32] | None

    def __init__(
        self,
        symbols: str | Sequence[str],
        ambiguous: Mapping[str, Iterable[str]] = MappingProxyType({}),
        aliases: Mapping[str, str] = MappingProxyType({}),
        case_sensitive: bool = True,
        name: str = "custom",
    ) -> None:
        plain = tuple(symbols)
        if not plain:
            raise ModelError("an alphabet needs at least one symbol")
        sets = {code: frozenset(members) for code, members in dict(ambiguous).items()}
        spellings = dict(aliases)
        codes = (*plain, *sets)
        rows = _rows(codes, spellings, case_sensitive)
        self._set(
            name=name,
            symbols=plain,
            codes=codes,
            profiles=_profiles(plain, sets),
            _given=(plain, tuple(sets.items()), tuple(sorted(spellings.items()))),
            _case_sensitive=bool(case_sensitive),
            _rows=rows,
            _row_of_code_point=_code_point_table(rows, case_sensitive),
        )

    def encode(self, sequence: str | Iterable[str], name: str | None = None) -> NDArray[np.int32]:
        """Each residue's row of `profiles`. `name` is the record's, for messages."""
        tokens: Sequence[str]
        if not isinstance(sequence, str):
            tokens = list(sequence)
            rows = np.array([self._row(token) for token in tokens], dtype=np.int32)
        elif self._row_of_code_point is not None:
            tokens = sequence
            points = np.frombuffer(sequence.encode("utf-32-le", "surrogatepass"), "<u4")
            rows = np.empty(len(points), np.int32)
            for start in range(0, len(points), _RUN):
                run = slice(start, start + _RUN)
                self._row_of_code_point.take(points[run], mode="clip", out=rows[run])
        else:
            raise InputError(
                f"{_describe_sequence(name)} must be a list of tokens, "
                f"as the {self.name} alphabet has tokens of several characters"
            )
        if rows.size and rows[position := rows.argmin()] == _NO_ROW:
            raise InputError(
                f"{_describe_sequence(name)}, position {position + 1}: "
                f"{brief(tokens[position])} is not in the {self.name} alphabet"
            )
        return rows

    def _row(self, token: object) -> int:
        if not isinstance(token, str):
            return _NO_ROW
        return self._rows.get(self._key(token), _NO_ROW)

    def _key(self, token: str) -> str:
        return _key(token, self._case_sensitive)

    def __contains__(self, token: object) -> bool:
        return self._row(token) != _NO_ROW

    def __len__(self) -> int:
        return len(self.symbols)

    def _arguments(self) -> tuple[Any, ...]:
        return *self._given, self._case_sensitive, self.name

    def __repr__(self) -> str:
        return f"<Alphabet {self.name}: {' '.join(self.symbols)}>"


def _describe_sequence(name: str | None) -> str:
    return "the sequence" if name is None else f"sequence {brief(name)}"


def _key(token: str, case_sensitive: bool) -> str:
    return token if case_sensitive else token.lower()


def _rows(codes: tuple[str, ...], aliases: dict[str, str], case_sensitive: bool) -> dict[str, int]:
    numbered = [(code, row) for row, code in enumerate(codes)]
    for alias, code in aliases.items():
        if code not in codes:
            raise ModelError(
                f"the alias {brief(alias)} stands for {brief(code)}, which is no symbol or code"
            )
        numbered.append((alias, codes.index(code)))
    rows = {}
    for token, row in numbered:
        if not isinstance(token, str) or not token:
            raise ModelError(f"an alphabet's tokens are non-empty strings, not {brief(token)}")
        if (key := _key(token, case_sensitive)) in rows:
            raise ModelError(f"{brief(token)} appears twice in the alphabet")
        rows[key] = row
    return rows


def _profiles(symbols: tuple[str, ...], sets: dict[str, frozenset[str]]) -> NDArray[np.float64]:
    profiles = np.eye(len(symbols) + len(sets), len(symbols))
    for row, (code, members) in enumerate(sets.items(), len(symbols)):
        if not members or not members.issubset(symbols):
            raise ModelError(
                f"the code {brief(code)} must stand for one or more plain symbols, "
                f"not {sorted(members, key=str)}"
            )
        profiles[row] = [symbol in members for symbol in symbols]
    return read_only(profiles)


def _code_point_table(rows: dict[str, int], case_sensitive: bool) -> NDArray[np.int32] | None:
    if any(len(token) > 1 for token in rows):
        return None
    if not case_sensitive:
        rows = {key.upper(): row for key, row in rows.items() if len(key.upper()) == 1} | rows
    points = list(map(ord, rows))
    # Code points past the end are clipped to the spare last entry.
    table = np.full(max(points) + 2, _NO_ROW, dtype=np.int32)
    table[points] = list(rows.values())
    return table


DNA = Alphabet(
    "ACGT",
    {
        "R": "AG",
        "Y": "CT",
        "S": "CG",
        "W": "AT",
        "K": "GT",
        "M": "AC",
        "B": "CGT",
        "D": "AGT",
        "H": "ACT",
        "V": "ACG",
        "N": "ACGT",
    },
    aliases={"U": "T", "X": "N", "?": "N"},
    case_sensitive=False,
    name="DNA",
)


def other_strand(bases: str) -> str:
    """The reverse complement, in the same case, and with U if `bases` has it."""
    letters, partners = "ACGTURYKMBVDH", "TGCAAYRMKVBHD"
    partners = partners.replace("T", "U") if "U" in bases.upper() else partners
    table = str.maketrans(letters + letters.lower(), partners + partners.lower())
    return bases.translate(table)[::-1]


_AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"

PROTEIN = Alphabet(
    _AMINO_ACIDS,
    {"B": "DN", "Z": "EQ", "J": "IL", "X": _AMINO_ACIDS},
    # Selenocysteine and pyrrolysine are read as the residues that they derive from or resemble.
    aliases={"U": "C", "O": "K", "?": "X"},
    case_sensitive=False,
    name="protein",
)


def guess_alphabet(sequences: Iterable[str]) -> Alphabet:
    """`DNA` or `PROTEIN`, by the share of letters that are A, C, G, T, U or N.

    >>> guess_alphabet(["ACGTRYAC", "NNNN"]).name, guess_alphabet(["GAGTNGACLGATEG"]).name
    ('DNA', 'protein')
    """
    text = "".join(sequence.translate(_WITHOUT_GAPS) for sequence in sequences).upper()
    bases = sum(map(text.count, "ACGTUN"))
    either = sum(map(text.count, "RYSWKMBDHV"))
    protein_only = sum(map(text.count, "EFIJLOPQZ"))
    letters = bases + either + protein_only
    if not letters:
        return PROTEIN if "X" in text else DNA
    # DNA with a stray letter stays DNA, so that the letter is refused and not read as a residue.
    return DNA if bases / letters >= (0.9 if protein_only else 0.5) else PROTEIN
