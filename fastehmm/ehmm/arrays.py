"""Names for the array types, and what is done to many."""

from typing import Any, TypeAlias, TypeVar

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Integers: TypeAlias = np.ndarray[Any, np.dtype[np.integer[Any]]]
Bytes: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
Booleans: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

Array = TypeVar("Array", bound=np.ndarray[Any, Any])


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def summed_by(places: Integers, values: Floats, size: int) -> Floats:
    """The sum of the values at each place, as floats even where there are none."""
    return np.bincount(places, values, size).astype(float, copy=False)


def log_of(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)
