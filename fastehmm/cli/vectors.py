"""`fastehmm vectors`."""

import click

from ..io.output import replacing
from ..testing.scope import EXTREME_WEIGHTS, PAIR_QUESTIONS
from ..testing.vectors import check_answers, vector_lines

FAULTS_SHOWN = 5


@click.group("vectors")
def command() -> None:
    """Test an implementation in another language against the reference."""


@command.command("write")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="[default: standard output]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--size", type=click.IntRange(min=0), default=40, show_default=True, help="Random models."
)
def write_command(output: str, seed: int, size: int) -> None:
    """Write models, pairs of states and the expected answers, as JSON Lines."""
    with click.open_file("-", "wb") if output == "-" else replacing(output) as file:
        file.writelines(line.encode() for line in vector_lines(seed, size))


@command.command("check")
@click.argument("vectors")
@click.argument("answers")
@click.option(
    "--only",
    type=click.Choice([*PAIR_QUESTIONS, EXTREME_WEIGHTS]),
    multiple=True,
    help="Check just this part of the answers. Repeat it for more. [default: all]",
)
def check_command(vectors: str, answers: str, only: tuple[str, ...]) -> None:
    """Check ANSWERS, one JSON object a line, to the questions in VECTORS. Either may be -."""
    if vectors == answers == "-":
        raise click.UsageError("only one of the files can be standard input")
    questions, faults = check_answers(vectors, answers, only=only or None)
    if faults:
        more = len(faults) - FAULTS_SHOWN
        shown = "\n".join(faults[:FAULTS_SHOWN] + [f"and {more:,} more"] * (more > 0))
        summary = f"{len(faults):,} of {questions:,} answers are wrong or missing"
        raise click.ClickException(f"{summary}\n{shown}")
    click.echo(f"all {questions:,} answers are right")
