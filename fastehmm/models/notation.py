"""Model strings, such as `LG+F+I{0.2}+G4`, as IQ-TREE and RAxML-NG write them."""

import math
import os
import re
from functools import lru_cache
from typing import Any, NamedTuple

from ..errors import ModelError, brief
from .matrices import MATRICES, PAIRS, Matrix
from .paml import from_lower_triangle, read_paml_matrix
from .published import PROFILE_COUNTS
from .values import Ratios

MOST_CATEGORIES = 64
EQUAL = "equal"
_USUAL_COUNTS = {"g": 4, "r": 4, "w": 3}
_CLASS_VALUES = {"r": ("category_rates", "category_weights"), "w": ("omega", "omega_weights")}
_ALIASES = {
    alias: name
    for name, aliases in {
        "jc69": "jc",
        "k80": "k2p",
        "hky": "hky85",
        "tn": "tn93 trn",
        "tne": "tnef trne trnef tn93ef",
        "k81": "k3p tpm1",
        "k81u": "k81uf k3pu k3puf tpm1u tpm1uf",
        "tpm2u": "tpm2uf",
        "tpm3u": "tpm3uf",
        "tim": "tim1 tim1uf",
        "time": "timef tim1e tim1ef",
        "tim2": "tim2uf",
        "tim2e": "tim2ef",
        "tim3": "tim3uf",
        "tim3e": "tim3ef",
        "tvme": "tvmef",
        "gtr": "rev",
        "jttdcmut": "jtt-dcmut",
        "mtrev": "mtrev24",
        "gtr20": "protgtr",
        "gy94": "gy",
        "mg94": "mgk",
    }.items()
    for alias in aliases.split()
}
_FREQUENCIES = {"fu": "f", "fe": "fq"} | {n: n for n in ("f", "fc", "fo", "fq", "f1x4", "f3x4")}
_TERM = re.compile(r"\s*([^{}+]*?)\s*((?:\{[^{}]*\}\s*)*)(\+|\Z)")

type Values = dict[str, Any]


class Structure(NamedTuple):
    """What a `subst` string names, apart from the rates."""

    matrix: Matrix
    frequencies: str = ""
    """f, fc, fo, fq, f1x4 or f3x4."""
    profiles: int = 0
    fits_profiles: bool = False

    def __str__(self) -> str:
        profiles = f"c{self.profiles}{'opt' * self.fits_profiles}" * bool(self.profiles)
        return "+".join(filter(None, (self.matrix.name, profiles, self.frequencies)))


class RateModel(NamedTuple):
    """How sites differ: whether some are invariable, and how many classes there are of a kind."""

    invariant: bool = False
    gamma: int = 0
    free: int = 0
    omegas: int = 0

    def __str__(self) -> str:
        counts = zip("wgr", (self.omegas, self.gamma, self.free), strict=True)
        return "+".join(["i"] * self.invariant + [f"{k}{n}" for k, n in counts if n]) or EQUAL


class Parsed(NamedTuple):
    structure: Structure | None
    rates: RateModel | None
    values: Values
    implied: RateModel | None = None
    """If no rates are named: gamma for profiles, and one rate for a string that fixes values."""


def parsed(text: str) -> Parsed:
    """A whole string, or its rates alone. A name that is not built in may be a PAML file's.

    >>> structure, rates, values, _ = parsed("HKY{3}+F+I+G{0.7}")
    >>> str(structure), str(rates), values
    ('hky+f', 'i+g4', {'kappa': 3.0, 'gamma': 0.7})
    """
    try:
        return _parsed(text)
    except _NoMatrixError as error:
        for end in [len(text), *(n for n in range(len(text) - 1, 0, -1) if text[n] == "+")]:
            if os.path.isfile(text[:end]):
                return _from_file(text[:end], text[end:])
        raise ModelError(str(error)) from None


class _NoMatrixError(ModelError):
    pass


class _Term(NamedTuple):
    name: str
    groups: list[list[float]]
    text: str

    def numbers(self, *counts: int) -> list[float]:
        """The values in braces, if there are any. There may be as many as one of `counts`."""
        if not self.groups:
            return []
        if len(self.groups) > 1 or len(self.groups[0]) not in counts:
            expected = " or ".join(map(str, counts)) or "no"
            raise ModelError(f"{brief(self.text)} takes {expected} value{'s' * (counts != (1,))}")
        return self.groups[0]


def _terms(text: str) -> list[_Term]:
    terms, start, more = [], 0, "+"
    while more:
        if not (match := _TERM.match(text, start)):
            raise ModelError(f"the braces of the model {brief(text)} do not pair up")
        name, braces, more = match.groups()
        try:
            words = (re.split("[,/]", group) for group in re.findall(r"\{(.*?)\}", braces, re.S))
            groups = [list(map(float, group)) for group in words]
        except ValueError:
            raise ModelError(f"the braces of {brief(name + braces)} must hold numbers") from None
        if not all(0 <= x < math.inf for group in groups for x in group):
            raise ModelError(f"the values of {brief(name + braces)} must be finite, and 0 or more")
        if (term := _Term(name.lower(), groups, name + braces)) not in terms:
            terms.append(term)  # some versions of IQ-TREE print +I+I
        start = match.end()
    return terms


@lru_cache(64)
def _parsed(text: str) -> Parsed:
    terms = _terms(text.strip().removeprefix("+"))
    first, values = terms[0], dict[str, Any]()
    structure = None
    if matrix := MATRICES.get(_ALIASES.get(first.name, first.name)):
        structure, values = Structure(matrix), _matrix_values(matrix, terms.pop(0))
    elif _profile_count(first.name):
        structure = Structure(MATRICES["poisson"])
    elif not _is_of_rates(first.name):
        raise _NoMatrixError(_unknown(first.text))
    rate_terms = [term for term in terms if _is_of_rates(term.name)]
    for term in (term for term in terms if term not in rate_terms):
        structure = _modified(structure, term, values)
    rates = _rates(rate_terms, values) if rate_terms else None
    if structure and not structure.frequencies:
        structure = structure._replace(frequencies=_implied_frequencies(structure.matrix, first))
    has_profiles = bool(structure and structure.profiles)
    if has_profiles and rates == RateModel(invariant=True):
        rates = RateModel(invariant=True, gamma=4)
    implied = RateModel(gamma=4 * has_profiles) if has_profiles or values else None
    return Parsed(structure, rates, values, implied)


def _implied_frequencies(matrix: Matrix, term: _Term) -> str:
    """A matrix with values in braces means what it does to the program that wrote it."""
    if term.name == "gy":
        return "f"
    if matrix.frequencies != "fitted" or not term.groups:
        return ""
    return "fq" if _is_from_raxml(matrix, term) else "f"


def _ties(matrix: Matrix) -> Ratios:
    kind = matrix.parameters.get("exchangeabilities")
    return kind if isinstance(kind, Ratios) else PAIRS._replace(ties="abaaba")


def _is_from_raxml(matrix: Matrix, term: _Term) -> bool:
    """It has slashes, and a value for every kind of pair, where IQ-TREE leaves GT's out."""
    return "/" in term.text and len(term.groups[0]) > len(_ties(matrix).free)


def _matrix_values(matrix: Matrix, term: _Term) -> Values:
    if not term.groups or not matrix.parameters:
        term.numbers()
        return {}
    if matrix.reads == "codon":
        return dict(zip(("omega", "kappa"), term.numbers(2), strict=True))
    kind = _ties(matrix)
    numbers, leaders = term.numbers(len(kind.free), len(kind.free) + 1), kind.leaders
    if _is_from_raxml(matrix, term):
        own = dict(zip(sorted(set(leaders)), numbers, strict=True))
    elif matrix.reads == "protein":
        return {"exchangeabilities": from_lower_triangle([*numbers, 1.0][: len(leaders)])}
    else:
        own = dict(zip([*kind.free, leaders[-1]], [*numbers, 1.0], strict=False))
    if "kappa" not in matrix.parameters:
        return {"exchangeabilities": tuple(own[leader] for leader in leaders)}
    if not own[0]:
        raise ModelError(f"{brief(term.text)} has no transversions")
    return {"kappa": own[1] / own[0]}


def _modified(structure: Structure | None, term: _Term, values: Values) -> Structure:
    """By frequencies or profiles, whose numbers are added to `values`."""
    count, frequencies = _profile_count(term.name), _FREQUENCIES.get(term.name)
    if not count and not frequencies:
        raise ModelError(
            f"a model has no part {brief('+' + term.text)}: "
            "choose from +F, +FO, +FQ, +C10 to +C60, +I, +Gn, +Rn, +Wn and +E"
        )
    if structure is None:
        raise ModelError(f"+{brief(term.text)[1:-1]} needs a matrix, first in --subst")
    matrix = structure.matrix
    if structure.profiles if count else structure.frequencies:
        raise ModelError(f"a model has one set of {'profiles' if count else 'frequencies'}")
    is_for_codons = frequencies in ("f1x4", "f3x4")
    if (
        (count and matrix.reads != "protein")
        or (is_for_codons and matrix.reads != "codon")
        or (matrix.reads == "codon" and frequencies == "fo")
        or (matrix.name == "mg94" and frequencies in ("f", "fc") and not term.groups)
    ):
        raise ModelError(f"{matrix.name} takes no +{term.name.upper()}")
    if count:
        if term.groups:
            values["profile_weights"] = tuple(term.numbers(count, count + 1))
        return structure._replace(profiles=count, fits_profiles=term.name.endswith("opt"))
    if frequencies == "fq":
        term.numbers()
    elif term.groups:
        sizes = {"DNA": [4], "protein": [20]}.get(matrix.reads, [len(term.groups[0])])
        values["frequencies"] = tuple(term.numbers(*sizes))
    return structure._replace(frequencies=frequencies or "")


def _profile_count(name: str) -> int:
    return next((n for n in PROFILE_COUNTS if name in (f"c{n}", f"c{n}opt")), 0)


def _is_of_rates(name: str) -> bool:
    return bool(re.fullmatch(f"e|{EQUAL}|i[ou]?|g[0-9]{{0,9}}m?|[rw][0-9]{{0,9}}", name))


def _rates(terms: list[_Term], values: Values) -> RateModel:
    """Their numbers are added to `values`."""
    counts: dict[str, int] = {}
    for term in terms:
        letter, digits = term.name[0], re.sub("[a-z]", "", term.name)
        for other in counts:
            if other == letter or "e" in (other, letter) or {other, letter} == {"g", "r"}:
                raise ModelError(f"a model cannot have both +{other.upper()} and +{letter.upper()}")
        count = counts[letter] = int(digits) if digits else _USUAL_COUNTS.get(letter, 1)
        if not 1 <= count <= MOST_CATEGORIES:
            raise ModelError(f"{brief(term.text)} must have 1 to {MOST_CATEGORIES} categories")
        if letter == "e":
            term.numbers()
        elif term.groups and letter in "ig":
            (values["invariant" if letter == "i" else "gamma"],) = term.numbers(1)
        elif term.groups:
            lists = zip(_CLASS_VALUES[letter], _classes(term, count), strict=True)
            values |= {name: tuple(numbers) for name, numbers in lists if numbers}
    weights, variable = values.get("category_weights", ()), 1 - values.get("invariant", 0)
    if 0 < variable < 1 and abs(sum(weights) - variable) < 1e-3:  # as IQ-TREE prints them
        values["category_weights"] = tuple(weight / variable for weight in weights)
    return RateModel("i" in counts, *(counts.get(letter, 0) for letter in "grw"))


def _classes(term: _Term, count: int) -> tuple[list[float], list[float]]:
    """Rates and weights. IQ-TREE has {w1,r1,w2,r2} or {w1,w2}, and RAxML-NG {r1/r2}{w1/w2}."""
    if list(map(len, term.groups)) == [count, count]:
        return term.groups[0], term.groups[1]
    numbers = term.numbers(2 * count, count)
    if len(numbers) > count:
        return numbers[1::2], numbers[::2]
    return (numbers, [1 / count] * count) if "/" in term.text else ([], numbers)


def _unknown(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), [*MATRICES, *_ALIASES], 1)
    hint = f"did you mean {close[0]}?" if close else "give one such as hky, GTR+G or LG+F+R3"
    return f"no substitution model is called {brief(name)}, and no file: {hint}"


def _from_file(path: str, rest: str) -> Parsed:
    pairs, frequencies = read_paml_matrix(path)
    structure, rates, values, implied = _parsed(f"gtr20{rest}")
    own = {"exchangeabilities": pairs}
    if structure and not structure.frequencies and not structure.profiles:
        own["frequencies"] = frequencies
    return Parsed(structure, rates, own | values, implied)
