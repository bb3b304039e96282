"""Files that 0.1.0 saved open whole. `saved/` has them, made from `examples/` and frozen."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import load_npz

import fastehmm
from fastehmm.io.text import read_text
from fastehmm.tracking import history
from support.accuracy import rows_in
from support.command import result_of, run

SAVED = Path(__file__).resolve().parent / "saved"
EXAMPLES = SAVED.parent / "examples"
FAMILY = EXAMPLES / "aligned.fa", "--tree", EXAMPLES / "family.nwk"
FITTED_TO = {
    **{f"models/{name}.json": FAMILY for name in ("tkf91", "h20", "affine", "compared", "printed")},
    "models/gtr.json": (SAVED / "aligned/alignment.fa", "--tree", EXAMPLES / "tree.nwk"),
    "aligned/summary.json": (SAVED / "aligned/alignment.fa", "--tree", SAVED / "aligned/tree.nwk"),
}
MODEL_KEYS = {
    *("indel", "ins_rate", "del_rate", "extension", "ins_extension", "del_extension"),
    *("root_length", "subst", "kappa", "frequencies", "exchangeabilities", "gamma"),
}
PAIR, INDELS = "(a:0.1,b:0.2)r;", ("--indel", "tkf91", "--ins-rate", 0.04, "--del-rate", 0.05)


def json_in(path):
    return json.loads(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [*FITTED_TO, "simulated/summary.json"])
def test_a_model_keeps_every_value(name, tmp_path):
    fastehmm.write_model(fastehmm.read_model(SAVED / name), tmp_path / "again.json")
    saved, again = json_in(SAVED / name), json_in(tmp_path / "again.json")
    keys = saved.keys() & MODEL_KEYS
    assert {"indel", "ins_rate", "del_rate", "subst"} <= keys
    assert {key: again[key] for key in keys} == {key: saved[key] for key in keys}


@pytest.mark.parametrize("name", FITTED_TO)
def test_a_model_gives_its_saved_likelihood(name):
    found = result_of("score", *FITTED_TO[name], "--model", SAVED / name)
    saved = json_in(SAVED / name)
    tolerance = 1e-6 if saved["exact"] else 0.01
    assert found["log_likelihood"] == pytest.approx(saved["log_likelihood"], abs=tolerance)


@pytest.mark.parametrize(
    "name",
    [
        *(f"aligned/{name}.fa" for name in ("alignment", "history", "samples/1", "samples/2")),
        *(f"simulated/{name}.fa" for name in ("alignment", "history")),
    ],
)
def test_rows_match_their_tree(name):
    path, folder = SAVED / name, SAVED / name.partition("/")[0]
    lines = path.read_text(encoding="utf-8").split()
    written = {header[1:]: row for header, row in zip(lines[::2], lines[1::2], strict=True)}
    family = fastehmm.read_family(path, folder / "tree.nwk", aligned=True)
    assert {family.tree.names[n]: row for n, row in family.sequences.items()} == written
    assert family.tree.names == ("node1", "node2", "ant", "bee", "cricket")
    assert family.tree.labels[1:] == (0.05, 0.1, 0.15, 0.25)


def test_a_directory_is_known_when_it_is_rerun_in_place(tmp_path):
    """Its files may be inputs, those that the new result lacks go, and a stranger's stay."""
    out = shutil.copytree(SAVED / "aligned", tmp_path / "out")
    (out / "mine.txt").write_text("kept")
    (out / "summary.json").touch()  # a checkout keeps no dates, and this is written last
    given = out / "alignment.fa", "--tree", out / "tree.nwk", "--model", out / "summary.json"
    done = run("reconstruct", *given, "-o", out)
    assert done.exit_code == 0, done.stderr
    assert not [*out.glob("samples/*"), *out.glob("columns.tsv")]
    assert (out / "mine.txt").read_text() == "kept"
    assert rows_in(out / "alignment.fa") == rows_in(SAVED / "aligned/alignment.fa")


def test_an_npz_export():
    path = SAVED / "exports/pair.npz"
    ehmm = fastehmm.load(path)
    assert ehmm.tree == fastehmm.parse_tree(PAIR)
    with np.load(path) as archive:
        np.testing.assert_array_equal(ehmm.state_array(), archive["states"])
    for each in (ehmm, fastehmm.compose(PAIR, fastehmm.TKF91(0.04, 0.05))):
        matrix = each.transition_matrix().toarray()
        np.testing.assert_allclose(matrix, load_npz(path).toarray(), rtol=1e-12)


@pytest.mark.parametrize("name", ["pair.tsv", "pair.dot", "pair.json", "pair.fst.txt"])
def test_exports_for_other_programs_are_written_as_before(name, tmp_path):
    def words_and_numbers(path):
        parts = re.split(r"(\d+\.\d+(?:e-?\d+)?)", path.read_text(encoding="utf-8"))
        return parts[::2], list(map(float, parts[1::2]))

    (tmp_path / "pair.nwk").write_text(PAIR)
    emissions = ("--subst", "hky", "--kappa", 3) * name.endswith((".json", ".txt"))
    result_of(
        "compose", "--tree", tmp_path / "pair.nwk", *INDELS, *emissions, "-o", tmp_path / name
    )
    words, numbers = words_and_numbers(SAVED / "exports" / name)
    assert words_and_numbers(tmp_path / name) == (words, pytest.approx(numbers, rel=1e-10))


def test_vectors(tmp_path):
    vectors, answers = SAVED / "vectors.jsonl.xz", tmp_path / "answers.jsonl"
    lines = map(json.loads, read_text(vectors).splitlines())
    right = [{"id": line["id"], **line["expected"]} for line in lines if "id" in line]

    def checked(given):
        answers.write_text("".join(f"{json.dumps(answer)}\n" for answer in given))
        return run("vectors", "check", vectors, answers)

    assert "all 5,305 answers are right" in checked(right).stdout
    assert "1 of 5,305 answers" in checked([*right[:-1], right[-1] | {"W": 7}]).stderr


def test_benchmark_results(tmp_path):
    (record,), (path,) = history.load(SAVED / "benchmarks"), SAVED.glob("benchmarks/results/*")
    saved, read = json_in(path), json.loads(json.dumps(record.as_json()))
    (verdict,), (read_verdict,) = saved.pop("benchmarks"), read["benchmarks"]
    del saved["version"]
    assert saved.items() <= read.items()
    assert verdict.items() <= read_verdict.items()
    done = run("benchmarks", "plot", "--store", SAVED / "benchmarks", "-o", tmp_path / "a.svg")
    assert done.exit_code == 0, done.stderr
    assert "test_kernel" in (tmp_path / "a.svg").read_text(encoding="utf-8")
