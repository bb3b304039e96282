"""The transition matrix as a SciPy operator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from .arrays import Floats
from .circuit import Circuit


class TransitionOperator(LinearOperator):
    """Multiplies by the transition matrix, or its transpose, without building it."""

    def __init__(self, circuit: Circuit) -> None:
        super().__init__(np.float64, (len(circuit.outputs),) * 2)
        self._circuit = circuit

    def _matvec(self, vector: Any) -> Any:
        return _apply(self._circuit.times, vector)

    def _rmatvec(self, vector: Any) -> Any:
        return _apply(self._circuit.transposed_times, vector)


def _apply(product: Callable[[Floats], Floats], given: Any) -> Any:
    vector = np.asarray(given).ravel()
    if vector.dtype.kind == "c":
        return _apply(product, vector.real) + 1j * _apply(product, vector.imag)
    return product(vector.astype(float, copy=False))
