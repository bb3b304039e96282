"""Immutable values that compare, hash and pickle by their constructor's arguments."""

from typing import Any, NoReturn


class Frozen:
    """Subclasses set their fields with `_set` and list their arguments in `_arguments`."""

    def _arguments(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def _set(self, **fields: object) -> None:
        self.__dict__.update(fields)

    def __setattr__(self, name: str, value: object) -> None:
        # As with a frozen dataclass, a user's subclass may have attributes of its own.
        if Frozen in type(self).__bases__ or name in self._fields():
            raise AttributeError(f"a {type(self).__name__} is immutable")
        super().__setattr__(name, value)

    def _fields(self) -> set[str]:
        own = next(base for base in type(self).__mro__ if Frozen in base.__bases__)
        return {*own.__annotations__, *dir(own)}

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
