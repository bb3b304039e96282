"""report.html: one page that holds its own data, style and script."""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, BinaryIO

from ..history.results import Reconstruction
from . import scripts
from .data import FamilyData
from .sections import sections

_QUICKEST = 1


def write_report(result: Reconstruction, figures: Mapping[str, Any], file: BinaryIO) -> None:
    """`figures` are the result's summary."""
    data = FamilyData(result)
    before, after = _source("page.html").split("$data\n")
    parts = {"style": _source("page.css"), "version": figures["format_version"]}
    parts |= sections(result, figures, [*result.notes, *data.notes()])
    file.write(Template(before).substitute(parts).encode(errors="replace"))
    _embed("rows", data.rows(), file)
    description = json.dumps(data.description(), allow_nan=False, separators=(",", ":"))
    _embed("family", [description.encode()], file)
    script = "\n".join(_source(f"scripts/{name}.js") for name in scripts.ORDER)
    file.write(Template(after).substitute(script=script).encode())


@cache
def _source(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


def _embed(name: str, pieces: Iterable[bytes], file: BinaryIO) -> None:
    """One zlib stream, as lines of base64. No user's text can end the element from there."""
    file.write(f'<script type="application/octet-stream" id="{name}-data">\n'.encode())
    compressor = zlib.compressobj(_QUICKEST)
    for piece in pieces:
        if compressed := compressor.compress(piece):
            file.write(b64encode(compressed) + b"\n")
    file.write(b64encode(compressor.flush()) + b"\n</script>\n")
