"""`fastehmm fit`."""

from pathlib import Path
from typing import Any

import click

from ..api.families import fit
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
    help="Once for all alignments, or once for each. [default: the one in a Stockholm]",
)
@click.option("-o", "--output", metavar="FILE", help="Save the model, for --model.")
@click.option("--lengths", metavar="FILE", help="Fit the branch lengths too, and save the trees.")
@click.option("--compare", is_flag=True, help="Try the models not named, and keep the best by AIC.")
@family_options
@shared_options
def command(
    alignments: tuple[str, ...],
    trees: tuple[str, ...],
    output: str | None,
    lengths: str | None,
    compare: bool,
    **options: Any,
) -> None:
    """Estimate a model from one alignment or many. What is given stays fixed."""
    shared = Shared(**options)
    if output and lengths and Path(output).resolve() == Path(lengths).resolve():
        raise click.ClickException("-o would overwrite --lengths: give two different files")
    for path in map(Path, filter(None, (output, lengths))):
        check_writable(path.parent, [path.name])
        if any(path.resolve() == Path(given).resolve() for given in (*alignments, *trees)):
            raise click.ClickException(f"{path} is an input, and would be overwritten")
    with progress_bar("fit") as progress:
        result = fit(
            alignments,
            [found for tree in trees if (found := tree_file(tree, *alignments))] or None,
            shared.model,
            lengths=lengths is not None,
            compare=compare,
            threads=shared.workers,
            progress=progress,
            **shared.family,
        )
    notes(result.notes)
    if lengths is not None:
        with replacing(lengths) as file:
            file.write("".join(f"{newick(tree)}\n" for tree in result.trees).encode())
    if output is not None:
        write_model(result, output)
    shared.report(fit_summary(result))
