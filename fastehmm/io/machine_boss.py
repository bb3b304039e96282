"""The .json export: a Machine Boss transducer."""

import json
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:
    from .two_tapes import Arc, TwoTapes

FORMAT_VERSION = 1


def write_machine_boss(machine: TwoTapes, file: BinaryIO) -> None:
    # The schema allows no extra key, but a state's id can be an object.
    header = {
        "format": "fastehmm",
        "version": FORMAT_VERSION,
        "input": machine.input_name,
        "output": machine.output_name,
    }
    for n, (name, arcs) in enumerate(machine.states()):
        transitions = [_transition(arc, machine.symbols) for arc in arcs]
        state = {"n": n, "id": [n, name] if n else header, "trans": transitions}
        file.write(b",\n" if n else b'{"state": [\n')
        file.write(json.dumps(state, allow_nan=False).encode())
    file.write(b"\n]}\n")


def _transition(arc: Arc, symbols: tuple[str, ...]) -> dict[str, Any]:
    tapes = (("in", arc.reads), ("out", arc.writes))
    labels = {tape: symbols[place] for tape, place in tapes if place is not None}
    return {"to": arc.target, **labels, "weight": arc.weight}
