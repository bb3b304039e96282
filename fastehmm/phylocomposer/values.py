"""`(token ...)`, `(value ...)` and `(bit-value ...)`: the numbers behind the labels."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..errors import brief
from .bits import read_weight
from .syntax import Form

type Parameter = tuple[str, ...]
"""A label and its subscripts: `("beta",)`, `("pi", "A")` or `("Q", "A", "G")`."""

type Tokens = Mapping[str, int]
"""Each token's place in the alphabet."""


def read_tokens(form: Form | None) -> Tokens:
    if form is None:
        return {}
    nested = any(isinstance(item, Form) for item in form.items)
    tokens: dict[str, int] = {}
    for token in form.inner().atoms() if nested else form.atoms()[1:]:
        if token in tokens:
            raise form.error(f"the token {token} is listed twice")
        tokens[token] = len(tokens)
    return tokens


def check_token(token: str, tokens: Tokens, form: Form) -> None:
    if token not in tokens:
        cause = f"is not in (token ({' '.join(tokens)}))" if tokens else "needs a (token ...) form"
        raise form.error(f"the token {brief(token)} {cause}")


def parameters_of(label: str, subscripts: int, tokens: Sequence[str]) -> Iterator[Parameter]:
    return itertools.product([label], *[tokens] * subscripts)


def spell(parameter: Parameter) -> str:
    return parameter[0] if len(parameter) == 1 else f"({' '.join(parameter)})"


def read_values(
    forms: Iterable[Form], tokens: Tokens, subscripts: Mapping[str, int], notes: list[str]
) -> dict[Parameter, float]:
    values: dict[Parameter, float] = {}
    for form in forms:
        for assignment in form.arguments():
            if len(assignment.items) != 2:
                raise assignment.error(f"a {form.tag} is (label number) or ((label token) number)")
            name, number = assignment.items
            parameter = (name,) if isinstance(name, str) else tuple(name.atoms())
            if not isinstance(name, str) and len(parameter) < 2:
                raise assignment.error("a label in parentheses needs tokens as subscripts")
            weight = read_weight(number, assignment, in_bits=form.tag == "bit-value")
            label, *given = parameter
            if label not in subscripts:
                notes.append(assignment.describe(f"no transducer uses the label {label}"))
                continue
            if len(given) != subscripts[label]:
                raise assignment.error(f"{label} takes {subscripts[label]} subscripts")
            for token in given:
                check_token(token, tokens, assignment)
            if parameter in values:
                raise assignment.error(f"{spell(parameter)} already has a value")
            values[parameter] = weight
    return values
