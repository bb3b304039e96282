import copy
import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fastehmm.testing import Case
from fastehmm.testing.vectors import answer_of, check_answers
from support.command import refusal_of, run

EXAMPLE = Path(__file__).parents[2] / "examples" / "answer_vectors.py"
QUESTIONS = 12


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "vectors.jsonl"
    assert run("vectors", "write", "--seed", 7, "--size", 3, "-o", path).exit_code == 0
    return path


@pytest.fixture(scope="module")
def first_lines(whole):
    header, *records = map(json.loads, whole.read_text().split("\n", QUESTIONS + 2)[:-1])
    return [header | {"questions": QUESTIONS}, *records]


@pytest.fixture
def answers(first_lines):
    return [{"id": question["id"], **question["expected"]} for question in first_lines[2:]]


@pytest.fixture
def files(first_lines, tmp_path, monkeypatch):
    """Writes the two files, from records or raw lines, and gives the command that checks them."""
    monkeypatch.chdir(tmp_path)

    def write(answers, vectors=first_lines):
        for name, records in (("vectors", vectors), ("answers", answers)):
            lines = (r if isinstance(r, str) else json.dumps(r) for r in records)
            Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return "vectors", "check", "vectors", "answers"

    return write


def test_a_seed_gives_the_same_bytes_everywhere(whole):
    """If the cases change on purpose, so must the format's version."""
    assert hashlib.sha256(whole.read_bytes()).hexdigest()[:16] == "664fa068019ab257"


def test_the_kernels_answer_every_question(whole, tmp_path):
    answers = subprocess.check_output([sys.executable, EXAMPLE], input=whole.read_bytes())
    (tmp_path / "answers").write_bytes(answers)
    done = run("vectors", "check", whole, tmp_path / "answers")
    assert done.stdout == f"all {len(answers.splitlines()):,} answers are right\n"


def test_order_spelling_and_extra_keys_do_not_matter(files, answers):
    respelt = [a | {"id": float(a["id"]), "W": int(a["W"]), "note": "x"} for a in answers[::-1]]
    lines = [f"{json.dumps(answer)}\r" for answer in respelt]
    assert run(*files(["\ufeff", *lines, " "])).stdout == f"all {QUESTIONS} answers are right\n"


def test_a_wrong_factor_is_named(files, answers):
    line, answer = next((n, a) for n, a in enumerate(answers, 1) if a["X"])
    right, answer["X"] = answer["X"], answer["X"] * (1 + 1e-8)
    message = refusal_of(*files(answers))
    assert f"1 of {QUESTIONS} answers" in message
    assert (
        f"answers, line {line}: factor X is {answer['X']}, expected {right}, at node 0 (" in message
    )


def test_the_node_at_fault_is_named_among_several(whole, files):
    header, *records = map(json.loads, whole.read_text().splitlines())
    model = next(r for r in records if r.get("parents") == [-1, 0, 0])
    asked = [r for r in records if "id" in r and r["model"] == model["model"]]
    specs = copy.deepcopy([(t["types"], t["weights"]) for t in model["transducers"]])
    types, weights = specs[2]
    weights[types.index("W")][types.index("D")] /= 2
    ehmm = Case(model["parents"], specs).build()
    answers = [{"id": q["id"], **answer_of(ehmm, (q["src"], q["dst"]))} for q in asked]
    *_, vectors, given = files(answers, [header | {"questions": len(asked)}, model, *asked])
    faults = check_answers(vectors, given).faults
    assert len(faults) > 20
    for fault in faults:  # Y has node 1 too
        assert re.search(r": factor Y is \S+ expected \S+ at node 2 \(\w+ -> D5\) \(id", fault)


def test_only_some_fields_can_be_checked(files, answers, first_lines):
    only = "--only", "allowed", "--only", "factors"
    short = [{key: answer[key] for key in ("id", "allowed", *"WXYZ")} for answer in answers]
    assert run(*files(short), *only).exit_code == 0
    assert '"probability" is missing' in refusal_of(*files(short))
    assert "allowed is true" in refusal_of(*files([a | {"allowed": True} for a in short]), *only)
    assert "at least one method" in refusal_of(*files(short), "--only", "extreme_weights")
    header, model, *questions = first_lines
    arguments = files([], [header, model | {"group": "extreme_weights"}, *questions])
    assert run(*arguments, *only).stdout == "all 0 answers are right\n"
    assert "has no answer" in refusal_of(*arguments, *only, "--only", "extreme_weights")


def test_vectors_of_version_1_still_check(files, answers, first_lines):
    header, model, *questions = first_lines
    old = [header | {"version": 1}, {k: v for k, v in model.items() if k != "group"}, *questions]
    assert run(*files(answers, old)).exit_code == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"allowed": True}, "line 1: allowed is true, expected false"),
        ({"log_probability": -1e300}, "line 1: log_probability is -1e+300, expected null"),
        ({"Y": 10**400}, "line 1: factor Y is Infinity"),
        ({"Y": "1"}, 'line 1: "Y" must be a number, not "1"'),
        ({"Y": True}, '"Y" must be a number'),
        ({"Y": None}, '"Y" must be a number'),
        ({"allowed": 0}, '"allowed" must be true or false'),
        ({"log_probability": float("-inf")}, "line 1: -Infinity is not JSON"),
        ({"id": "0"}, '"id" must be'),
        ({"id": 1}, "line 2: question 1 was answered at answers, line 1"),
        ({"id": 99}, "has no question 99"),
        ('{"id": 0}', 'line 1: "W" is missing'),
        ('{"id": 0,', "line 1: expected one JSON object a line"),
        ("[]", "line 1: expected one JSON object a line"),
        ("", "vectors, line 3: id 0 has no answer"),
    ],
)
def test_bad_answers(files, answers, change, message):
    answers[0] = change if isinstance(change, str) else answers[0] | change
    assert message in refusal_of(*files(answers))


def test_bad_vectors(files, answers, first_lines):
    header, *rest = first_lines
    assert "does not start with the header" in refusal_of(*files(first_lines, answers))
    assert "not of answers" in refusal_of(*files(first_lines))
    assert "format version 3" in refusal_of(*files(answers, [header | {"version": 3}, *rest]))
    assert "no line before it has model 0" in refusal_of(*files(answers, [header, *rest[1:]]))
    for line, change, message in ((0, {"parents": 3}, "no model"), (1, {"src": [99]}, '"src"')):
        spoilt = [*rest[:line], rest[line] | change, *rest[line + 1 :]]
        assert re.search(f"line {line + 2}: .*{message}", refusal_of(*files([], [header, *spoilt])))
    assert "holds 11 questions" in refusal_of(*files(answers[:-1], first_lines[:-1]))
    assert "comes twice" in refusal_of(*files(answers, [*first_lines, rest[-1]]))
    assert f"{QUESTIONS} of {QUESTIONS} answers" in refusal_of(*files([]))
