"""The `fastehmm` command."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from ..errors import EHMMError, brief
from ..version import __version__

COMMANDS = (
    "add",
    "align",
    "ancestor",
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

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"No such command {brief(args[0])}.{_suggestion(args[0])}")
        return super().resolve_command(ctx, args)

    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            with _unwinding_on_sigterm(), _whole_output():
                return super().main(*arguments, **options)
        except BrokenPipeError:
            sys.exit(1)  # the reader has all it wants
        except _Terminated:
            _fail("stopped by SIGTERM", 128 + signal.SIGTERM)
        except EHMMError as error:
            _fail(str(error))
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            _fail(f"{place}{error.strerror or error}")
        except MemoryError:
            _fail("the machine ran out of memory")


def _suggestion(word: str) -> str:
    import shlex
    from difflib import get_close_matches

    begun = [name for name in COMMANDS if word and name.startswith(word.lower())]
    close = begun or get_close_matches(word.lower(), [*COMMANDS, "--help", "--version"], 1)
    if os.path.isfile(word) or (os.path.isdir(word) and not close):
        return f" To align it: fastehmm align {shlex.quote(word)}"
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""


class _Terminated(BaseException):
    """SIGTERM's counterpart to `KeyboardInterrupt`."""


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Lets partial files be removed, as on Ctrl-C. A second signal ends the process at once."""

    def unwind(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        raise _Terminated

    with ExitStack() as stack:
        with suppress(ValueError):  # only the main thread can handle signals
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, unwind))
        yield


@contextmanager
def _whole_output() -> Iterator[None]:
    """Flushes standard output now: at exit, Python would report a failure with a traceback."""
    if sys.stdout is None:
        raise OSError("standard output is closed")
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError as error:
            with suppress(OSError):
                sys.stdout.close()
            error.filename = "standard output"
            raise


def _fail(message: str, status: int = 1) -> NoReturn:
    click.ClickException(message).show()
    sys.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fastehmm")
def main() -> None:
    """Fast, exact evolutionary HMMs: transducers composed on a phylogeny."""
    sys.set_int_max_str_digits(0)  # state counts are exact
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
