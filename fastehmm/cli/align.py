"""`fastehmm align`."""

from typing import Any

import click

from ..families import align
from ..io.results import check_directory, save, summary
from .options import Shared, family_options, notes, shared_options, tree_file
from .progress import progress_bar


@click.command("align")
@click.argument("sequences", metavar="SEQS")
@click.option("--tree", metavar="FILE", help="Newick or Nexus. [default: estimated]")
@click.option("-o", "--output", metavar="DIR", required=True, help="Where the results go.")
@click.option(
    "--samples",
    type=click.IntRange(min=0),
    default=0,
    help="Draw so many alignments by MCMC, for their consensus and its confidence.",
)
@family_options
@shared_options
def command(sequences: str, tree: str | None, output: str, samples: int, **options: Any) -> None:
    """Align sequences, with their ancestors, indel events and a fitted model."""
    shared = Shared(**options)
    check_directory(output, [sequences, tree, shared.model_file], samples=samples > 0)
    with progress_bar("align") as progress:
        result = align(
            sequences,
            tree_file(tree, sequences),
            shared.model,
            samples=samples,
            seed=shared.seed,
            threads=shared.workers,
            progress=progress,
            **shared.family,
        )
    notes(result.notes)
    save(result, output)
    shared.report(summary(result))
