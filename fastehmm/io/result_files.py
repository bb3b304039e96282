"""The FASTA files and tables of a result."""

from typing import BinaryIO

import numpy as np

from ..errors import InputError, brief
from ..history.node_cells import cells_by_node
from ..history.results import Confidence, Reconstruction
from ..history.rows import Rows
from ..history.spelling import GAP
from ._posteriors import posterior_lines
from .table import field

_LINES_A_PIECE = 4096


def write_fasta(rows: Rows, file: BinaryIO) -> None:
    for n, name in enumerate(rows.names):
        file.write(f"{fasta_title(name)}\n{rows.text(n)}\n".encode())


def write_ancestors(rows: Rows, file: BinaryIO) -> None:
    """Without their gaps."""
    for n, name in enumerate(rows.names):
        if rows.tree.children[n]:
            file.write(f"{fasta_title(name)}\n{rows.between(n, 0, rows.width)}\n".encode())


def fasta_title(name: str) -> str:
    if "\n" in name or "\r" in name:
        raise InputError(f"the name {brief(name)} has a line break, which FASTA cannot hold")
    return f">{name}"


def write_events(result: Reconstruction, file: BinaryIO) -> None:
    history = result.history
    names = [field(name) for name in history]
    parents = [names[parent] if parent >= 0 else "" for parent in history.tree.parents]
    has_nearby = result.confidence is not None
    file.write(b"node\tparent\tevent\tfirst_column\tlast_column\tlength\tprobability\tresidues")
    file.write(b"\tnearby" * has_nearby + b"\n")
    for event in result.events:
        node, kind, first, last, length, probability = event
        nearby = "" if event.nearby is None else decimals(event.nearby)
        n = history.nodes[node]
        holder = n if kind == "insertion" else history.tree.parents[n]
        residues = history.between(holder, first, last + 1)
        file.write(
            f"{names[n]}\t{parents[n]}\t{kind}\t{first + 1}\t{last + 1}\t{length}\t"
            f"{decimals(probability)}\t{field(residues)}{f'\t{nearby}' * has_nearby}\n".encode()
        )


def write_posteriors(result: Reconstruction, file: BinaryIO) -> None:
    header = ["node", "column", "present", "residue", *map(field, result.symbols)]
    file.write("\t".join(header).encode() + b"\n")
    spelling = result.history.spelling
    tokens = [(t if spelling.is_plain else field(t)).encode() for t in spelling.tokens.tolist()]
    (_, _, presence, residues), is_certain = result.posteriors, None
    if result.certainty < 1:
        is_certain = np.minimum(presence, residues.max(axis=1)) >= result.certainty
    for name, cells in zip(result.history, cells_by_node(result), strict=True):
        if cells is None:
            continue
        letters, columns, places, _, _ = cells
        if is_certain is not None:
            is_listed = ~is_certain[places] | (letters == GAP)
            letters, columns, places = letters[is_listed], columns[is_listed], places[is_listed]
        for start in range(0, len(columns), _LINES_A_PIECE):
            piece = slice(start, start + _LINES_A_PIECE)
            entries = letters[piece], columns[piece], places[piece]
            tables = cells.presence, cells.residues
            file.write(posterior_lines(field(name).encode(), tokens, *entries, *tables))


def write_columns(confidence: Confidence, file: BinaryIO) -> None:
    file.write(b"column\tconfidence\tpair_confidence\n")
    shares = zip(confidence.columns.tolist(), confidence.pairs.tolist(), strict=True)
    for number, (whole, pairs) in enumerate(shares, 1):
        file.write(f"{number}\t{decimals(whole)}\t{decimals(pairs)}\n".encode())


def decimals(probability: float) -> str:
    return f"{probability:.4f}".rstrip("0").rstrip(".")
