"""`fastehmm score`."""

from typing import Any

import click

from ..api.families import score
from .options import Shared, family_options, notes, shared_options, tree_file, tree_option


@click.command("score")
@click.argument("alignment", metavar="ALN")
@tree_option
@family_options
@shared_options
def command(alignment: str, tree: str | None, **options: Any) -> None:
    """The likelihood of an alignment. Ancestors without a row are summed out."""
    shared = Shared(**options)
    del shared.family["keep_lengths"]  # as it always does
    result = score(alignment, tree_file(tree, alignment), shared.model, **shared.family)
    notes(result.notes)
    found = {"log_likelihood": result.log_likelihood, "exact": result.exact}
    shared.report(found | result.model.as_dict())
