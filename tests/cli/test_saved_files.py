"""Files as people save them: each row of ../shared/inputs/cases.tsv gives its stated outcome."""

import csv
import functools
import math
import re
from pathlib import Path

import pytest

from support.command import refusal_of, result_of, run

TABLE = Path(__file__).resolve().parents[3] / "shared" / "inputs" / "cases.tsv"
LINES = TABLE.read_text(encoding="utf-8").splitlines() if TABLE.exists() else []
CASES = {row["case"]: row for row in csv.DictReader(LINES, delimiter="\t")}


def arguments_of(case):
    row = CASES[case]
    command = "score" if row["aligned"] == "yes" else "likelihood"
    tree = ("--tree", TABLE.parent / row["tree file"]) * (row["tree file"] != "-")
    return command, TABLE.parent / row["sequence file"], *tree, "--indel", "tkf91"


@functools.cache
def outcome_of(case):
    return result_of(*arguments_of(case))["log_likelihood"]


@pytest.mark.parametrize("case", CASES)
def test_files_as_people_save_them(case):
    row = CASES[case]
    expectation, _, word = row["expectation"].partition(":")
    if expectation == "refuse":
        assert word in refusal_of(*arguments_of(case))
        return
    assert math.isfinite(outcome_of(case))
    is_aligned, note = row["aligned"] == "yes", row["note"]
    clean = "clean_aln" if is_aligned else "clean"
    for other in [clean] if expectation == "same" else re.findall(r"\[equals:(\w+)\]", note):
        assert outcome_of(case) == pytest.approx(outcome_of(other), abs=1e-9)
    if re.search(">= " if is_aligned else "likelihood (is >= |>= protein_)clean", note):
        assert outcome_of(case) > outcome_of("protein_" * ("protein" in case) + clean)
    if is_aligned and "warn" in note:
        assert run(*arguments_of(case)).stderr.count("note: ") == 2
