"""Names for the array types."""

from typing import Any, TypeAlias, TypeVar

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Integers: TypeAlias = np.ndarray[Any, np.dtype[np.integer[Any]]]
Booleans: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

Array = TypeVar("Array", bound=np.ndarray[Any, Any])


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
