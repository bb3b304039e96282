"""Reads phylocomposer files."""

from dataclasses import replace

from ..errors import InputError
from ..io.text import FilePath, describe_path, read_text
from .branches import read_branches
from .composition import Composition
from .syntax import Fields, Source, parse
from .transducers import LabelledTransducer, read_transducer
from .values import read_tokens, read_values, spell

_PASSED_ON = ("proposal-schedule", "dp-band-centroid")
# What this program or DART prints after the echo of its input, skipped when that is read back.
_RESULTS = frozenset(
    {
        *("composite-name-format", "composite-transducer", "acyclic-composite-transducer"),
        *("constrained-subtree", "unconstrained-subtree", "peeled-composition", "reconstruct"),
        *("path-bits", "old-path-bits", "viterbi-bits", "viterbi-path"),
        *("forward-bits", "forward-path", "expected-count", "optimal-accuracy-path"),
        *("proposal-composition", "inverse-proposal-composition", "proposal-path"),
        *("hastings-bits", "hastings-term-bits"),
    }
)
_LABELS_SHOWN = 8


def read_phylocomposer(path: FilePath, *more: FilePath) -> Composition:
    """Read a file in the language of DART's phylocomposer, or several as one.

    `-` is standard input. The result has `ehmm`, `model`, `sequences` and `paths`.
    """
    return read_sources(*(Source(describe_path(each), read_text(each)) for each in (path, *more)))


def read_sources(*sources: Source) -> Composition:
    forms = [form for source in sources for form in parse(source) if form.tag not in _RESULTS]
    fields = Fields(forms, ["token", "branch", *_PASSED_ON], ["transducer", "value", "bit-value"])
    tokens = read_tokens(fields.get("token"))
    notes: list[str] = []
    subscripts: dict[str, int] = {}
    transducers: dict[str, LabelledTransducer] = {}
    for form in fields.all("transducer"):
        transducer = read_transducer(form, subscripts, notes)
        if transducers.setdefault(transducer.name, transducer) is not transducer:
            raise form.error(f"another transducer is already named {transducer.name}")
    if (root := fields.get("branch")) is None:
        names = " and ".join(source.name for source in sources)
        raise InputError(f"{names}: there is no tree: a top-level (branch ...) is missing")
    branches = read_branches(root, transducers, tokens)
    assignments = [*fields.all("bit-value"), *fields.all("value")]
    values = read_values(assignments, tokens, subscripts, notes)
    passed_on = tuple(form.text for tag in _PASSED_ON for form in fields.all(tag))
    composition = Composition(tuple(tokens), transducers, values, branches, passed_on)
    return replace(composition, notes=(*notes, *_unvalued(composition)))


def _unvalued(composition: Composition) -> list[str]:
    """A note on labels without values, unless the file is pure algebra."""
    missing = [spell(p) for p in composition.parameters() if p not in composition.values]
    observed = any(branch.profile is not None for branch in composition.branches)
    if not missing or not (composition.values or composition.paths or observed):
        return []
    rest = f" and {len(missing) - _LABELS_SHOWN} more" if missing[_LABELS_SHOWN:] else ""
    return [f"labels without a value count as 1: {' '.join(missing[:_LABELS_SHOWN])}{rest}"]
