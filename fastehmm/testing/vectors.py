"""Test vectors as JSON Lines, for implementations in other languages."""

import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import InputError
from ..io.text import FilePath, describe_path, read_text
from .answers import same
from .cases import Pair, suite

FORMAT = "fastehmm-vectors"
FORMAT_VERSION = 1
FACTORS = ("W", "X", "Y", "Z")
FIELDS = (*FACTORS, "allowed", "probability", "log_probability")
_DIGITS = 12  # well inside the tolerance, and short of where maths libraries differ

type Answer = dict[str, Any]


class Outcome(NamedTuple):
    """`faults` has a message for each wrong or missing answer."""

    questions: int
    faults: list[str]


def vector_lines(seed: int = 0, size: int = 40) -> Iterator[str]:
    """A header, then each model followed by its questions: the cases of `check_backend`."""
    cases = [case for group in suite(seed, size).values() for case in group]
    pairs = [list(case.every_pair()) for case in cases]
    header = {"format": FORMAT, "version": FORMAT_VERSION, "seed": seed, "size": size}
    yield _line(header | {"questions": sum(map(len, pairs))})
    asked = 0
    for number, case in enumerate(cases):
        transducers = [{"types": types, "weights": weights} for types, weights in case.transducers]
        yield _line({"model": number, "parents": case.parents, "transducers": transducers})
        model = case.build()
        for pair in pairs[number]:
            question = {"id": asked, "model": number, "src": pair[0], "dst": pair[1]}
            yield _line(question | {"expected": _expected(model, pair)})
            asked += 1


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record, allow_nan=False, separators=(",", ":")) + "\n"


def _expected(model: Any, pair: Pair) -> Answer:
    def rounded(value: float) -> float | None:
        return None if value == -math.inf else float(f"{value:.{_DIGITS}g}")

    return dict(zip(FACTORS, map(rounded, model.factors(*pair)), strict=True)) | {
        "allowed": model.allowed(*pair),
        "probability": rounded(model.probability(*pair)),
        "log_probability": rounded(model.log_probability(*pair)),
    }


def check_answers(vectors: FilePath, answers: FilePath) -> Outcome:
    """Compare answers, in any order, with the vectors. A malformed file raises `InputError`."""
    questions = _read_questions(vectors)
    answered: dict[int, str] = {}
    faults = []
    for place, record in _records(answers):
        if "format" in record:
            raise InputError(f"{place}: this is a file of vectors, not of answers")
        number = _id(place, record)
        if number not in questions:
            raise InputError(f"{place}: {describe_path(vectors)} has no question {number}")
        if number in answered:
            raise InputError(f"{place}: question {number} was answered at {answered[number]}")
        answered[number] = place
        asked, expected = questions[number]
        if wrong := list(_differences(expected, _answer(place, record))):
            faults.append(f"{place}: {'; '.join(wrong)} (id {number}, {asked})")
    faults += [
        f"{asked}: id {number} has no answer"
        for number, (asked, _) in questions.items()
        if number not in answered
    ]
    return Outcome(len(questions), faults)


def _differences(expected: Answer, got: Answer) -> Iterator[str]:
    for field in FIELDS:
        values = expected[field], got[field]
        if not same(field, *(-math.inf if value is None else value for value in values)):
            name = f"factor {field}" if field in FACTORS else field
            yield f"{name} is {json.dumps(got[field])}, expected {json.dumps(expected[field])}"


def _read_questions(path: FilePath) -> dict[int, tuple[str, Answer]]:
    """By id: each question's place and expected answer."""
    records, name = _records(path), describe_path(path)
    _, header = next(records, ("", {}))
    if header.get("format") != FORMAT:
        raise InputError(f"{name} does not start with the header of `fastehmm vectors write`")
    if header.get("version") != FORMAT_VERSION:
        version = json.dumps(header.get("version"))
        raise InputError(
            f"{name} has format version {version}: this fastehmm reads {FORMAT_VERSION}"
        )
    questions = {}
    for place, record in records:
        if "parents" in record:
            continue
        if (number := _id(place, record)) in questions:
            raise InputError(f"{place}: question {number} comes twice")
        if not isinstance(record.get("expected"), dict):
            raise InputError(f'{place}: "expected" must be an object')
        questions[number] = place, _answer(place, record["expected"])
    if len(questions) != header.get("questions"):
        promised = json.dumps(header.get("questions"))
        raise InputError(f"{name} holds {len(questions)} questions, but its header says {promised}")
    return questions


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


def _answer(place: str, record: dict[str, Any]) -> Answer:
    answer = {}
    for field in FIELDS:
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
