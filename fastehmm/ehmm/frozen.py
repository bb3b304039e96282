"""Immutable values that compare, hash and pickle by their constructor's arguments."""

from typing import Any, NoReturn


class Frozen:
    """Subclasses set their fields with `_set` and list their arguments in `_arguments`."""

    def _arguments(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def _set(self, **fields: object) -> None:
        self.__dict__.update(fields)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Frozen) or type(other) is not type(self):
            return NotImplemented
        return self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash(self._arguments())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments()
