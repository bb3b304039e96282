"""S-expressions that remember where they stand, so that a message can name the faulty form.

An atom is any run of characters but space, parentheses and `;`. Lisp readers give quotes,
backslashes and square brackets a meaning, and they recurse, so they cannot read these files.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..errors import InputError, brief, shortened

_TOKEN = re.compile(r";[^\r\n]*|[()]|[^\s();]+")
_QUOTED_CHARACTERS = 70


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    def place(self, offset: int) -> str:
        return f"{self.name}, line {bisect_left(self._line_ends, offset) + 1}"

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self.text)]


class Form:
    """A parenthesised list. Its `tag` is its first item, if that is an atom."""

    __slots__ = ("items", "source", "start", "stop")

    def __init__(self, source: Source, start: int) -> None:
        self.items: list[Form | str] = []
        self.source, self.start, self.stop = source, start, len(source.text)

    @property
    def tag(self) -> str:
        return self.items[0] if self.items and isinstance(self.items[0], str) else ""

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.stop]

    def describe(self, cause: str) -> str:
        words = (word for word in _TOKEN.findall(self.text) if word[0] != ";")
        quoted = " ".join(words).replace("( ", "(").replace(" )", ")")
        if len(quoted) > _QUOTED_CHARACTERS:
            quoted = quoted[:_QUOTED_CHARACTERS] + "..."
        cause = " ".join(map(shortened, cause.split(" ")))  # It may repeat a word of any length.
        return f"{self.source.place(self.start)}: in {quoted}: {cause}"

    def error(self, cause: str) -> InputError:
        return InputError(self.describe(cause))

    def atom(self) -> str:
        """The x of `(tag x)`."""
        if len(self.items) != 2 or not isinstance(self.items[1], str):
            raise self.error(f"expected one word, as in ({self.tag} x)")
        return self.items[1]

    def inner(self) -> Form:
        """The list of `(tag (...))`."""
        if len(self.items) != 2 or not isinstance(self.items[1], Form):
            raise self.error(f"expected one list, as in ({self.tag} (x y z))")
        return self.items[1]

    def atoms(self) -> list[str]:
        atoms = [item for item in self.items if isinstance(item, str)]
        if len(atoms) < len(self.items):
            raise self.error("expected only words here, without inner parentheses")
        return atoms

    def arguments(self) -> list[Form]:
        """What follows the tag, all of it in parentheses."""
        for item in self.items[1:]:
            if isinstance(item, str):
                raise self.error(f"the word {brief(item)} stands where a (...) form should")
        return [item for item in self.items[1:] if isinstance(item, Form)]


class Fields:
    """Forms by tag. Tags in `once` may appear once, and those in `many` any number of times."""

    def __init__(self, forms: Iterable[Form], once: Iterable[str], many: Iterable[str] = ()):
        single = tuple(once)
        self._forms: dict[str, list[Form]] = {tag: [] for tag in (*single, *many)}
        for form in forms:
            if form.tag not in self._forms:
                raise form.error(f"expected one of {', '.join(self._forms)} here")
            earlier = self._forms[form.tag]
            if earlier and form.tag in single:
                place = earlier[0].source.place(earlier[0].start)
                raise form.error(f"only one ({form.tag} ...) is allowed; the first is at {place}")
            earlier.append(form)

    def all(self, tag: str) -> list[Form]:
        return self._forms[tag]

    def get(self, *alternatives: str) -> Form | None:
        found = [form for tag in alternatives for form in self._forms[tag]]
        if len(found) > 1:
            raise found[1].error(f"this cannot be given beside ({found[0].tag} ...)")
        return found[0] if found else None

    def required(self, tag: str, owner: Form) -> Form:
        if (form := self.get(tag)) is None:
            raise owner.error(f"({tag} ...) is missing")
        return form

    def atom(self, tag: str, default: str = "") -> str:
        form = self.get(tag)
        return default if form is None else form.atom()


def parse(source: Source) -> list[Form]:
    """The top-level forms."""
    top: list[Form] = []
    unclosed: list[Form] = []
    for match in _TOKEN.finditer(source.text):
        token = match[0]
        if token == "(":
            form = Form(source, match.start())
            (unclosed[-1].items if unclosed else top).append(form)
            unclosed.append(form)
        elif token[0] == ";":
            continue
        elif not unclosed:
            cause = "closes nothing" if token == ")" else "stands outside every (...) form"
            raise InputError(f"{source.place(match.start())}: {token[:40]!r} {cause}")
        elif token == ")":
            unclosed.pop().stop = match.end()
        else:
            unclosed[-1].items.append(token)
    if unclosed:
        raise unclosed[-1].error("this form is never closed: a ')' is missing")
    return top
