"""The .dot and .svg exports: the state diagram."""

import io
from typing import BinaryIO

import numpy as np

from ..ehmm import EHMM
from ..errors import EHMMError, TooLargeError
from .table import matrix_rows, state_labels

FORMAT_VERSION = 1
SVG_LIMIT = 5_000  # transitions: past this a picture is slow to lay out, and unreadable
_LAYERED_LIMIT = 300  # Graphviz's layered layout takes minutes on dense graphs past this


def write_dot(ehmm: EHMM, file: BinaryIO) -> None:
    """Each state shows the leaves that it emits to; those that emit to none are dashed."""
    tree = ehmm.tree
    leaf_names = np.array([tree.names[n] or f"node {n}" for n in tree.leaves], object)
    emitted = ehmm.column(ehmm.state_array())[:, list(tree.leaves)]
    labelled = ehmm.count_transitions() <= _LAYERED_LIMIT
    lines = [
        f"// fastehmm state diagram, format {FORMAT_VERSION}",
        "digraph ehmm {",
        "  graph [rankdir=LR, outputorder=edgesfirst];",
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];',
        '  edge [color="#00000060", fontname=Helvetica, fontsize=9];',
    ]
    for i, (label, leaves) in enumerate(zip(state_labels(ehmm), emitted, strict=True)):
        if leaves.any():
            look = f'label="{dot_text(label)}\\n{dot_text(", ".join(leaf_names[leaves]))}"'
        else:
            look = f'label="{dot_text(label)}", style="rounded,filled,dashed"'
        lines.append(f"  {i} [{look}];")
    file.write("\n".join([*lines, ""]).encode())
    shown = "label" if labelled else "tooltip"
    for i, row in matrix_rows(ehmm):
        file.write("".join([f'  {i} -> {j} [{shown}="{p:.3g}"];\n' for j, p in row]).encode())
    file.write(b"}\n")


def write_svg(ehmm: EHMM, file: BinaryIO) -> None:
    import shutil
    import subprocess

    transitions = ehmm.count_transitions()
    if transitions > SVG_LIMIT:
        raise TooLargeError(
            f"A picture of {transitions:,} transitions is past the limit of {SVG_LIMIT:,}. "
            "Write .dot and lay it out yourself, or use fewer leaves."
        )
    program = shutil.which("dot")
    if program is None:
        raise EHMMError(
            "an .svg needs Graphviz's dot on the PATH: "
            "`apt install graphviz`, `brew install graphviz` or `conda install graphviz`"
        )
    source = io.BytesIO()
    write_dot(ehmm, source)
    layout = "-Kdot" if transitions <= _LAYERED_LIMIT else "-Kcirco"
    run = subprocess.run([program, layout, "-Tsvg"], input=source.getvalue(), capture_output=True)
    if run.returncode:
        raise EHMMError(f"Graphviz failed: {run.stderr.decode(errors='replace').strip()}")
    file.write(run.stdout)


def dot_text(text: str) -> str:
    """Graphviz reads entities and backslash escapes even inside quotes."""
    return text.replace("\\", "\\\\").replace("&", "&amp;").replace('"', '\\"')
