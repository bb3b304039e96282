"""An output directory of any version, read back."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ..ehmm import Tree
from ..errors import EHMMError, InputError, brief
from ..history.node_cells import NodeCells
from ..history.observed import Observed
from ..history.results import Confidence, Estimate, Event, Reconstruction, Simulation
from ..history.rows import Rows
from ..models.alphabets import Alphabet
from ..models.parameters import CUSTOM, Parameters
from .family import Family, family_of
from .model_file import KEYS, read_model
from .posterior_reading import read_posteriors, saved_symbols
from .results import CHECKSUMS, FORMAT, sample_name
from .sequences import as_sequences, read_sequences
from .site_table import read_sites
from .summary import FORMAT_VERSION, PROGRAM, SUMMARY, summary
from .table import guarded, unguarded
from .text import FilePath, read_text
from .token_rows import as_text, as_tokens, needs_lists, stand_in
from .trees import read_tree

_LABELLED = re.compile(r"('(?:[^']|'')*'|[^\s()\[\],:;']+)(?:\[&label=([^\]]*)\])?")


def read_result(
    directory: FilePath, model: Parameters | None = None
) -> Reconstruction | Simulation:
    """What `save` wrote, with its probabilities to four decimals.

    `model` stands in for one that was made of Python objects, which are not saved.
    """
    return Saved(directory, model).result()


class Saved:
    """Each file is read when it is first needed."""

    def __init__(self, directory: FilePath, model: Parameters | None = None) -> None:
        self.folder, self._model = Path(directory), model
        self.summary = _summary_in(self.folder)
        self.is_simulation = self.summary.get("result") == "simulation"

    @cached_property
    def model(self) -> Parameters:
        """A part that was an object has a name that no model has, so that using it is an error."""
        if self._model is not None:
            return self._model
        if any(str(self.summary.get(key)).startswith(CUSTOM) for key in ("indel", "subst")):
            return Parameters(**{key: self.summary[key] for key in KEYS if key in self.summary})
        return read_model(self.folder / SUMMARY)

    @cached_property
    def alphabet(self) -> Alphabet:
        if self._model is not None and (stated := self._model.stated_alphabet()):
            return stated
        name, code = self.summary.get("alphabet"), self.summary.get("genetic_code")
        if str(name).lower() not in ("dna", "rna", "protein", "codon"):
            raise InputError(
                f"{self.folder} has an alphabet of its own, {brief(name)}: "
                "read it from Python, with read_result(directory, model)"
            )
        with self._blaming(SUMMARY):
            return Parameters(alphabet=name, genetic_code=code).implied_alphabet()

    @cached_property
    def tree(self) -> Tree:
        return read_tree(self.folder / "tree.nwk")

    @cached_property
    def history(self) -> Rows:
        """Without the cells at which an ancestor has a gap but may have a residue."""
        return self._rows("history.fa")

    @cached_property
    def leaves(self) -> Family:
        """alignment.fa, on the tree."""
        return self._family("alignment.fa")

    @cached_property
    def symbols(self) -> Sequence[str]:
        """As a reconstruction's ancestors spell them."""
        with self._blaming("posteriors.tsv") as path:
            return saved_symbols(path, self.history.spelling)

    def cells_of(self, n: int) -> NodeCells:
        """One ancestor's posteriors, for which the others' are not parsed."""
        with self._blaming("posteriors.tsv") as path:
            cells, found = read_posteriors(path, self.history, n, "certainty" not in self.summary)
        return NodeCells(*cells.row(n)[::-1], found.places, found.presence, found.residues)

    def result(self) -> Reconstruction | Simulation:
        figures, history, labels = self.summary, self.history, self._labels()
        with self._blaming(SUMMARY):
            seed, notes = int(figures["seed"]), list(figures["notes"])
        if self.is_simulation:
            return Simulation(history, self.alphabet, self.model, seed, labels, notes)
        with self._blaming("posteriors.tsv") as path:
            cells, posteriors = read_posteriors(path, history, None, "certainty" not in figures)
        with self._blaming(SUMMARY):
            findings, count = _findings(figures), int(figures["samples"])
        with self._blaming("sites.tsv") as path:
            is_saved = figures["format_version"] > 1 and path.exists()
            sites = read_sites(path, history.width) if is_saved else None
        result = Reconstruction(
            history=Rows(history.tree, cells, history.spelling),
            alphabet=self.alphabet,
            symbols=self.symbols,
            model=self.model,
            events=self._events(),
            posteriors=posteriors,
            seed=seed,
            labels=labels,
            samples=[self._rows(sample_name(k + 1, count)) for k in range(count)],
            confidence=self.confidence,
            notes=notes,
            name=self.folder.resolve().name,
            sites=sites,
            headers=self.leaves.headers,
            **findings,
        )
        known = {*summary(result), "fingerprint", CHECKSUMS, FORMAT}
        return replace(result, facts={key: figures[key] for key in figures if key not in known})

    @contextmanager
    def _blaming(self, name: str) -> Iterator[Path]:
        try:
            yield (path := self.folder / name)
        except (LookupError, ValueError, TypeError, AttributeError, csv.Error) as error:
            if isinstance(error, EHMMError) and str(path) in str(error):
                raise
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is not as fastehmm saved it: {cause}") from None

    def _family(self, name: str) -> Family:
        path, alphabet = self.folder / name, self.alphabet
        read = partial(family_of, tree=self.tree, source=str(path), prune=False, aligned=True)
        if not needs_lists(alphabet):
            return read(read_sequences(path), alphabet=alphabet)
        lines = read_text(path).splitlines()
        lists = {
            title[1:]: row.split() for title, row in zip(lines[::2], lines[1::2], strict=False)
        }
        family = read(as_sequences(as_text(lists, alphabet))[0], alphabet=stand_in(alphabet))
        rows: Any = {n: as_tokens(text, alphabet) for n, text in family.sequences.items()}
        return replace(family, alphabet=alphabet, sequences=rows)

    def _rows(self, name: str) -> Rows:
        rows = self._family(name).sequences
        with self._blaming(name):
            for n in set(range(len(self.tree))) - rows.keys():
                raise ValueError(f"it has no row for the node {brief(self.tree.names[n])}")
            observed = Observed.from_rows(self.tree, self.alphabet, rows)
        return Rows(self.tree, observed.known.with_cells(observed.marks), observed.spelling)

    def _table[Row](self, name: str, parse: Callable[[dict[str, str]], Row]) -> list[Row]:
        with self._blaming(name) as path:
            text = read_text(path)
            csv.field_size_limit(max(len(text), csv.field_size_limit()))
            return list(map(parse, csv.DictReader(io.StringIO(text), delimiter="\t")))

    @cached_property
    def _names(self) -> dict[str, str]:
        """By what a table's reader makes of them."""
        return {guarded(name): name for name in self.history}

    def _labels(self) -> list[str | None]:
        if self.summary["format_version"] == 1:
            words = _LABELLED.findall(read_text(self.folder / "tree.nwk"))
            former = {name: unquote(label) for name, label in words if label}
        else:
            former = dict(
                self._table(
                    "nodes.tsv", lambda row: (self._names[row["node"]], unguarded(row["label"]))
                )
            )
        return [former.get(name) or name for name in self.history]

    def _events(self) -> list[Event]:
        def event(row: dict[str, str]) -> Event:
            first, last = (int(row[f"{end}_column"]) - 1 for end in ("first", "last"))
            kind: Any = row["event"]
            if kind not in ("insertion", "deletion") or not 0 <= first <= last < self.history.width:
                raise ValueError(f"the event {brief(list(row.values()))} does not fit the history")
            sizes = int(row["length"]), float(row["probability"])
            found = Event(self._names[row["node"]], kind, first, last, *sizes)
            return found.with_nearby(float(row["nearby"])) if row.get("nearby") else found

        return self._table("events.tsv", event)

    @cached_property
    def confidence(self) -> Confidence | None:
        if "confidence_samples" not in self.summary:
            return None
        shares = self._table(
            "columns.tsv", lambda row: (float(row["confidence"]), float(row["pair_confidence"]))
        )
        with self._blaming("columns.tsv"):
            if len(shares) != self.history.width:
                raise ValueError(f"it has {len(shares):,} columns of {self.history.width:,}")
        with self._blaming(SUMMARY):
            figures, (columns, pairs) = self.summary, np.array(shares).T
            counts = int(figures["confidence_samples"]), int(figures.get("chains", 1))
            spreads = (_number(figures.get(key), math.nan) for key in ("disagreement", "r_hat"))
            return Confidence(columns, pairs, *counts, *spreads)


def _summary_in(folder: Path) -> dict[str, Any]:
    if not (folder / SUMMARY).is_file():
        inside = next((path.parent for path in sorted(folder.glob(f"*/{SUMMARY}"))), None)
        cause = f"it has no {SUMMARY}" if folder.exists() else "it does not exist"
        if inside:
            cause = f"it holds several; name one, such as {inside}"
        raise InputError(f"{folder} is not an output directory: {cause}")
    try:
        figures = json.loads(read_text(folder / SUMMARY))
    except json.JSONDecodeError, RecursionError:
        figures = None
    is_ours = isinstance(figures, dict) and figures.get("program") == PROGRAM
    if not is_ours or type(version := figures.get("format_version")) is not int or version < 1:
        raise InputError(f"{folder / SUMMARY} is not a summary that fastehmm saved")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has the format version {version}, and this fastehmm reads up to "
            f"{FORMAT_VERSION}: upgrade fastehmm"
        )
    return dict(figures)


def _findings(figures: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `Reconstruction`. The first release had no scale, core or extents."""

    def columns(ends: list[int]) -> range:
        if not 0 <= ends[0] - 1 <= ends[1] <= figures["columns"]:
            raise ValueError(f"the columns {brief(ends)} are not the alignment's")
        return range(ends[0] - 1, ends[1])

    return {
        "estimates": {
            name: Estimate(_number(figures[name]), _number(low, -math.inf), _number(high))
            for name, (low, high) in figures["intervals"].items()
        },
        "log_likelihood": _number(figures["log_likelihood"], -math.inf),
        "exact": bool(figures["exact"]),
        "tree_scale": _number(figures.get("tree_scale", 1)),
        "certainty": _number(figures.get("certainty", 1)),
        "core": columns(figures.get("core", [1, figures["columns"]])),
        "extents": {name: columns(own) for name, own in figures.get("extents", {}).items()},
    }


def _number(value: Any, null: float = math.inf) -> float:
    return null if value is None else float(value)
