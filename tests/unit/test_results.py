"""The directory that a result is saved in."""

import errno
import itertools
import json
import os
from dataclasses import replace

import numpy as np
import pytest

from fastehmm import Tree, reconstruct
from fastehmm.errors import InputError
from fastehmm.history.results import Estimate, Simulation
from fastehmm.io import results
from fastehmm.io.results import check_directory, save, summary
from fastehmm.io.sequences import read_sequences
from fastehmm.io.trees import read_tree
from fastehmm.models.alphabets import DNA, PROTEIN
from support.reconstructions import AWKWARD_NAMES, confidence_of, reconstruction_of, rows_of, small
from support.tables import table

SIMULATED = {"alignment.fa", "history.fa", "tree.nwk", "summary.json"}
SIMULATED |= {"ancestors.fa", "nodes.tsv", "tree_quoted.nwk", "tree.nex"}
RECONSTRUCTED = SIMULATED | {"events.tsv", "posteriors.tsv", "substitutions.tsv", "report.html"}
RECONSTRUCTED |= {"sites.tsv"}


def simulation():
    like = small()
    return Simulation(like.history, DNA, like.model, seed=3, labels=like.labels)


def sampled(count):
    other = rows_of(small().history.tree, ["AC"] * 5)
    return small(samples=[other] * count, confidence=confidence_of(6), seed=count)


def contents(folder):
    """Everything under a folder, hidden or not. A folder's value is False."""
    paths = folder.rglob("*")
    return {p.relative_to(folder).as_posix(): p.is_file() and p.read_bytes() for p in paths}


def records(path):
    return {record.header: record.row for record in read_sequences(path).records}


def test_the_files_of_a_reconstruction(tmp_path):
    result = small()
    save(result, tmp_path)
    files = contents(tmp_path)
    assert set(files) == RECONSTRUCTED
    assert files["alignment.fa"] == b">a\nACTGTA\n>b\n??-GTA\n>c\nA---T-\n"
    assert list(records(tmp_path / "history.fa").items()) == list(result.history.items())
    assert files["tree.nwk"] == b"((a:0.1,b:0.2)node1:0.3,c:0.4)top;\n"
    assert json.loads(files["summary.json"]) == summary(result)
    assert files["events.tsv"].startswith(
        b"node\tparent\tevent\tfirst_column\tlast_column\tlength\tprobability\tresidues\n"
    )
    events = table(tmp_path / "events.tsv")
    assert [float(event.pop("probability")) for event in events] == [
        round(event.probability, 4) for event in result.events
    ]
    assert [" ".join(event.values()) for event in events] == [
        "node1 top insertion 6 6 1 A",
        "a node1 insertion 3 3 1 T",
        "c top deletion 2 4 2 CG",
    ]
    save(small(), tmp_path / "again" / "deeper")
    assert contents(tmp_path / "again" / "deeper") == files


def test_a_real_reconstruction_is_saved_and_can_be_rerun_in_place(tmp_path):
    rows = {"a": "ACGUGG-UAC", "b": "ACGUG?CUAC", "c": "ACGU---UAC", "d": "ACGU---UAU"}
    result = reconstruct(rows, "(((a:0.1,b:0.1)90:0.1,c:0.1)90:0.1,d:0.2);", samples=2)
    save(result, tmp_path)
    assert records(tmp_path / "alignment.fa") == rows
    events = table(tmp_path / "events.tsv")
    assert [len(row["residues"]) for row in events] == [event.length for event in result.events]
    for row in table(tmp_path / "posteriors.tsv"):
        node, column = row["node"], int(row["column"]) - 1
        assert row["residue"] == result.history[node][column]
        assert float(row["present"]) == pytest.approx(result.presence(node)[column], abs=1e-4)
        assert float(row["U"]) == pytest.approx(result.residues(node)[column, 3], abs=1e-4)
    inputs = tmp_path / "alignment.fa", tmp_path / "tree.nwk"
    check_directory(tmp_path, inputs)
    assert reconstruct(*inputs).history == result.history


def test_samples_and_column_confidence(tmp_path):
    save(sampled(10), tmp_path)
    assert sorted(os.listdir(tmp_path / "samples")) == [f"{n:02}.fa" for n in range(1, 11)]
    assert records(tmp_path / "samples" / "10.fa") == dict.fromkeys(small().history, "AC")
    assert (tmp_path / "columns.tsv").read_text().splitlines()[:3] == [
        "column\tconfidence\tpair_confidence",
        "1\t0\t0",
        "2\t0.04\t0.2",
    ]


def test_the_summary():
    estimates = {"kappa": Estimate(np.float32(2.5), 1.0, np.inf)}
    facts = {"tree_estimated": np.True_, "scores": np.array([1, np.nan]), "leaves": "not ours"}
    figures = summary(replace(sampled(2), estimates=estimates, facts=facts, notes=("a note",)))
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures
    expected = {"format_version": 2, "leaves": 3, "columns": 6, "insertions": 2, "deletions": 1}
    expected |= {"kappa": 2.5, "intervals": {"kappa": [1.0, None]}, "r_hat": None, "chains": 2}
    expected |= {"tree_estimated": True, "scores": [1, None], "notes": ["a note"], "exact": True}
    expected |= {"log_likelihood": -1234.5, "seed": 2, "samples": 2, **small().model.as_dict()}
    assert {key: figures[key] for key in expected} == expected


def test_posteriors_are_written_as_python_would(tmp_path):
    result = reconstruction_of(
        rows_of(Tree([-1, 0, 0]), ["AC-" * 1700, *["ACD" * 1700] * 2]), PROTEIN
    )
    _, places, presence, table = result.posteriors
    places[-3:] = 0, 7, 19
    table[20:].flat[:10_005] = [*np.arange(10_001) / 10_000, np.nan, 1 + 1e-6, 4e-5, 0.99996]
    save(result, tmp_path)
    header, *lines = (tmp_path / "posteriors.tsv").read_text().splitlines()
    assert header.split("\t") == ["node", "column", "present", "residue", *PROTEIN.symbols]
    assert len(lines) == 5100
    for n in [*range(510), *range(4090, 4100), *range(5096, 5100)]:
        values = [presence[places[n]], *table[places[n]]]
        present, *residues = (f"{round(float(value), 4):g}" for value in values)
        assert lines[n].split("\t") == ["node1", str(n + 1), present, "AC-"[n % 3], *residues]


@pytest.mark.parametrize(
    "fault",
    [
        lambda cells: cells._replace(places=cells.places + 1),
        lambda cells: cells._replace(places=cells.places - 5),
        lambda cells: cells._replace(places=cells.places[1:]),
        lambda cells: cells._replace(presence=cells.presence[1:]),
        lambda cells: cells._replace(residues=cells.residues[:, 1:]),
        lambda cells: cells._replace(starts=cells.starts[1:]),
    ],
)
def test_posteriors_that_do_not_fit_are_refused(tmp_path, fault):
    with pytest.raises(InputError, match="the posteriors"):
        save(small(posteriors=fault(small().posteriors)), tmp_path / "new" / "out")
    assert not contents(tmp_path)


def test_names_stay_text(tmp_path):
    save(small(AWKWARD_NAMES), tmp_path)
    assert list(records(tmp_path / "history.fa")) == AWKWARD_NAMES
    assert list(read_tree(tmp_path / "tree.nwk").names) == AWKWARD_NAMES
    assert {row["node"] for row in table(tmp_path / "posteriors.tsv")} == set(AWKWARD_NAMES[:2])
    event = table(tmp_path / "events.tsv")[1]
    assert (event["node"], event["parent"]) == ("'" + AWKWARD_NAMES[2], AWKWARD_NAMES[1])
    with pytest.raises(InputError, match="line break"):
        save(small(["top", "x", "a\n>b", "b", "c"]), tmp_path)


def test_only_our_stale_files_go(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(sampled(10), ".")
    own = {"notes.txt", "samples/11.fa", "samples/7.fa", "samples/mine.fa"}
    for name in own:
        (tmp_path / name).write_text("mine")
    save(sampled(1), ".")
    kept = own | {"samples"}
    assert set(contents(tmp_path)) == RECONSTRUCTED | kept | {"samples/1.fa", "columns.tsv"}
    save(simulation(), ".")
    assert set(contents(tmp_path)) == SIMULATED | kept
    (tmp_path / "events.tsv").write_text("mine")
    save(simulation(), ".")
    assert (tmp_path / "events.tsv").read_text() == "mine"


def test_an_emptied_samples_folder_goes(tmp_path):
    save(sampled(2), tmp_path)
    save(small(), tmp_path)
    assert set(contents(tmp_path)) == RECONSTRUCTED


@pytest.mark.parametrize("text", ["", "[]", "\xff", '{"result": "reconstruction", "samples": 2}'])
def test_a_foreign_summary_removes_nothing(tmp_path, text):
    save(sampled(2), tmp_path)
    before = set(contents(tmp_path))
    (tmp_path / "summary.json").write_text(text, encoding="latin-1")
    save(simulation(), tmp_path)
    assert set(contents(tmp_path)) == before


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize("after_moving", [False, True])
def test_ctrl_c_at_any_move_changes_nothing(tmp_path, monkeypatch, earlier, after_moving):
    out, result, move = tmp_path / "new" / "out", sampled(1), os.replace
    if earlier:
        save(sampled(2), out)
    save(result, tmp_path / "expected")
    before, expected = contents(tmp_path), contents(tmp_path / "expected")
    whole = [expected, contents(out)]

    def interrupted_move(source, destination):
        nonlocal moves_left
        moves_left -= 1
        if moves_left or after_moving:
            move(source, destination)
        if (out / "summary.json").exists():
            assert {k: v for k, v in contents(out).items() if not k.startswith(".")} in whole
        if not moves_left:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted_move)
    for attempt in itertools.count(1):
        moves_left = attempt
        try:
            save(result, out)
            break
        except KeyboardInterrupt:
            assert contents(tmp_path) == before
    assert attempt > len(RECONSTRUCTED)
    assert contents(out) == expected


def test_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    def fill(result, figures, file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    save(simulation(), tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(results, "write_report", fill)
    with pytest.raises(OSError, match="No space") as error:
        save(sampled(2), tmp_path)
    assert error.value.filename == str(tmp_path / "report.html")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["file", "file/out", "taken", "link", "x" * 300, "no_samples"])
def test_unusable_directories(tmp_path, name):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "taken" / "tree.nwk" / "mine").mkdir(parents=True)
    (tmp_path / "link").symlink_to("nowhere")
    (tmp_path / "no_samples").mkdir()
    (tmp_path / "no_samples" / "samples").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"cannot save results in .*{name}"):
        check_directory(tmp_path / name, samples=True)
    with pytest.raises(OSError, match=name):
        save(sampled(1), tmp_path / name)
    assert contents(tmp_path) == before


def test_inputs_are_not_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tree.nwk").write_text("(a,b);")
    (tmp_path / "link.nwk").symlink_to("tree.nwk")
    check_directory("new/out", ["tree.nwk"])
    check_directory(".", [None, "-", __file__])
    assert set(contents(tmp_path)) == {"tree.nwk", "link.nwk"}
    for path in ("tree.nwk", tmp_path / "link.nwk"):
        with pytest.raises(InputError, match=f"would overwrite the input {path}"):
            check_directory(".", [path])

    save(simulation(), ".")
    check_directory(".", ["alignment.fa", "tree.nwk"])
    later = os.stat("tree.nwk").st_mtime + 60
    os.utime("tree.nwk", (later, later))
    with pytest.raises(InputError, match=r"the input tree\.nwk"):
        check_directory(".", ["alignment.fa", "tree.nwk"])
