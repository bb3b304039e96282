"""What a result says of each node and branch: as tables, and as a tree for FigTree."""

import math
import re
from collections import Counter
from typing import BinaryIO

import numpy as np

from ..ehmm.arrays import Floats
from ..history.ancestor import Sureness
from ..history.node_cells import cells_by_node
from ..history.results import Reconstruction, Simulation
from ..history.spelling import GAP, MISSING
from ..history.substitutions import Changes
from ..models.codons import Codons
from ..trees.clades import counts_below
from .result_files import decimals
from .table import field
from .tree_writing import newick, quoted

type Figures = dict[str, list[str]]
"""By heading, a number for each node, or "" where it has none."""

_LINES_A_PIECE = 1 << 14
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_ENDS_A_VALUE = re.compile(r"""[\x00-\x1f\[\]{}"',=%]""")


def node_figures(result: Reconstruction | Simulation, changes: Changes | None) -> Figures:
    """A simulation has no `changes`."""
    history, tree = result.history, result.history.tree
    letters = (history.cells.row(n)[1].tobytes() for n in range(len(tree)))
    figures = {
        "leaves": list(map(str, counts_below(tree, tree.leaves))),
        "length": [str(len(own) - own.count(GAP) - own.count(MISSING)) for own in letters],
    }
    if isinstance(result, Simulation) or changes is None:
        return figures
    means, doubts = [""] * len(tree), [""] * len(tree)
    for n, cells in enumerate(cells_by_node(result)):
        if cells is not None:
            mean = (sureness := Sureness.of(cells, history.spelling)).mean
            means[n] = "" if math.isnan(mean) else decimals(mean)
            doubts[n] = str(np.count_nonzero(sureness.doubts()))
    events = Counter((event.node, event.kind) for event in result.events)
    return figures | {
        "mean_posterior": means,
        "uncertain_sites": doubts,
        "insertions": [str(events[name, "insertion"]) for name in history],
        "deletions": [str(events[name, "deletion"]) for name in history],
        "substitutions": list(map(str, np.bincount(changes.nodes, minlength=len(tree)).tolist())),
    }


def write_nodes(result: Reconstruction | Simulation, figures: Figures, file: BinaryIO) -> None:
    tree, names = result.history.tree, list(map(field, result.history))
    columns = {
        "node": names,
        "parent": ["", *(names[parent] for parent in tree.parents[1:])],
        "label": [field(label or "") for label in _former_labels(result)],
        "branch_length": ["" if own is None else repr(float(own)) for own in tree.labels],
        **figures,
    }
    for line in (columns, *zip(*columns.values(), strict=True)):
        file.write("\t".join(line).encode() + b"\n")


def write_annotated_tree(
    result: Reconstruction | Simulation, figures: Figures, file: BinaryIO
) -> None:
    """Nexus, with BEAST's comments. FigTree calls an inner node's name its `label`."""
    tree = result.history.tree
    figures = {"support": list(map(_value, _former_labels(result))), **figures}
    figures["residues"] = figures.pop("length")  # which FigTree would take for the branch's
    comments = [
        f"[&{','.join(f'{key}={value}' for key, value in zip(figures, own, strict=True) if value)}]"
        for own in zip(*figures.values(), strict=True)
    ]
    text = newick(tree, strict=True, comments=comments)
    taxa = "".join(f"    {quoted(result.history.names[n])}\n" for n in tree.leaves)
    file.write(
        f"#NEXUS\nbegin taxa;\n  dimensions ntax={len(tree.leaves)};\n"
        f"  taxlabels\n{taxa}  ;\nend;\n"
        f"begin trees;\n  tree history = [&R] {text}\nend;\n".encode()
    )


def _former_labels(result: Reconstruction | Simulation) -> list[str | None]:
    pairs = zip(result.labels, result.history, strict=True)
    return [None if label == name else label for label, name in pairs]


def _value(label: str | None) -> str:
    if not label or _NUMBER.fullmatch(label):
        return label or ""
    return f'"{_ENDS_A_VALUE.sub(lambda match: f"%{ord(match[0]):02X}", label)}"'


def write_substitutions(result: Reconstruction, changes: Changes, file: BinaryIO) -> None:
    names, symbols = list(map(field, result.history)), list(map(field, result.symbols))
    parents = result.history.tree.parents
    branches = [f"{name}\t{names[parent]}" for name, parent in zip(names, parents, strict=True)]
    header = "node parent column parent_site site parent_residue residue probability changed"
    meanings = ""
    if isinstance(result.alphabet, Codons):
        header, meanings = f"{header} parent_amino_acid amino_acid", result.alphabet.amino_acids
    file.write(header.replace(" ", "\t").encode() + b"\n")
    for start in range(0, len(changes.nodes), _LINES_A_PIECE):
        some = Changes._make(each[start : start + _LINES_A_PIECE] for each in changes)
        residues = some.parent_residues.tolist(), some.residues.tolist()
        fields = (
            map(branches.__getitem__, some.nodes.tolist()),
            *(
                map(str, (own + 1).tolist())
                for own in (some.columns, some.parent_sites, some.sites)
            ),
            *(map(symbols.__getitem__, own) for own in residues),
            *map(_texts, (some.probabilities, some.changed)),
            *(map(meanings.__getitem__, own) for own in residues if meanings),
        )
        file.write("\n".join(map("\t".join, zip(*fields, strict=True))).encode() + b"\n")


def _texts(probabilities: Floats) -> list[str]:
    distinct, which = np.unique(probabilities.round(4), return_inverse=True)
    return list(map(list(map(decimals, distinct.tolist())).__getitem__, which.tolist()))
