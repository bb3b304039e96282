"""`fastehmm ancestor`."""

from pathlib import Path

import click

from ..api.ancestors import ancestor
from ..history.ancestor import THRESHOLD, Ancestor, UncertainSite
from ..io.result_files import decimals, fasta_title
from ..io.results import saved_summary
from ..io.table import field

_ONE_ALIGNMENT = (
    "note: these samples take the alignment as known; for ones that allow for other alignments, "
    "and so vary more in their indels, run align with --samples {}"
)


@click.command("ancestor")
@click.argument("directory", metavar="DIR")
@click.argument("name", required=False)
@click.option("--mrca", metavar="A,B", multiple=True, help="These leaves' last common ancestor.")
@click.option("--altall", is_flag=True, help="Take the second residue wherever it is plausible.")
@click.option(
    "--samples", type=click.IntRange(min=1), metavar="N", help="Draw N from the posterior."
)
@click.option("--uncertain", is_flag=True, help="Print a table of the uncertain sites.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, max_open=True),
    default=THRESHOLD,
    show_default=True,
    help="An alternative is plausible above this probability.",
)
@click.option("--translate", is_flag=True, help="Work on the protein of coding DNA.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="For the samples.")
def command(
    directory: str,
    name: str | None,
    mrca: tuple[str, ...],
    altall: bool,
    samples: int | None,
    uncertain: bool,
    threshold: float,
    translate: bool,
    seed: int,
) -> None:
    """Print an ancestor from an output directory, as FASTA without gaps."""
    if altall + uncertain + bool(samples) > 1:
        raise click.UsageError("give only one of --altall, --samples and --uncertain")
    found = ancestor(directory, name, mrca=mrca)
    found = found.translated() if translate else found
    if uncertain:
        return click.echo(_table(found, threshold))
    if samples:
        if (
            "confidence_samples" in (run := saved_summary(Path(directory)))
            and samples > run["samples"]
        ):
            click.echo(_ONE_ALIGNMENT.format(samples), err=True)
        drawn = enumerate(found.samples(samples, seed), 1)
        records = {f"_sample{number}": sequence for number, sequence in drawn}
    else:
        records = {"_altall": found.altall(threshold)} if altall else {"": found.sequence}
    for ending, sequence in records.items():
        click.echo(f"{fasta_title(found.name + ending)}\n{sequence}")
    return None


def _table(found: Ancestor, threshold: float) -> str:
    lines = [
        f"{own.site + 1}\t{own.column + 1}\t{'yes' if own.included else 'no'}\t"
        f"{decimals(own.present)}\t{field(own.residue)}\t{decimals(own.probability)}\t"
        f"{field(own.second)}\t{decimals(own.second_probability)}"
        for own in found.uncertain_sites(threshold)
    ]
    return "\n".join(["\t".join(UncertainSite._fields), *lines])
