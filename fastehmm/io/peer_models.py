"""The fitted model in IQ-TREE's report, or in RAxML-NG's `.bestModel`."""

import re
from typing import Any

from ..errors import InputError
from ..models.alphabets import DNA, PROTEIN
from ..models.matrices import PAIRS
from ..models.notation import EQUAL, parsed
from ..models.paml import from_lower_triangle
from ..models.parameters import Parameters

_NUMBER = r"[0-9]+(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?"
_PARTITION = re.compile(r"(\S+?)\s*,\s*[^=\s,][^=,]*=\s*[0-9][-0-9,/\\\s]*")
_PARTITIONED = "it has a model for each of several partitions, and a family takes one model"
_UNSEEN = 1e-5  # for a share that was printed as 0.0000


def peer_model(text: str) -> Parameters | None:
    """`None` if the text is neither program's."""
    if re.search(r"^(IQ-TREE |SUBSTITUTION PROCESS)", text, re.M):
        return _from_report(text)
    lines = [_PARTITION.fullmatch(line.strip()) for line in text.splitlines() if line.strip()]
    if not lines or not lines[0] or not all(lines):
        return None
    if len(lines) > 1:
        raise InputError(_PARTITIONED)
    model = Parameters(subst=lines[0][1])
    return model.with_rate_model(EQUAL) if model.leaves_rates_open else model


def _from_report(text: str) -> Parameters:
    found = re.search(r"^SUBSTITUTION PROCESS\s*-+(.*?)^[A-Z][A-Z ]+\n-{4}", text, re.M | re.S)
    if not found:
        raise InputError(
            "it has no whole SUBSTITUTION PROCESS section: give the run's .iqtree file"
        )
    section = found[1]
    if "partition model" in section:
        raise InputError(_PARTITIONED)
    if re.search("MEDIAN|site specific|Continuous Gamma", section):
        raise InputError("its model has median or continuous gamma rates, or site profiles (PMSF)")
    title = _after(section, "[Mm]odel of substitution:", r"\S.*").strip()
    values = _mixture(section, title) if "Mixture model" in section else _matrix(section, title)
    return Parameters(**values, **_rates(section, title))


def _after(section: str, label: str, pattern: str = _NUMBER) -> str:
    if not (found := re.search(rf"{label}[ \t]*({pattern})", section)):
        name = re.sub(r"[\\:]|m\]|\[", "", label).strip(" =")
        raise InputError(f"its SUBSTITUTION PROCESS section lacks {name!r}")
    return found[1]


def _shares(numbers: list[str]) -> list[float]:
    shares = [float(number) or _UNSEEN for number in numbers]
    return [share / sum(shares) for share in shares]


def _frequencies(section: str, symbols: tuple[str, ...]) -> dict[str, Any]:
    if "pi(" not in section:
        return {}
    return {"frequencies": _shares([_after(section, rf"pi\({each}\) =") for each in symbols])}


def _matrix(section: str, title: str) -> dict[str, Any]:
    name = re.split("[{+]", title)[0]
    structure = parsed(name).structure
    if structure is None or structure.matrix.reads == "codon":
        raise InputError(f"the report lacks the values of {name}: give them with --subst")
    matrix = structure.matrix
    values = _frequencies(section, (DNA if matrix.reads == "DNA" else PROTEIN).symbols)
    if "+FU" in title and not values:
        raise InputError(f"the report lacks the frequencies of {title}: give them with --subst")
    ending = "+fq" if "(equal frequencies)" in section else "+f" * bool(values)
    values["subst"] = name + ending * (ending != "+fq" or matrix.frequencies != "equal")
    if matrix.reads == "DNA" and matrix.parameters:
        pairs = [float(_after(section, "-".join(pair) + ":")) for pair in PAIRS.labels]
        is_hky = "kappa" in matrix.parameters and pairs[0]
        values |= {"kappa": pairs[1] / pairs[0]} if is_hky else {"exchangeabilities": pairs}
    elif "PAML format" in section:
        numbers = _after(section, "input for IQ-TREE.:", rf"(?:\s+{_NUMBER}){{190}}").split()
        values["exchangeabilities"] = from_lower_triangle(list(map(float, numbers)))
    return values


def _mixture(section: str, title: str) -> dict[str, Any]:
    """C10 to C60, perhaps with a class of other frequencies, which comes first."""
    rows = re.findall(rf"^ *[0-9]+ +(\S+) +{_NUMBER} +({_NUMBER}) ", section, re.M)
    rows = [row for row in rows if not re.fullmatch(_NUMBER, row[0])]
    profiles = [re.fullmatch(r"(.+)\+F(C[1-6]0)pi[0-9]+", name) for name, _ in rows]
    extra = int(bool(rows) and bool(re.search(r"\+FO?$", rows[0][0])))
    if len({each and each.groups() for each in profiles[extra:]}) != 1 or not profiles[-1]:
        raise InputError("of IQ-TREE's mixtures, only C10 to C60 are built in")
    values: dict[str, Any] = {"subst": "+".join(profiles[-1].groups()) + "+f" * extra}
    weights = _shares([weight for _, weight in rows[extra:] + rows[:extra]])
    model = Parameters(**values, rate_model=EQUAL).site_model(PROTEIN)
    own = model.arrays(model.presets, matrices=False).component_weights
    if extra or len(own) != len(weights) or abs(own - weights).max() > 1e-4:
        values["profile_weights"] = weights
    return values | _frequencies(section, PROTEIN.symbols)


def _rates(section: str, title: str) -> dict[str, Any]:
    ending = re.sub(r"\{[^{}]*\}", "", re.sub(r"^MIX\{.*\}", "", title))
    parts = [part for part in re.split(r"\+|(?=\*)", ending)[1:] if part[:1] not in ("F", "C")]
    rates = parsed("+".join(["e"] if not parts else ["lg", *parts])).rates
    assert rates is not None
    values: dict[str, Any] = {"rate_model": str(rates)}
    if rates.invariant:
        values["invariant"] = float(_after(section, "Proportion of invariable sites:"))
    if rates.gamma:
        values["gamma"] = float(_after(section, "Gamma shape alpha:"))
    if rates.free:
        pairs = re.findall(rf"\(({_NUMBER}),({_NUMBER})\)", _after(section, "and rates:", ".*"))
        values["category_rates"] = [float(rate) for _, rate in pairs]
        values["category_weights"] = _shares([weight for weight, _ in pairs])
    return values
