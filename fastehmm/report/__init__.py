"""report.html: one page that holds its own data, style and script."""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from string import Template
from typing import Any, BinaryIO

import numpy as np

from ..ehmm.arrays import Floats
from ..history.node_cells import cells_by_node
from ..history.results import Reconstruction
from ._pack import pack_cells, pack_letters
from .sections import sections

_QUICKEST = 1
_SCRIPTS = ("family.js", "words.js", "colours.js", "viewer.js", "controls.js")


def write_report(result: Reconstruction, figures: Mapping[str, Any], file: BinaryIO) -> None:
    """`figures` are the result's summary."""
    before, after = _source("page.html").split("$data\n")
    parts = {"style": _source("page.css"), "version": figures["format_version"]}
    parts |= sections(result, figures)
    file.write(Template(before).substitute(parts).encode())
    sizes: list[int] = []
    _embed("rows", _packed_rows(result, sizes), file)
    _embed("family", [json.dumps(_family(result, sizes), allow_nan=False).encode()], file)
    file.write(Template(after).substitute(script="\n".join(map(_source, _SCRIPTS))).encode())


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _embed(name: str, pieces: Iterable[bytes], file: BinaryIO) -> None:
    """One zlib stream, as lines of base64. No user's text can end the element from there."""
    file.write(f'<script type="application/octet-stream" id="{name}-data">\n'.encode())
    compressor = zlib.compressobj(_QUICKEST)
    for piece in pieces:
        if compressed := compressor.compress(piece):
            file.write(b64encode(compressed) + b"\n")
    file.write(b64encode(compressor.flush()) + b"\n</script>\n")


def _packed_rows(result: Reconstruction, sizes: list[int]) -> Iterator[bytes]:
    """Each node's letters and then its posteriors, whose sizes are added to `sizes`."""
    symbols, whole = result.history.spelling.letters_of(result.symbols), range(result.history.width)
    for n, (name, cells) in enumerate(zip(result.history, cells_by_node(result), strict=True)):
        letters = pack_letters(result.history.cells, n, result.extents.get(name, whole))
        posteriors = pack_cells(symbols, *cells) if cells else b""
        sizes += len(letters), len(posteriors)
        yield letters + posteriors


def _family(result: Reconstruction, sizes: list[int]) -> dict[str, Any]:
    history, confidence = result.history, result.confidence
    labels = zip(result.labels, history, strict=False)
    probabilities = _percentages(np.array([event.probability for event in result.events]))
    nearby = _percentages(np.array([event.nearby for event in result.events], float))
    return {
        "names": history.names,
        "labels": {n: label for n, (label, name) in enumerate(labels) if label and label != name},
        "parents": history.tree.parents,
        "lengths": [float(length or 0) for length in history.tree.labels],
        "columns": history.width,
        "symbols": result.symbols,
        "sizes": sizes,
        "events": [
            (history.nodes[e.node], int(e.kind == "insertion"), *map(int, e[2:5]), *chances)
            for e, *chances in zip(result.events, probabilities, nearby, strict=True)
        ],
        "confidence": confidence and [*map(_percentages, (confidence.columns, confidence.pairs))],
    }


def _percentages(probabilities: Floats) -> list[int]:
    """-1 stands for a value that is not defined."""
    whole: list[int] = np.nan_to_num(np.rint(100 * probabilities), nan=-1).astype(int).tolist()
    return whole
