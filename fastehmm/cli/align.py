"""`fastehmm align`."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import click

from ..api.families import align_leaves, align_with
from ..errors import InputError
from ..history.options import EFFORTS, Options
from ..io.alignment_writing import FORMATS
from ..io.collection import TreeFinder, family_names, is_tree_rule
from ..io.results import check_directory, save, summary
from ..io.table import field
from .options import Shared, family_options, note, notes, shared_options, tree_file
from .progress import progress_bar

if TYPE_CHECKING:
    from ..api.many import Outcome


class Search(TypedDict):
    samples: int
    effort: float
    refine: bool
    format: str


@click.command("align")
@click.argument("sequences", metavar="SEQS...", nargs=-1, required=True)
@click.option(
    "--tree",
    "trees",
    metavar="FILE",
    multiple=True,
    help="Newick or Nexus: one for all SEQS or one for each, a directory of trees named like "
    "them, or a pattern such as '{dir}/{stem}.nwk'. [default: estimated]",
)
@click.option(
    "-o", "--output", metavar="DIR", help="Where the results go. [default: print the alignment]"
)
@click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    default="fasta",
    help="Of the alignment that is printed, or of one more in DIR.",
)
@click.option(
    "--samples",
    type=click.IntRange(min=0),
    default=0,
    help="Draw so many histories from the posterior, by MCMC.",
)
@click.option(
    "--effort",
    type=click.FloatRange(*EFFORTS),
    default=1.0,
    help="Search for about so many times as long as usual.",
)
@click.option("--refine", is_flag=True, help="SEQS are aligned already: start from there.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the families on this Dask cluster.")
@family_options
@shared_options
def command(
    sequences: Sequence[str],
    trees: Sequence[str],
    output: str | None,
    format: str,
    samples: int,
    effort: float,
    refine: bool,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Align sequences, with their ancestors, indel events and a fitted model.

    Without -o, print only the alignment.

    Several files, or a directory of them, are a family each and go to DIR/NAME. A rerun skips
    those that are done.
    """
    shared, first = Shared(**options), sequences[0]
    search = Search(samples=samples, effort=effort, refine=refine, format=format)
    output = None if output == "-" else output
    if samples and output is None:
        raise click.UsageError("--samples needs a directory to save them in: give -o DIR")
    if len(sequences) == 1 and scheduler is None and (first == "-" or not os.path.isdir(first)):
        _align_one(first, trees[-1] if trees else None, output, search, shared)
    elif output is None:
        raise click.UsageError("many families need a directory for their results: give -o DIR")
    else:
        outcomes = _align_many(sequences, trees, output, search, scheduler, shared)
        _report(outcomes, shared)


def _align_one(
    sequences: str, tree: str | None, output: str | None, search: Search, shared: Shared
) -> None:
    if tree is not None and is_tree_rule(tree):
        path = Path(sequences)
        tree = str(TreeFinder([path]).find(tree, path, *family_names([path])))
    samples, format = search["samples"], search["format"]
    if output is not None:
        inputs = sequences, tree, shared.model_file
        check_directory(output, inputs, samples=samples > 0, format=format)
    elif shared.as_json:
        raise click.UsageError("--json prints the summary of a directory: give -o DIR")
    with progress_bar("align") as progress:
        options = Options(
            samples=samples,
            effort=search["effort"],
            seed=shared.seed,
            threads=shared.workers,
            progress=progress,
            **shared.family,
        )
        given = sequences, tree_file(tree, sequences), shared.model, options, search["refine"]
        if output is None:
            rows, remarks = align_leaves(*given, format)
        else:
            remarks = (result := align_with(*given, format)).notes
    notes(remarks)
    if output is None:
        rows.write(format, sys.stdout.buffer)
    else:
        save(result, output, format)
        shared.report(summary(result))


def _align_many(
    sequences: Sequence[str],
    trees: Sequence[str],
    output: str,
    search: Search,
    scheduler: str | None,
    shared: Shared,
) -> list[Outcome]:
    from ..api.many import ASSUMED_WORKERS, align_many
    from ..executors import Cluster

    if len(trees) not in (0, 1, len(sequences)):
        raise InputError(f"{len(trees)} trees for {len(sequences)} inputs: give one, or one each")
    with ExitStack() as stack:
        executor, workers = None, shared.threads
        if scheduler is not None:
            executor = stack.enter_context(Cluster(scheduler))
            workers = workers or max(executor.threads, ASSUMED_WORKERS)
            if not executor.threads:
                note("the scheduler has no workers yet: waiting for one")
        return align_many(
            list(zip(sequences, map(Path, trees), strict=True)) if len(trees) > 1 else sequences,
            output,
            shared.model,
            tree=Path(trees[0]) if len(trees) == 1 else None,
            executor=executor,
            workers=workers,
            **search,
            seed=shared.seed,
            progress=stack.enter_context(progress_bar("align")),
            on_outcome=_tell_failure,
            **shared.family,
        )


def _tell_failure(outcome: Outcome) -> None:
    if outcome.status == "failed":
        from tqdm import tqdm

        tqdm.write(f"{outcome.name!r} failed: {outcome.message}", file=sys.stderr)


def _report(outcomes: Sequence[Outcome], shared: Shared) -> None:
    cell = str if shared.as_json else field
    rows = [{key: cell(str(value)) for key, value in each._asdict().items()} for each in outcomes]
    counts = Counter(outcome.status for outcome in outcomes)
    shared.report({"families": rows, **{key: counts[key] for key in ("done", "skipped", "failed")}})
    if counts["failed"]:
        raise click.ClickException(f"{counts['failed']:,} of {len(outcomes):,} families failed")
