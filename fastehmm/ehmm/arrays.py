"""Names for the array types, and what is done to many."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type Floats = np.ndarray[Any, np.dtype[np.float64]]
type Integers = np.ndarray[Any, np.dtype[np.integer[Any]]]
type Rows = np.ndarray[tuple[int, int, *tuple[int, ...]], np.dtype[np.integer[Any]]]
type Bytes = np.ndarray[Any, np.dtype[np.uint8]]
type Booleans = np.ndarray[Any, np.dtype[np.bool_]]
type Sparse = csr_array  # an alias is lazy, so `inspect.signature` needs no SciPy


def read_only[Array: np.ndarray[Any, Any]](array: Array) -> Array:
    array.flags.writeable = False
    return array


def summed_by(places: Integers, values: Floats, size: int) -> Floats:
    """The sum of the values at each place, as floats even where there are none."""
    return np.bincount(places, values, size).astype(float, copy=False)


def log_of(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def extremes(values: Floats) -> tuple[float, float]:
    """The least and the most, or NaN if there is one. It beats `min` and `max` on few values."""
    if not values.size:
        return np.inf, -np.inf
    return values.item(values.argmin()), values.item(values.argmax())
