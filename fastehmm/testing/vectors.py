"""Test vectors as JSON Lines, for implementations in other languages."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..errors import InputError
from ..io.text import FilePath, describe_path, read_text
from .answers import same
from .cases import Case, Pair
from .diagnosis import Term, places, terms
from .scope import EXTREME_WEIGHTS, REFUSALS, checked_scope
from .suite import suite

FORMAT = "fastehmm-vectors"
FORMAT_VERSION = 2
"""Version 1 has the same form, with fewer cases."""
FACTORS = ("W", "X", "Y", "Z")
FIELDS = (*FACTORS, "allowed", "probability", "log_probability")
_DIGITS = 12  # well inside the tolerance, and short of where maths libraries differ

type Answer = dict[str, Any]


class Outcome(NamedTuple):
    """`faults` has a message for each wrong or missing answer, the most precise first."""

    questions: int
    faults: list[str]


class _Question(NamedTuple):
    place: str
    model: Any
    pair: Pair
    expected: Answer
    is_extreme: bool


def vector_lines(seed: int = 0, size: int = 40) -> Iterator[str]:
    """A header, then each model followed by its questions: the pairs of `check_backend`."""
    groups = suite(seed, size)
    cases = [(name, case) for name in groups if name != REFUSALS for case in groups[name]]
    lines, asked = [], 0
    for number, (group, case) in enumerate(cases):
        transducers = [{"types": types, "weights": weights} for types, weights in case.transducers]
        model = {"model": number, "group": group, "parents": case.parents}
        lines.append(_line(model | {"transducers": transducers}))
        built = case.build()
        for pair in case.every_pair():
            expected = answer_of(built, pair)
            if math.inf not in expected.values():  # which JSON cannot hold
                question = {"id": asked, "model": number, "src": pair[0], "dst": pair[1]}
                lines.append(_line(question | {"expected": expected}))
                asked += 1
    header = {"format": FORMAT, "version": FORMAT_VERSION, "seed": seed, "size": size}
    yield _line(header | {"questions": asked})
    yield from lines


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record, allow_nan=False, separators=(",", ":")) + "\n"


def answer_of(model: Any, pair: Pair) -> Answer:
    def rounded(value: float) -> float | None:
        return None if value == -math.inf else float(f"{value:.{_DIGITS}g}")

    return dict(zip(FACTORS, map(rounded, model.factors(*pair)), strict=True)) | {
        "allowed": model.allowed(*pair),
        "probability": rounded(model.probability(*pair)),
        "log_probability": rounded(model.log_probability(*pair)),
    }


def check_answers(
    vectors: FilePath, answers: FilePath, *, only: Iterable[str] | None = None
) -> Outcome:
    """Compare answers, in any order, with the vectors. A malformed file raises `InputError`."""
    scope = checked_scope(only)
    fields = [field for field in FIELDS if ("factors" if field in FACTORS else field) in scope]
    if not fields:
        raise InputError(f"the vectors ask for none of {', '.join(scope)}")
    listed = _read_questions(vectors)
    questions = {n: q for n, q in listed.items() if EXTREME_WEIGHTS in scope or not q.is_extreme}
    answered: dict[int, str] = {}
    given: dict[int, Answer] = {}
    for place, record in _records(answers):
        if "format" in record:
            raise InputError(f"{place}: this is a file of vectors, not of answers")
        number = _id(place, record)
        if number not in listed:
            raise InputError(f"{place}: {describe_path(vectors)} has no question {number}")
        if number in answered:
            raise InputError(f"{place}: question {number} was answered at {answered[number]}")
        answered[number] = place
        if number in questions:
            given[number] = _answer(place, record, fields)
    faults = [
        f"{answered[number]}: {fault} (id {number}, {questions[number].place})"
        for _, number, fault in sorted(_faults(questions, given))
    ]
    faults += [f"{q.place}: id {n} has no answer" for n, q in questions.items() if n not in given]
    return Outcome(len(questions), faults)


def wrong_fields(expected: Answer, got: Answer) -> list[str]:
    def number(value: float | None) -> float:
        return -math.inf if value is None else value

    return [key for key in got if not same(key, number(expected[key]), number(got[key]))]


def _faults(
    questions: dict[int, _Question], given: dict[int, Answer]
) -> Iterator[tuple[int, int, str]]:
    """For each wrong answer: how many nodes are suspect, its id and its message.

    A node is cleared if its term is part of some right answer that is not 0.
    """
    wrong = {number: wrong_fields(questions[number].expected, got) for number, got in given.items()}
    faulty = {id(questions[number].model) for number in wrong if wrong[number]}
    parts: dict[int, list[Term]] = {}
    cleared: set[tuple[int, str, Term]] = set()
    for number, got in given.items():
        _, model, pair, expected, _ = questions[number]
        if id(model) in faulty:
            parts[number] = terms(model, pair)
            for field in got:
                if expected[field] and field not in wrong[number]:
                    cleared.update((id(model), field, t) for t in _terms_in(field, parts[number]))
    for number in filter(wrong.get, wrong):
        _, model, _, expected, _ = questions[number]
        # A wrong factor explains a wrong product.
        fields = [field for field in wrong[number] if field in FACTORS] or wrong[number][:1]
        notes, count = [], 0
        for field in fields:
            members = _terms_in(field, parts[number])
            zeros = [term for term in members if term.is_zero]
            uncleared = [term for term in members if (id(model), field, term) not in cleared]
            suspects = [_named(model, term) for term in zeros or uncleared or members]
            count += len(suspects) or 1
            name = f"factor {field}" if field in FACTORS else field
            value, right = json.dumps(given[number][field]), json.dumps(expected[field])
            notes.append(f"{name} is {value}, expected {right}, at {places(suspects)}")
        yield count, number, "; ".join(notes)


def _terms_in(field: str, parts: list[Term]) -> list[Term]:
    return [term for term in parts if field not in FACTORS or term.factor == field]


def _named(model: Any, term: Term) -> str:
    types = model.transducers[term.node].types
    source, destination = (f"{types[psi]}{psi}" for psi in (term.source, term.destination))
    return f"{term.node} ({source} -> {destination})"


def _read_questions(path: FilePath) -> dict[int, _Question]:
    """By id."""
    records, name = _records(path), describe_path(path)
    _, header = next(records, ("", {}))
    if header.get("format") != FORMAT:
        raise InputError(f"{name} does not start with the header of `fastehmm vectors write`")
    if header.get("version") not in range(1, FORMAT_VERSION + 1):
        version = json.dumps(header.get("version"))
        raise InputError(
            f"{name} has format version {version}: this fastehmm reads up to {FORMAT_VERSION}"
        )
    questions: dict[int, _Question] = {}
    models: dict[str, tuple[Any, bool]] = {}
    for place, record in records:
        key = json.dumps(record.get("model"))
        if "parents" in record:
            models[key] = _model(place, record), record.get("group") == EXTREME_WEIGHTS
            continue
        if (number := _id(place, record)) in questions:
            raise InputError(f"{place}: question {number} comes twice")
        if not isinstance(record.get("expected"), dict):
            raise InputError(f'{place}: "expected" must be an object')
        if key not in models:
            raise InputError(f"{place}: no line before it has model {key}")
        model, is_extreme = models[key]
        expected = _answer(place, record["expected"], FIELDS)
        questions[number] = _Question(
            place, model, _pair(place, record, model), expected, is_extreme
        )
    if len(questions) != header.get("questions"):
        promised = json.dumps(header.get("questions"))
        raise InputError(f"{name} holds {len(questions)} questions, but its header says {promised}")
    return questions


def _model(place: str, record: dict[str, Any]) -> Any:
    try:
        specs = tuple((each["types"], each["weights"]) for each in record["transducers"])
        return Case(record["parents"], specs).build()
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{place}: this is no model: {error!r}") from None


def _pair(place: str, record: dict[str, Any], model: Any) -> Pair:
    try:
        return model._state(record.get("src"), '"src"'), model._state(record.get("dst"), '"dst"')
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None


def _records(path: FilePath) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        place = f"{describe_path(path)}, line {number}"
        try:
            record = _DECODER.decode(line)
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at column {error.colno}"
            raise InputError(f"{place}: expected one JSON object a line: {cause}") from None
        except (RecursionError, ValueError) as error:
            raise InputError(f"{place}: {error}") from None
        if not isinstance(record, dict):
            raise InputError(f"{place}: expected one JSON object a line")
        yield place, record


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not JSON; write the logarithm of 0 as null")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def _id(place: str, record: dict[str, Any]) -> int:
    number = record.get("id")
    if type(number) is not int and not (type(number) is float and number.is_integer()):
        raise InputError(f'{place}: "id" must be a question\'s number, not {json.dumps(number)}')
    return int(number)


def _answer(place: str, record: dict[str, Any], fields: Sequence[str]) -> Answer:
    answer = {}
    for field in fields:
        if field not in record:
            raise InputError(f'{place}: "{field}" is missing')
        value = answer[field] = record[field]
        if field == "allowed":
            wanted = None if isinstance(value, bool) else "true or false"
        elif type(value) in (int, float):
            wanted, answer[field] = None, float(str(value))  # no integer overflows as text
        else:
            wanted = None if value is None and field == "log_probability" else "a number"
        if wanted:
            raise InputError(f'{place}: "{field}" must be {wanted}, not {json.dumps(value)}')
    return answer
