"""`fastehmm benchmarks`."""

import json
from pathlib import Path

import click

from ..tracking import comparison, history
from ..tracking.plot import plot
from .options import note

_store = click.option(
    "--store",
    type=click.Path(file_okay=False, path_type=Path),
    default=".benchmarks/tracking",
    show_default=True,
    help="The folder of saved results and builds.",
)


@click.group("benchmarks")
def command() -> None:
    """Track the speed of a project that has pytest-benchmark tests."""


@command.command("compare")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True))
@click.option("--against", default="HEAD", show_default=True, metavar="REVISION")
@click.option("-k", "expression", default="", help="Select benchmarks, as pytest does.")
@click.option(
    "--threshold",
    type=click.IntRange(min=1),
    default=round(100 * comparison.THRESHOLD),
    show_default=True,
    metavar="PERCENT",
    help="The slowdown that fails.",
)
@click.option(
    "--sessions",
    type=click.IntRange(min=1),
    default=comparison.SESSIONS,
    show_default=True,
    help="Pairs of fresh processes. A suspect gets as many again.",
)
@click.option(
    "--allow-uncompared",
    is_flag=True,
    help="Do not fail for a benchmark that skips, or that runs only on one side.",
)
@click.option("--no-build-isolation", is_flag=True, help="Build with the tools installed here.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@_store
def compare_command(
    files: tuple[str, ...],
    against: str,
    expression: str,
    threshold: int,
    sessions: int,
    allow_uncompared: bool,
    no_build_isolation: bool,
    as_json: bool,
    store: Path,
) -> None:
    """Time the project in this folder beside a git revision, and fail if it is slower."""
    record = comparison.compare(
        Path.cwd(),
        against,
        [*files, "-k", expression],
        store,
        sessions=sessions,
        threshold=threshold / 100,
        isolated=not no_build_isolation,
        note=note,
    )
    click.echo(json.dumps(record.as_json()) if as_json else _table(record))
    for name, reason in record.left_out.items():
        note(f"not compared: {name}: {reason}")
    note(f"saved {history.save(record, store)}")
    if slower := [verdict.name for verdict in record.benchmarks if verdict.slower]:
        raise click.ClickException(f"over {threshold}% slower than {against}: {', '.join(slower)}")
    if record.left_out and not allow_uncompared:
        raise click.ClickException(
            f"not compared with {against}: {', '.join(record.left_out)}. "
            "Deselect with -k, or accept that with --allow-uncompared"
        )


@command.command("plot")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The picture: .svg, .png or .pdf. [default: history.svg in the store]",
)
@_store
def plot_command(output: Path | None, store: Path) -> None:
    """Draw the history of the saved results."""
    output = output or store / "history.svg"
    plot(history.load(store), output)
    note(f"saved {output}")


def _table(record: history.Record) -> str:
    lines = [f"{'base, µs':>12} {'now, µs':>12}  ratio  {'sessions':9}  {'':6}  benchmark"]
    lines += [
        f"{v.base_seconds * 1e6:12,.3f} {v.head_seconds * 1e6:12,.3f} {v.ratio:6.3f}  "
        f"{min(v.ratios):.2f}-{max(v.ratios):.2f}  {'SLOWER' if v.slower else 'ok':6}  {v.name}"
        for v in record.benchmarks
    ]
    return "\n".join(lines)
