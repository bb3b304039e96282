"""A result's alignment of the leaves, for other programs."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, NamedTuple

from ..errors import InputError, brief
from ..history.results import Reconstruction, Simulation
from ..models.alphabets import DNA, PROTEIN, Alphabet
from ..models.codons import Codons
from .output import replacing
from .result_files import fasta_title
from .text import FilePath
from .tree_writing import newick, quoted

type Result = Reconstruction | Simulation
_PHYLIP_NAME = 10  # characters, in the strict format


class _Leaf(NamedTuple):
    node: int
    name: str
    title: str
    """Its name and its description."""


def write_alignment(result: Result, path: FilePath, format: str = "fasta") -> None:
    """Write the leaves' rows as FASTA, PHYLIP, Nexus or Stockholm. `-` is standard output."""
    if not isinstance(result, Reconstruction | Simulation):
        raise InputError(f"write_alignment takes a Reconstruction, not {type(result).__name__}")
    if path == "-":
        sys.stdout.flush()
        write_rows(result, format, sys.stdout.buffer)
    else:
        with replacing(path) as file:
            write_rows(result, format, file)


def write_rows(result: Result, format: str, file: BinaryIO) -> None:
    history = result.history
    names = [history.names[n] for n in history.tree.leaves]
    check_format(format, names, result.alphabet)
    headers = result.headers if isinstance(result, Reconstruction) else {}
    if headers.keys() != set(names):
        headers = {name: name for name in names}
    leaves = [_Leaf(history.nodes[name], name, _title(name, headers[name])) for name in headers]
    file.writelines(line.encode() + b"\n" for line in FORMATS[format].lines(result, leaves))


def check_format(format: object, names: Iterable[str] = (), alphabet: Alphabet = DNA) -> None:
    """Refuses what the format cannot hold as it is."""
    if not isinstance(format, str) or format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}, not {brief(format)}")
    if format != "fasta" and alphabet not in (DNA, PROTEIN) and not isinstance(alphabet, Codons):
        raise InputError(f"only FASTA can hold the alphabet {alphabet.name}")
    for name in names:
        fasta_title(name)
        is_markup = format == "stockholm" and name.startswith(("#", "//"))
        if is_markup or (format in ("phylip", "stockholm") and name.split() != [name]):
            raise InputError(
                f"the {format} format cannot hold the name {brief(name)}: "
                "rename it, or choose fasta or nexus"
            )


def _title(name: str, header: str) -> str:
    """A header that is only the tree's name, with a space for `_`, is spelt as the tree has it."""
    return name if header.replace(" ", "_") == name.replace(" ", "_") else header


def _fasta(result: Result, leaves: list[_Leaf]) -> Iterator[str]:
    for leaf in leaves:
        yield fasta_title(leaf.title)
        yield result.history.text(leaf.node)


def _rows(result: Result, leaves: list[_Leaf], spell: Callable[[str], str] = str) -> Iterator[str]:
    width = max(_PHYLIP_NAME - 1, *(len(spell(leaf.name)) for leaf in leaves))
    return (f"{spell(leaf.name):{width}} {result.history.text(leaf.node)}" for leaf in leaves)


def _phylip(result: Result, leaves: list[_Leaf]) -> Iterator[str]:
    yield f"{len(leaves)} {len(result.history.text(0))}"
    yield from _rows(result, leaves)


def _nexus(result: Result, leaves: list[_Leaf]) -> Iterator[str]:
    kind = "protein" if result.alphabet == PROTEIN else "dna"
    if kind == "dna" and any("U" in result.history.text(leaf.node).upper() for leaf in leaves):
        kind = "rna"
    yield "#NEXUS\nbegin data;"
    yield f"  dimensions ntax={len(leaves)} nchar={len(result.history.text(0))};"
    yield f"  format datatype={kind} missing=? gap=-;\n  matrix"
    yield from _rows(result, leaves, quoted)
    yield "  ;\nend;"


def _stockholm(result: Result, leaves: list[_Leaf]) -> Iterator[str]:
    yield f"# STOCKHOLM 1.0\n#=GF NH {newick(result.history.tree)}"
    for leaf in leaves:
        if leaf.title != leaf.name:
            yield f"#=GS {leaf.name} DE {leaf.title.split(maxsplit=1)[-1]}"
    yield from _rows(result, leaves)
    yield "//"


class Format(NamedTuple):
    file_name: str
    lines: Callable[[Result, list[_Leaf]], Iterator[str]]


FORMATS = {
    "fasta": Format("alignment.fa", _fasta),
    "phylip": Format("alignment.phy", _phylip),
    "nexus": Format("alignment.nex", _nexus),
    "stockholm": Format("alignment.sto", _stockholm),
}
