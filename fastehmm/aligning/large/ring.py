"""The columns of a whole alignment, which come to be known from the root down."""

import numpy as np

from ...ehmm.arrays import Booleans, Integers


class Ring:
    """Each column has a number, and knows the next. 0 is no column, and comes before the first."""

    def __init__(self) -> None:
        self._following = [0]

    def numbered(self, is_known: Booleans, known: Integers) -> Integers:
        """The numbers of some columns, in order. A new one goes right after the one before it."""
        numbers, following = np.zeros(len(is_known) + 1, np.int32), self._following
        numbers[1:][is_known] = known
        for place in np.flatnonzero(~is_known).tolist():
            before, numbers[place + 1] = numbers.item(place), len(following)
            following.append(following[before])
            following[before] = len(following) - 1
        return numbers[1:]

    def first(self, width: int) -> Integers:
        return self.numbered(np.zeros(width, bool), np.empty(0, np.int32))

    def columns(self) -> Integers:
        """By number."""
        columns, number = np.zeros(len(self._following), np.int32), 0
        for column in range(len(columns) - 1):
            columns[number := self._following[number]] = column
        return columns
