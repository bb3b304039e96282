"""The transition matrix as a sparse acyclic circuit whose weights are the branches' own τ."""

from dataclasses import dataclass

import numpy as np

from ..errors import TooLargeError
from ..system.limits import require_memory
from . import _circuit
from ._states import StateSpace
from .arrays import Floats, Integers, read_only, summed_by
from .transducer import Transducer


@dataclass(frozen=True, eq=False)
class Circuit:
    """t(i, j) is the sum, over the paths from gate i to gate `outputs[j]`, of their weights.

    A row of `wires` is (source gate, target gate, index into `weights`), in an order fit for
    evaluation. `weights` is each branch's τ, flattened, end to end. The last gate has no wire.
    Gate i starts from row i of `states`.
    """

    states: Integers
    gates: int
    wires: Integers
    outputs: Integers
    weights: Floats

    def times(self, vector: Floats) -> Floats:
        """The matrix times a column vector."""
        gates = summed_by(self.outputs, vector, self.gates)
        _circuit.pull(self.wires, self.weights, gates)
        return gates[: len(vector)].copy()

    def transposed_times(self, vector: Floats) -> Floats:
        """A row vector times the matrix."""
        gates = np.zeros(self.gates)
        gates[: len(vector)] = vector
        _circuit.push(self.wires, self.weights, gates)
        return gates.take(self.outputs)


def build_circuit(
    space: StateSpace, states: Integers, transducers: tuple[Transducer, ...]
) -> Circuit:
    work, way_out = f"The operator on {len(states):,} states", "Use fewer leaves"
    require_memory(_circuit.level_bytes(space), work, way_out)
    order = np.argsort(states.view(f"V{states[0].nbytes}").ravel(), kind="stable")
    outputs = np.empty(len(states), np.int32)
    gates, ups, downs = _circuit.wire(space, states, order, outputs)
    require_memory(12 * (ups + downs) + 8 * gates, work, way_out)
    weights = np.concatenate([transducer.matrix.ravel() for transducer in transducers])
    if max(gates, len(weights)) >= 2**31:
        raise TooLargeError(f"{work} has {gates:,} gates, and the limit is 2**31. {way_out}.")
    wires = np.empty((ups + downs, 3), np.int32)
    if len(wires):
        _circuit.wire(space, states, order, outputs, wires, ups)
    leading = np.where(outputs < 0, gates, outputs).astype(np.intp)
    return Circuit(
        read_only(states), gates + 1, read_only(wires), read_only(leading), read_only(weights)
    )
