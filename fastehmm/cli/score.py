"""`fastehmm score`."""

import math
from typing import Any

import click
import numpy as np

from ..api.families import score
from .options import Shared, family_options, notes, shared_options, tree_file, tree_option


@click.command("score")
@click.argument("alignment", metavar="ALN")
@tree_option
@click.option(
    "--gradient", is_flag=True, help="Also print the derivative by each value and length."
)
@family_options
@shared_options
def command(alignment: str, tree: str | None, gradient: bool, **options: Any) -> None:
    """The likelihood of an alignment. Ancestors without a row are summed out."""
    shared = Shared(**options)
    del shared.family["keep_lengths"]  # as it always does
    given = alignment, tree_file(tree, alignment), shared.model
    result = score(*given, gradient=gradient, **shared.family)
    notes(result.notes)
    found: dict[str, Any] = {"log_likelihood": result.log_likelihood, "exact": result.exact}
    assert result.sites is not None
    found["residue_log_likelihood"] = math.fsum(result.sites.log_likelihoods)
    found |= result.model.as_dict()
    if result.gradient is not None:
        found["gradient"] = {name: np.array(x).tolist() for name, x in result.gradient.items()}
    shared.report(found)
