"""What makes a model object itself, as plain data that is the same in every process.

A pickle would not do: it lists a set in hash order, and has only the name of a class, whose code
its author may have changed.
"""

import sys
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any


def describe(model: object) -> Any:
    """Its values, and the code of its own classes with whatever that code names."""
    describer = _Describer(type(model))
    return [describer.describe(model), sorted(describer.definitions.values(), key=repr)]


class _Describer:
    def __init__(self, kind: type) -> None:
        self._packages = {_package(base.__module__) for base in kind.__mro__}
        self.definitions: dict[object, Any] = {}
        """Of named classes and functions, once each: they may all refer to each other."""

    def describe(self, value: Any, holders: tuple[int, ...] = ()) -> Any:
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            return repr(value)
        if id(value) in holders:
            return holders.index(id(value))
        if holders and isinstance(value, type | FunctionType) and "<" not in value.__qualname__:
            if value not in self.definitions:
                self.definitions[value] = None
                self.definitions[value] = [value.__qualname__, self.describe(value)]
            return value.__qualname__
        holders = (*holders, id(value))
        parts = [self.describe(part, holders) for part in self._parts(value)]
        if type(value) in (set, frozenset, dict):
            parts.sort(key=repr)
        return [type(value).__name__, *parts]

    def _parts(self, value: Any) -> Any:
        match value:
            case _ if type(value) in (list, tuple, set, frozenset):
                return value
            case _ if type(value) is dict:
                return value.items()
            case ModuleType():
                return [value.__name__]
            case type() | FunctionType() if self._is_library(value.__module__):
                return [value.__module__, value.__qualname__]
            case type():
                members = {k: v for k, v in vars(value).items() if not _is_bookkeeping(k, v)}
                return [value.__qualname__, value.__bases__, members]
            case FunctionType():
                defaults = value.__defaults__, value.__kwdefaults__
                return [value.__code__, defaults, dict(_named_by(value))]
            case CodeType():
                return [value.co_code, value.co_consts, value.co_names]
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
            case _ if hasattr(type(value), "__get__") and hasattr(value, "__wrapped__"):
                return [value.__wrapped__]  # a static method, a class method or a cache
        return self._parts_of_instance(value)

    def _parts_of_instance(self, value: Any) -> list[Any]:
        kind = type(value)
        attributes = {
            name: each
            for name, each in getattr(value, "__dict__", {}).items()
            if not isinstance(getattr(kind, name, None), cached_property)
        }
        own = {} if self._is_library(kind.__module__) else attributes
        if isinstance(value, Mapping | Set):
            return [kind, own, dict(value) if isinstance(value, Mapping) else set(value)]
        try:
            recipe = value.__reduce_ex__(4)
        except TypeError:  # a lock, say
            return [kind, own]
        if isinstance(recipe, str):
            return [kind, recipe]
        recipe = [list(part) if isinstance(part, Iterator) else part for part in recipe]
        if len(recipe) > 2 and recipe[2] is getattr(value, "__dict__", ()):
            recipe[2], own = attributes, {}
        return [own, *recipe]

    def _is_library(self, module: str | None) -> bool:
        package = _package(module or "")
        if package == "fastehmm" or package in sys.stdlib_module_names:
            return True
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        is_installed = "site-packages" in file or "dist-packages" in file
        return is_installed and package not in self._packages


def _package(module: str) -> str:
    return module.partition(".")[0]


def _is_bookkeeping(name: str, member: object) -> bool:
    """What Python adds to a class: its line number, its caches, its annotations."""
    if name.startswith(("_abc_", "__annotate")):
        return True
    return name.startswith("__") and not isinstance(member, FunctionType)


def _named_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The variables outside a function that it uses."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            if not name.startswith("__class"):
                yield name, cell.cell_contents
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        yield from (
            (n, function.__globals__[n]) for n in code.co_names if n in function.__globals__
        )
