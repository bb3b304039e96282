"""The errors that bad input raises, under the names that `fastehmm` uses."""


class EHMMError(ValueError):
    """Bad input. `branch` is the branch at fault, where there is one."""

    def __init__(self, message: str, branch: int | None = None) -> None:
        super().__init__(message)
        self.branch = branch


class TreeError(EHMMError):
    """The tree is malformed."""


class TransducerError(EHMMError):
    """A transducer's types or weights are malformed."""


class StateError(EHMMError):
    """An argument is no collapsed state of this EHMM."""
