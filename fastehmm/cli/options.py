"""The options that commands share, and the models that they describe."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import click

from ..ehmm import Tree
from ..errors import ModelError
from ..models.alphabets import DNA, PROTEIN, Alphabet
from ..models.indels import IndelModel
from ..models.lengths import with_minimum_length
from ..models.presets import INDEL_MODELS, indel_model
from ..models.substitution import SubstitutionModel, gtr, hky, jc69, jtt, lg, wag
from ..threads import processors

Function = TypeVar("Function", bound=Callable[..., Any])

ALPHABETS = {"dna": DNA, "rna": DNA, "protein": PROTEIN}
SUBSTITUTION_MODELS: dict[str, Callable[..., SubstitutionModel]] = {
    "jc69": jc69,
    "hky": hky,
    "gtr": gtr,
    "lg": lg,
    "wag": wag,
    "jtt": jtt,
}


def _choice(names: Any) -> click.Choice[str]:
    return click.Choice(list(names), case_sensitive=False)


def _numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


_SHARED = (
    click.option("--indel", type=_choice(INDEL_MODELS), default="tkf92", show_default=True),
    click.option("--ins-rate", type=float, help="Insertion rate, per unit of branch length."),
    click.option("--del-rate", type=float, help="Deletion rate, per unit of branch length."),
    click.option("--extension", type=float, help="Probability that an indel goes on."),
    click.option("--root-length", type=float, help="The root's mean length."),
    click.option("--subst", type=_choice(SUBSTITUTION_MODELS), help="[default: jc69 or lg]"),
    click.option("--kappa", type=float, help="HKY's transition ratio. [default: 2]"),
    click.option("--frequencies", type=_numbers, metavar="A,C,..", help="Of the symbols."),
    click.option("--exchangeabilities", type=_numbers, metavar="AC,..,GT", help="GTR's six."),
    click.option("--gamma", type=float, metavar="SHAPE", help="Four gamma rate categories."),
    click.option("--alphabet", type=_choice(ALPHABETS), help="[default: from the input]"),
    click.option("--clamp-lengths", is_flag=True, help="Read negative branch lengths as 0."),
    click.option("--seed", type=click.IntRange(min=0), default=0, help="For random choices."),
    click.option("--threads", type=click.IntRange(min=1), help="[default: every processor]"),
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
)


def shared_options(function: Function) -> Function:
    """Adds the options that `Shared` holds."""
    for option in reversed(_SHARED):
        function = option(function)
    return function


def note(message: str) -> None:
    click.echo(f"note: {message}", err=True)


@dataclass(frozen=True)
class Shared:
    indel: str
    ins_rate: float | None
    del_rate: float | None
    extension: float | None
    root_length: float | None
    subst: str | None
    kappa: float | None
    frequencies: list[float] | None
    exchangeabilities: list[float] | None
    gamma: float | None
    alphabet: str | None
    clamp_lengths: bool
    seed: int
    threads: int | None
    as_json: bool

    @property
    def workers(self) -> int:
        return self.threads or processors()

    def stated_alphabet(self) -> Alphabet | None:
        return ALPHABETS[self.alphabet] if self.alphabet else None

    def checked_tree(self, tree: Tree) -> Tree:
        return with_minimum_length(tree, 0.0) if self.clamp_lengths else tree

    def indel_model(self, alphabet: Alphabet, mean_length: float = 300.0) -> IndelModel:
        if self.indel == "tkf91" and self.extension:
            note("TKF91 has indels of one residue, so --extension is not used")
        return indel_model(
            self.indel,
            dna=alphabet == DNA,
            mean_length=mean_length,
            ins_rate=self.ins_rate,
            del_rate=self.del_rate,
            extension=self.extension,
            root_length=self.root_length,
        )

    def substitution_model(self, alphabet: Alphabet) -> SubstitutionModel:
        name = self.subst or ("jc69" if alphabet == DNA else "lg")
        make = SUBSTITUTION_MODELS[name]
        given = {key: getattr(self, key) for key in ("kappa", "frequencies", "exchangeabilities")}
        given = {key: value for key, value in given.items() if value is not None}
        for key in given.keys() - inspect.signature(make).parameters:
            raise ModelError(f"the substitution model {name} takes no --{key}")
        model = make(**given)
        if model.alphabet != alphabet:
            raise ModelError(
                f"--subst {self.subst} is for {model.alphabet.name}, and the sequences were read "
                f"as {alphabet.name}: choose another model, or give --alphabet"
            )
        return model if self.gamma is None else model.with_gamma(self.gamma)

    def report(self, result: Mapping[str, Any]) -> None:
        """Print a result: JSON, or a line for each key."""
        if self.as_json:
            click.echo(json.dumps(result, allow_nan=False))
        else:
            click.echo("\n".join(f"{key}\t{value}" for key, value in result.items()))
