"""`fastehmm fit`."""

from pathlib import Path
from typing import Any, Literal

import click

from ..api.families import fit
from ..api.pooling import input_files
from ..io.family_rates import write_family_rates
from ..io.model_file import fit_summary, write_model
from ..io.output import check_writable, replacing
from ..io.tree_writing import newick
from .options import Shared, family_options, notes, shared_options, tree_file
from .progress import progress_bar


@click.command("fit")
@click.argument("alignments", metavar="ALN...", nargs=-1, required=True)
@click.option(
    "--tree",
    "trees",
    metavar="FILE",
    multiple=True,
    help="One for all ALN or one for each, a directory of trees named like them, or a pattern "
    "such as '{dir}/{stem}.nwk'. [default: the family's own]",
)
@click.option("-o", "--output", metavar="FILE", help="Save the model, for --model.")
@click.option("--lengths", metavar="FILE", help="Fit the branch lengths too, and save the trees.")
@click.option("--compare", is_flag=True, help="Try the models not named, and keep the best.")
@click.option(
    "--criterion",
    type=click.Choice(["aic", "bic"], case_sensitive=False),
    help="For --compare, which it implies. [default: aic]",
)
@click.option("--by-family", metavar="FILE", help="Save a table of each family's own rates.")
@family_options
@shared_options
def command(
    alignments: tuple[str, ...],
    trees: tuple[str, ...],
    output: str | None,
    lengths: str | None,
    by_family: str | None,
    compare: bool,
    criterion: Literal["aic", "bic"] | None,
    **options: Any,
) -> None:
    """Estimate a model from one alignment or many. What is given stays fixed.

    An ALN may be an output directory, a directory of those, or a directory of alignments.
    """
    shared = Shared(**options)
    given = [found for tree in trees if (found := tree_file(tree, *alignments))] or None
    _check_outputs(
        {"-o": output, "--lengths": lengths, "--by-family": by_family}, alignments, given
    )
    with progress_bar("fit") as progress:
        result = fit(
            alignments,
            given,
            shared.model,
            lengths=lengths is not None,
            compare=criterion or compare,
            by_family=by_family is not None,
            threads=shared.workers,
            progress=progress,
            **shared.family,
        )
    notes(result.notes)
    if lengths is not None:
        with replacing(lengths) as file:
            file.write("".join(f"{newick(tree)}\n" for tree in result.trees).encode())
    if by_family is not None:
        with replacing(by_family) as file:
            write_family_rates(result.families, file)
    if output is not None:
        write_model(result, output)
    shared.report(fit_summary(result))


def _check_outputs(
    outputs: dict[str, str | None], alignments: tuple[str, ...], trees: list[Path] | None
) -> None:
    options: dict[Path, str] = {}
    for option, path in ((option, Path(own)) for option, own in outputs.items() if own):
        if (other := options.setdefault(path.resolve(), option)) != option:
            raise click.ClickException(
                f"{other} would overwrite {option}: give two different files"
            )
        check_writable(path.parent, [path.name])
    if any(path.exists() for path in options):
        for path in input_files(alignments, trees):
            if path.resolve() in options:
                raise click.ClickException(f"{path} is an input, and would be overwritten")
