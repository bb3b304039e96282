"""`fastehmm reconstruct`."""

from typing import Any

import click

from ..api.families import reconstruct
from ..io.results import check_directory, save, summary
from .options import Shared, family_options, notes, shared_options, tree_file, tree_option
from .progress import progress_bar


@click.command("reconstruct")
@click.argument("alignment", metavar="ALN")
@tree_option
@click.option("-o", "--output", metavar="DIR", required=True, help="Where the results go.")
@click.option("--samples", type=click.IntRange(min=0), default=0, help="Other histories to draw.")
@family_options
@shared_options
def command(alignment: str, tree: str | None, output: str, samples: int, **options: Any) -> None:
    """Ancestors and indel events for a fixed alignment. What is not given is fitted."""
    shared = Shared(**options)
    check_directory(output, [alignment, tree, shared.model_file], samples=samples > 0)
    with progress_bar("reconstruct") as progress:
        result = reconstruct(
            alignment,
            tree_file(tree, alignment),
            shared.model,
            samples=samples,
            seed=shared.seed,
            progress=progress,
            **shared.family,
        )
    notes(result.notes)
    save(result, output)
    shared.report(summary(result))
