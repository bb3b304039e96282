"""`fastehmm add`."""

import click

from ..api.adding import add
from ..io.results import check_directory, save, summary
from ..system.threads import processors
from .options import ends_option, json_option, notes, print_result, threads_option
from .progress import progress_bar


@click.command("add")
@click.argument("directory", metavar="DIR")
@click.argument("sequences", metavar="SEQS")
@click.option("-o", "--output", metavar="DIR", required=True, help="Where the results go.")
@ends_option
@threads_option
@json_option
def command(
    directory: str,
    sequences: str,
    output: str,
    missing_ends: bool | None,
    threads: int | None,
    as_json: bool,
) -> None:
    """Add sequences to a saved result, and update its ancestors."""
    check_directory(output, [sequences])
    with progress_bar("add") as progress:
        result = add(
            directory,
            sequences,
            missing_ends=missing_ends,
            threads=threads or processors(),
            progress=progress,
        )
    notes(result.notes)
    save(result, output)
    print_result(summary(result), as_json)
