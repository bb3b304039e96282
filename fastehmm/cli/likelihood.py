"""`fastehmm likelihood`."""

import math
from typing import Any

import click

from ..api.composites import compose
from ..ehmm import Tree
from ..errors import ModelError
from ..inference.model import Model
from ..inference.region import IMPOSSIBLE
from ..io.family import read_family
from ..models.lengths import RAISED_NOTE, SHORTEST_BRANCH, branch_lengths, with_minimum_length
from .options import Shared, note, notes, outgroup_option, prune_option, shared_options, tree_option
from .progress import progress_bar


@click.command("likelihood")
@click.argument("sequences", metavar="SEQS")
@tree_option
@prune_option
@outgroup_option
@click.option(
    "--band",
    type=click.IntRange(min=0),
    metavar="WIDTH",
    help="Sum only the alignments that stay this close to the diagonal.",
)
@shared_options
def command(
    sequences: str, tree: str | None, prune: bool, band: int | None, **options: Any
) -> None:
    """Sum exactly over all alignments and ancestors of a few sequences."""
    shared = Shared(**options)
    alphabet, outgroup = shared.model.stated_alphabet(), shared.family["outgroup"]
    family = read_family(sequences, tree, alphabet=alphabet, prune=prune, outgroup=outgroup)
    phylogeny = shared.checked_tree(family.tree)
    lengths = branch_lengths(phylogeny)
    residues = [len(sequence) for sequence in family.sequences.values()]
    indel = shared.model.indel_model(family.alphabet, sum(residues) / len(residues))
    model = shared.model.counted_from(family.alphabet, family.sequences.values())
    substitution = model.substitution_model(family.alphabet)
    notes([f"read the sequences as {family.alphabet.name}", *family.notes])
    notes(model.preset_notes(family.alphabet))

    def total(on: Tree) -> float:
        with progress_bar("likelihood") as progress:
            return Model(compose(on, indel), substitution).log_likelihood(
                family.sequences, band=band, threads=shared.workers, progress=progress
            )

    log_likelihood = total(phylogeny)
    if log_likelihood == -math.inf and 0 in lengths[1:]:
        note(RAISED_NOTE)
        log_likelihood = total(with_minimum_length(phylogeny, SHORTEST_BRANCH))
    if log_likelihood == -math.inf:
        raise ModelError(IMPOSSIBLE + (" and band" if band is not None else ""))
    shared.report(
        {
            "log_likelihood": log_likelihood,
            "exact": band is None,
            "sequences": len(residues),
            "alphabet": family.alphabet.name,
            "subst": substitution.name,
            "indel": indel.name,
            **indel.values(),
        }
    )
