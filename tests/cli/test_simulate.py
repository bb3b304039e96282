import json

import pytest

from fastehmm.io.sequences import read_sequences
from support.command import refusal_of, result_of


@pytest.fixture
def simulate(tmp_path):
    (tmp_path / "t.nwk").write_text("((a:0.3,b:0.1):0.2,c:0.4)top;")
    return "simulate", "--tree", tmp_path / "t.nwk", "-o"


def test_a_summary_repeats_its_run(simulate, tmp_path):
    first, second, options = tmp_path / "1", tmp_path / "2", ("--length", 50, "--seed", 7)
    printed = result_of(*simulate, first, "--indel", "h20", "--subst", "hky", *options)
    assert printed == json.loads((first / "summary.json").read_text())
    assert printed == result_of(*simulate, second, "--model", first / "summary.json", *options)
    assert (first / "history.fa").read_bytes() == (second / "history.fa").read_bytes()
    rows = {record.id: record.row for record in read_sequences(first / "history.fa").records}
    assert list(rows) == ["top", "node1", "a", "b", "c"]
    assert len(rows["top"].replace("-", "")) == 50
    assert set(rows["a"]) <= set("ACGT-")


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--length", 10**15), "FASTEHMM_MAX_MEMORY"), (("--ins-rate", 2, "--del-rate", 1), "root")],
)
def test_a_refusal_writes_nothing(simulate, tmp_path, options, message):
    assert message in refusal_of(*simulate, tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()
