"""The .tsv export: one line a transition."""

from collections.abc import Iterator
from typing import BinaryIO

from ..ehmm import EHMM

FORMAT_VERSION = 1
_FORMULAS = ("=", "+", "-", "@")


def state_labels(ehmm: EHMM) -> list[str]:
    """Each state as its branches' state names, joined by commas."""
    names = [transducer.names for transducer in ehmm.transducers]
    return [
        ",".join(map(tuple.__getitem__, names, row, strict=True))
        for row in ehmm.state_array().tolist()
    ]


def matrix_rows(ehmm: EHMM) -> Iterator[tuple[int, Iterator[tuple[int, float]]]]:
    """Each source's index, with its (destination, probability) pairs."""
    matrix = ehmm.transition_matrix()
    for source, (start, stop) in enumerate(zip(matrix.indptr, matrix.indptr[1:], strict=False)):
        row = matrix.indices[start:stop].tolist(), matrix.data[start:stop].tolist()
        yield source, zip(*row, strict=True)


def field(text: str) -> str:
    """Text as one field of a table, which no reader splits and no spreadsheet runs."""
    text = guarded(text)
    return '"' + text.replace('"', '""') + '"' if set(text) & set('\t\r\n"') else text


def guarded(text: str) -> str:
    return "'" + text if text.startswith(_FORMULAS) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text.startswith(_FORMULAS, 1) else text


def write_tsv(ehmm: EHMM, file: BinaryIO) -> None:
    states = [f"{i}\t{field(label)}\t" for i, label in enumerate(state_labels(ehmm))]
    file.write(f"# fastehmm transitions, format {FORMAT_VERSION}\n".encode())
    file.write(b"source\tsource_state\tdestination\tdestination_state\tprobability\n")
    for source, row in matrix_rows(ehmm):
        start = states[source]
        file.write("".join([f"{start}{states[j]}{p!r}\n" for j, p in row]).encode())
