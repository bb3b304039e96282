"""`fastehmm phylocomposer`, with the flags as DART spells them."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..phylocomposer.reader import read_phylocomposer
from ..phylocomposer.report import Request, report
from ..version import __version__

# Replaced before parsing, so that the last flag wins over an earlier one that it overlaps.
_SHORTHANDS = {
    ("-nt", "--notrans", "-qq", "--hush"): ("--nobranch", "--nocomposite"),
    ("-f", "--forward"): ("--nforward", "0"),
    ("-s", "--sample"): ("--nforward", "1"),
    ("-help",): ("--help",),
}
_REFUSED = {
    "HMMoC is not supported: the built-in algorithms are compiled already, so leave it out": (
        "-hml --hmmoc-model -ha --hmmoc-adapter -hr --hmmoc-root -ht --hmmoc-tmp -hc --hmmoc-cache "
        "-hk --hmmoc-keep-tmp -hcx --hmmoc-cc-exec -hca --hmmoc-cc-args -hc2d --hmmoc-2d-banding "
        "-hc3d --hmmoc-3d-banding -hc4d --hmmoc-4d-banding -hrev --hmmoc-strict-reversible -hirrev"
    ),
    "Redelings-Suchard moves are not supported: -s draws from the exact posterior instead": (
        "-rs --redsuch -rsp --redsuch-propose -rsi --redsuch-inverse"
    ),
    "DART's diagnostic log is not supported: notes go to standard error, and -q hides them": (
        "-log -loghelp -logfile -logcopy -logtime -logxml -nologxml -logerr"
    ),
    "unnormalised peeled profiles are not supported: peeled-bits holds their scale": (
        "-nonp --nonormprof"
    ),
}
_FILE = click.Path(dir_okay=False, path_type=Path)


class _DartCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for cause, flags in _REFUSED.items():
            for flag in args:
                if flag.partition("=")[0] in flags.split():
                    raise click.UsageError(f"{flag}: {cause}", ctx)
        meanings = {flag: words for flags, words in _SHORTHANDS.items() for flag in flags}
        return super().parse_args(ctx, [word for arg in args for word in meanings.get(arg, [arg])])


def _switch(name: str, flags: str, text: str, default: bool = False) -> Callable[[Any], Any]:
    """DART turns a switch off with `no` before its name."""
    pairs = [f"{flag}/{'-' * flag.count('-', 0, 2)}no{flag.lstrip('-')}" for flag in flags.split()]
    return click.option(*pairs, name, default=default, help=text)


@click.command(
    "phylocomposer",
    cls=_DartCommand,
    epilog="\b\n"
    "-f, --forward   The same as -nf 0.\n"
    "-s, --sample    The same as -nf 1.\n"
    "-nt, --notrans  The same as -nb -noc.",
)
@click.argument("files", nargs=-1, metavar="[FILE]...")
@_switch("composite", "-c --composite", "Print the composite. [default: on]", default=True)
@click.option("-cd", "--compdot", "dot_file", type=_FILE, help="Write the composite for Graphviz.")
@_switch("composite_paths", "-cp --composite-path", "Print constrained subtrees' columns.")
@_switch("acyclic", "-a --acyclic", "Print the composite without its null states.")
@click.option(
    " /-nb", "--branch/--nobranch", "branches", default=True, help="Echo the input. [default: on]"
)
@click.option(
    "-al", "--alignment", "alignment_file", type=_FILE, help="Write the input as Stockholm."
)
@_switch("simulate", "-sim --simulate", "Draw a sequence and a path for every branch.")
@_switch("viterbi", "-ml -vit --viterbi", "Print the likeliest path and its score.")
@click.option(
    "-nf",
    "--nforward",
    "samples",
    type=click.IntRange(min=0),
    metavar="N",
    help="Print the Forward score and N sampled paths.",
)
@_switch("expect", "-e --expect", "Print the expected uses of each label.")
@_switch("optimal_accuracy", "-o --optacc", "Print the most accurate alignment.")
@click.option(
    "-rndseed", "seed", type=click.IntRange(min=0), default=1234567890, help="For -s, -nf and -sim."
)
@click.option("-rndtime", "seed_from_clock", is_flag=True, help="Take the seed from the clock.")
@click.option("-w/-q", "--warn/--quiet", "warn", default=True, help="Print notes. [default: on]")
@click.option("-np", "--normprof", is_flag=True, expose_value=False, hidden=True)
@click.version_option(__version__, "-v", "--version", prog_name="fastehmm")
def command(files: tuple[str, ...], seed_from_clock: bool, warn: bool, **options: Any) -> None:
    """Run a file of DART's phylocomposer. Without one, read standard input."""
    composition = read_phylocomposer(*files or ["-"])
    notes = list(composition.notes)
    if seed_from_clock:
        options["seed"] = time.time_ns() % 2**31
        notes.append(f"-rndseed {options['seed']} repeats this run")
    if options["expect"] and composition.paths:
        notes.append("expected counts leave out the constrained branches")
    text = report(composition, Request(**options))
    for note in notes if warn else ():
        click.echo(f"note: {note}", err=True)
    sys.stdout.writelines(text)
