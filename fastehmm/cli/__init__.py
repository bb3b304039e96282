"""The `fastehmm` command."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from .. import __version__
from ..errors import EHMMError

COMMANDS = (
    "align",
    "benchmarks",
    "compose",
    "fit",
    "likelihood",
    "phylocomposer",
    "reconstruct",
    "score",
    "simulate",
    "vectors",
)


class _Commands(click.Group):
    """Imports a command only when it is called, and turns failures into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f".{cmd_name}", __name__).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except EHMMError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None
        except MemoryError:
            raise click.ClickException("the machine ran out of memory") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fastehmm")
def main() -> None:
    """Fast, exact evolutionary HMMs: transducers composed on a phylogeny."""
    sys.set_int_max_str_digits(0)  # state counts are exact
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
