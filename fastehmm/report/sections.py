"""The parts of the report that are plain HTML, and can be read without JavaScript."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from ..history.results import Reconstruction

_TITLES = {
    "indel": "Indel model",
    "ins_rate": "Insertion rate",
    "del_rate": "Deletion rate",
    "ins_extension": "Insertion extension",
    "del_extension": "Deletion extension",
    "long_share": "Share of long indels",
    "long_extension": "Long indels' extension",
    "subst": "Substitution model",
    "gamma": "Gamma shape",
    "rate_model": "Variation among sites",
    "invariant": "Share of invariable sites",
    "omega": "dN/dS",
    "omega_weights": "Shares of dN/dS classes",
    "mean_omega": "Mean dN/dS",
    "confidence_samples": "Alignments sampled",
    "disagreement": "Disagreement of chains",
    "reversed": "Reverse-complemented",
    "r_hat": "Split R-hat",
    "samples": "Histories sampled",
}
_RATES = {"insertions_per_site": "ins_rate", "deletions_per_site": "del_rate"}
"""Each with the model's own rate, which may be the same."""
_ACRONYMS = ("indel", "subst", "rate_model")
_KINDS = {"codon": "coding ", "custom": ""}
_COUNTS = ("leaves", "columns", "insertions", "deletions")
_SHOWN_ELSEWHERE = {
    *_COUNTS,
    *("format_version", "program", "result", "alphabet", "fingerprint"),
    *("intervals", "log_likelihood", "exact", "notes", "core", "extents"),
}


def sections(
    result: Reconstruction, figures: Mapping[str, Any], remarks: Sequence[str]
) -> dict[str, str]:
    """The HTML for each of page.html's placeholders."""
    model = [key for key in {**result.model.as_dict(), **result.estimates} if key != "alphabet"]
    run = [key for key in figures if key not in _SHOWN_ELSEWHERE and key not in model]
    # Rates per site go with the indel model, which comes first.
    split = model.index("subst") if "subst" in model else len(model)
    model[split:] = sorted(model[split:], key=lambda key: not key.endswith("_per_site"))
    model = [key for key in model if not _is_repeat(key, figures)]
    kind = "RNA" if result.symbols == "ACGU" else figures["alphabet"]
    if not result.samples:
        run.remove("samples")
    notes = "".join(f"<li>{escape(note)}</li>" for note in remarks)
    subject = f"{figures['leaves']:,} {_KINDS.get(kind, kind + ' ')}sequence" + "s" * (
        figures["leaves"] != 1
    )
    start = f"{result.name}: indel" if result.name else "Indel"
    counted = "nucleotide" if kind == "codon" else "site"
    return {
        "title": escape(f"{start} history of {subject}"),
        "units": f"A unit of branch length is one substitution per {counted}.",
        "headline": "".join(_headline(figures)),
        "notes": notes and f'<ul class="notes" aria-label="Notes">{notes}</ul>',
        "model": "\n".join(_row(key, figures) for key in model),
        "run": "\n".join(_row(key, figures) for key in run),
    }


def _is_repeat(key: str, figures: Mapping[str, Any]) -> bool:
    own = figures.get(_RATES.get(key, ""), 0)
    return bool(own and figures[key]) and math.isclose(figures[key], own, rel_tol=1e-6)


def _headline(figures: Mapping[str, Any]) -> Iterator[str]:
    for key in _COUNTS:
        yield f"<div><dt>{_title(key)}</dt><dd>{figures[key]:,}</dd></div>"
    value = figures["log_likelihood"]
    title = "Log-likelihood" + ("" if figures["exact"] else " (approximate)")
    text = _text(value) if value is None else f"{value:,.2f}".replace("-", "−")
    yield f"<div><dt>{title}</dt><dd>{text}</dd></div>"


def _row(key: str, figures: Mapping[str, Any]) -> str:
    value = figures[key]
    if key in _ACRONYMS and _is_acronym(value):
        value = value.upper()
    unit = f"<small>{unit}</small>" if (unit := _unit(key, figures)) else ""
    start = f'<tr><th scope="row">{escape(_title(key))}{unit}</th>'
    low, high = figures["intervals"].get(key, (value, value))
    if low == value == high:
        return f'{start}<td colspan="2">{escape(_text(value))}</td></tr>'
    interval = "not determined"
    if low is not None:
        interval = f"{_text(low)} or more" if high is None else f"{_text(low)} to {_text(high)}"
    elif high is not None:
        interval = f"at most {_text(high)}"
    return f"{start}<td>{_text(value)}</td><td>{interval}</td></tr>"


def _is_acronym(name: object) -> bool:
    """As the built-in models' names are, but for two."""
    is_plain = isinstance(name, str) and re.fullmatch("[a-z0-9+]+", name)
    return bool(is_plain) and name not in ("affine", "mixture")


def _site(figures: Mapping[str, Any]) -> str:
    return "codon" if figures["alphabet"] == "codon" else "site"


def _unit(key: str, figures: Mapping[str, Any]) -> str | None:
    if key == "root_length":
        return "codons" if _site(figures) == "codon" else "residues"
    if key not in {*_RATES, *_RATES.values()}:
        return None
    is_per_fragment = key not in _RATES and str(figures["indel"]).lower() == "tkf92"
    each = "fragment" if is_per_fragment else _site(figures)
    return f"events per {each} and unit of branch length"


def _title(key: str) -> str:
    return _TITLES.get(key) or key[:1].upper() + key[1:].replace("_", " ")


def _text(value: object) -> str:
    if value is None:
        return "undefined"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_text, value)) or "none"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)
