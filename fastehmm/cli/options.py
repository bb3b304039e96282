"""The options that commands share, and the models that they describe."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from ..ehmm import Tree
from ..errors import InputError, brief
from ..io.model_file import read_model
from ..io.text import BOTH_FROM_STANDARD_INPUT
from ..models.catalogue import (
    ALPHABETS,
    FITTED_INDEL_MODEL,
    INDEL_MODELS,
    INDEL_VALUES,
    USUAL_INDEL_MODEL,
)
from ..models.lengths import with_minimum_length
from ..models.parameters import Parameters
from ..models.site_model import MATRIX_VALUES, RATE_VALUES
from ..models.values import Bounds, Kind
from ..system.threads import processors


def _choice(names: Any) -> click.Choice[str]:
    return click.Choice(list(names), case_sensitive=False)


def _numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


def _one_or_more(text: str) -> float | list[float]:
    return _numbers(text) if "," in text else float(text)


def _shape(text: str) -> float | str:
    if text.lower() == "fit":
        return "fit"
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{brief(text)} is neither a number nor the word fit") from None


def _value_option(item: tuple[str, Kind]) -> Any:
    flag, kind = f"--{item[0].replace('_', '-')}", item[1]
    if item[0] == "gamma":
        return click.option(flag, type=_shape, metavar="SHAPE|fit", help=kind.meaning)
    if item[0] == "omega":
        return click.option(flag, type=_one_or_more, metavar="X[,Y..]", help=kind.meaning)
    if isinstance(kind, Bounds):
        return click.option(flag, type=float, help=kind.meaning)
    return click.option(flag, type=_numbers, metavar="X,Y,..", help=kind.meaning)


keep_lengths_option = click.option(
    "--keep-lengths", is_flag=True, help="Use the tree's lengths exactly, even if they do not fit."
)
tree_option = click.option(
    "--tree", metavar="FILE", help="Newick or Nexus. [default: the one in a Stockholm]"
)
outgroup_option = click.option(
    "--outgroup", metavar="A,B", multiple=True, help="Root the tree on the branch to these leaves."
)
prune_option = click.option("--prune", is_flag=True, help="Drop the leaves that have no sequence.")
ends_option = click.option(
    "--missing-ends/--no-missing-ends",
    default=None,
    help="Read every end gap as missing data, or as an indel.",
)
threads_option = click.option(
    "--threads", type=click.IntRange(min=1), help="[default: every processor]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

_SHARED = (
    click.option(
        "--model",
        "model_file",
        metavar="FILE",
        help="What fit writes, an .iqtree report or a .bestModel. Options override it.",
    ),
    click.option(
        "--indel",
        type=_choice(INDEL_MODELS),
        help=f"[default: {FITTED_INDEL_MODEL} if both rates are fitted, else {USUAL_INDEL_MODEL}]",
    ),
    *map(_value_option, INDEL_VALUES.items()),
    click.option(
        "--subst",
        metavar="MODEL",
        help="As in IQ-TREE, such as WAG+F+R3 or 'GTR+G{0.7}', or a PAML matrix file. "
        "[default: lg; for DNA, hky if fitted, else jc69; for codons, gy94]",
    ),
    *map(_value_option, MATRIX_VALUES.items()),
    click.option(
        "--rate-model",
        metavar="RATES",
        help="How sites differ: equal, I, G4, I+G4, R3, W3 and so on. [default: as the data say]",
    ),
    *map(_value_option, RATE_VALUES.items()),
    click.option("--alphabet", type=_choice(ALPHABETS), help="[default: from the input]"),
    click.option("--genetic-code", type=int, metavar="N", help="NCBI's number. [default: 1]"),
    click.option("--clamp-lengths", is_flag=True, help="Read negative branch lengths as 0."),
    click.option("--seed", type=click.IntRange(min=0), default=0, help="For random choices."),
    threads_option,
    json_option,
)


def shared_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Adds the options that `Shared` holds."""
    for option in reversed(_SHARED):
        function = option(function)
    return function


def family_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Adds the options that `Shared.family` holds."""
    beam = click.option(
        "--beam",
        type=click.IntRange(min=1),
        help="How finely to sum the ancestors' gap patterns. [default: 1000]",
    )
    return prune_option(ends_option(beam(keep_lengths_option(outgroup_option(function)))))


def tree_file(tree: str | None, *sequences: str) -> Path | None:
    if tree == "-" and tree in sequences:
        raise InputError(BOTH_FROM_STANDARD_INPUT)
    return None if tree is None else Path(tree)


def notes(messages: Iterable[str]) -> None:
    for message in messages:
        note(message)


def note(message: str) -> None:
    click.echo(f"note: {message}", err=True)


class Shared:
    """`model` has what the user gave, in options or a file, and no preset."""

    def __init__(
        self,
        *,
        model_file: str | None,
        clamp_lengths: bool,
        seed: int,
        threads: int | None,
        as_json: bool,
        **values: Any,
    ) -> None:
        self.model_file, self.clamp_lengths, self.seed = model_file, clamp_lengths, seed
        self.threads, self.as_json = threads, as_json
        keys = "prune", "missing_ends", "beam", "keep_lengths", "outgroup"
        family = {key: values.pop(key, None) for key in keys}
        self.family = {key: value for key, value in family.items() if value is not None}
        self.family["clamp_lengths"] = clamp_lengths
        self.model = Parameters(**values)
        if values.get("rate_model") and self.model.rate_model is None:
            raise click.UsageError(
                f"--rate-model equal takes no values of +{self.model.rate_classes()}"
            )
        if model_file is not None:
            self.model = read_model(model_file).overridden_by(self.model)
        if self.model.indel == "tkf91" and self.model.extension:
            note("TKF91 has indels of one residue, so --extension is not used")

    @property
    def workers(self) -> int:
        return self.threads or processors()

    def checked_tree(self, tree: Tree) -> Tree:
        return with_minimum_length(tree, 0.0) if self.clamp_lengths else tree

    def report(self, result: Mapping[str, Any]) -> None:
        print_result(result, self.as_json)


def print_result(result: Mapping[str, Any], as_json: bool) -> None:
    """As JSON, or a line for each key."""
    if as_json:
        click.echo(json.dumps(result, allow_nan=False))
    else:
        click.echo("\n".join(line for item in result.items() for line in _lines(*item)))


def _lines(key: str, value: Any) -> Iterator[str]:
    """A nested key is joined to its parent by a dot. A list of objects is a table."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _lines(f"{key}.{name}", item)
    elif not isinstance(value, list | tuple):
        yield f"{key}\t{value}"
    elif value and all(isinstance(row, Mapping) for row in value):
        header = list(dict.fromkeys(name for row in value for name in row))
        for cells in (header, *([row.get(name, "") for name in header] for row in value)):
            yield "\t".join([key, *map(str, cells)])
    elif any(isinstance(item, str) for item in value):
        yield from (f"{key}\t{item}" for item in value)
    elif value:
        yield f"{key}\t{','.join('unbounded' if item is None else str(item) for item in value)}"
