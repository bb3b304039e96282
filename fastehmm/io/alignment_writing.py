"""A result's alignment of the leaves, for other programs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import BinaryIO, NamedTuple

from ..errors import InputError, brief
from ..history.results import Reconstruction, Simulation
from ..history.rows import Rows
from ..models.alphabets import DNA, PROTEIN, Alphabet
from ..models.codons import Codons
from .output import replacing
from .result_files import fasta_title
from .text import FilePath
from .tree_writing import newick, quoted

_PHYLIP_NAME = 10  # characters, in the strict format


class _Leaf(NamedTuple):
    node: int
    name: str
    title: str
    """Its name and its description."""


class LeafRows(NamedTuple):
    """What is written of a result. Its ancestors' rows are not read."""

    history: Rows
    alphabet: Alphabet
    headers: Mapping[str, str]

    @classmethod
    def of(cls, result: Reconstruction | Simulation) -> LeafRows:
        headers = result.headers if isinstance(result, Reconstruction) else {}
        return cls(result.history, result.alphabet, headers)

    def write(self, format: str, file: BinaryIO) -> None:
        history, headers = self.history, self.headers
        names = [history.names[n] for n in history.tree.leaves]
        check_format(format, names, self.alphabet)
        if headers.keys() != set(names):
            headers = {name: name for name in names}
        leaves = [_Leaf(history.nodes[name], name, _title(name, headers[name])) for name in headers]
        file.writelines(line.encode() + b"\n" for line in FORMATS[format].lines(self, leaves))


def write_alignment(
    result: Reconstruction | Simulation, path: FilePath, format: str = "fasta"
) -> None:
    """Write the leaves' rows as FASTA, PHYLIP, Nexus or Stockholm."""
    if not isinstance(result, Reconstruction | Simulation):
        raise InputError(f"write_alignment takes a Reconstruction, not {type(result).__name__}")
    with replacing(path) as file:
        LeafRows.of(result).write(format, file)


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


def _fasta(rows: LeafRows, leaves: list[_Leaf]) -> Iterator[str]:
    for leaf in leaves:
        yield fasta_title(leaf.title)
        yield rows.history.text(leaf.node)


def _rows(rows: LeafRows, leaves: list[_Leaf], spell: Callable[[str], str] = str) -> Iterator[str]:
    width = max(_PHYLIP_NAME - 1, *(len(spell(leaf.name)) for leaf in leaves))
    return (f"{spell(leaf.name):{width}} {rows.history.text(leaf.node)}" for leaf in leaves)


def _phylip(rows: LeafRows, leaves: list[_Leaf]) -> Iterator[str]:
    yield f"{len(leaves)} {len(rows.history.text(leaves[0].node))}"
    yield from _rows(rows, leaves)


def _nexus(rows: LeafRows, leaves: list[_Leaf]) -> Iterator[str]:
    kind = "protein" if rows.alphabet == PROTEIN else "dna"
    if kind == "dna" and any("U" in rows.history.text(leaf.node).upper() for leaf in leaves):
        kind = "rna"
    yield "#NEXUS\nbegin data;"
    yield f"  dimensions ntax={len(leaves)} nchar={len(rows.history.text(leaves[0].node))};"
    yield f"  format datatype={kind} missing=? gap=-;\n  matrix"
    yield from _rows(rows, leaves, quoted)
    yield "  ;\nend;"


def _stockholm(rows: LeafRows, leaves: list[_Leaf]) -> Iterator[str]:
    yield f"# STOCKHOLM 1.0\n#=GF NH {newick(rows.history.tree)}"
    for leaf in leaves:
        if leaf.title != leaf.name:
            yield f"#=GS {leaf.name} DE {leaf.title.split(maxsplit=1)[-1]}"
    yield from _rows(rows, leaves)
    yield "//"


class Format(NamedTuple):
    file_name: str
    lines: Callable[[LeafRows, list[_Leaf]], Iterator[str]]


FORMATS = {
    "fasta": Format("alignment.fa", _fasta),
    "phylip": Format("alignment.phy", _phylip),
    "nexus": Format("alignment.nex", _nexus),
    "stockholm": Format("alignment.sto", _stockholm),
}
