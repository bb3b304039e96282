"""`fastehmm simulate`."""

from typing import Any

import click

from ..history.simulation import simulate
from ..io.results import check_directory, save, summary
from ..io.trees import read_tree
from ..trees.outgroup import on_outgroup
from .options import Shared, notes, outgroup_option, shared_options


@click.command("simulate")
@click.option("--tree", required=True, metavar="FILE", help="Newick or Nexus, with lengths.")
@click.option("-o", "--output", required=True, metavar="DIR", help="Where to save the history.")
@click.option("--length", type=click.IntRange(min=0), help="The root's length. [default: drawn]")
@outgroup_option
@shared_options
def command(tree: str, output: str, length: int | None, **options: Any) -> None:
    """Draw a history on a tree: an alignment with its ancestors."""
    shared = Shared(**options)
    check_directory(output, [tree, shared.model_file])
    phylogeny = on_outgroup(shared.checked_tree(read_tree(tree)), shared.family["outgroup"])
    result = simulate(phylogeny, shared.model, seed=shared.seed, length=length)
    notes([*result.notes, *shared.model.preset_notes(result.alphabet)])
    save(result, output)
    shared.report(summary(result))
