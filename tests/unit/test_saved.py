"""An output directory, read back."""

import json
import random
import shutil
from pathlib import Path

import pytest

import fastehmm
from fastehmm import EHMMError, InputError, Parameters, ancestor, read_result, save, substitutions
from fastehmm.io.results import summary
from support.reconstructions import AWKWARD_NAMES, small
from support.tables import table

RELEASED = Path(__file__).resolve().parents[1] / "released" / "saved"
TREE = "(((a:0.1,b:0.1)90.5:0.1,c:0.1)-1:0.1,d:0.2);"
RNA = {
    "d": "ACGU---UAUCCAGU",
    "b": "ACGUG?CUACCNAGU",
    "a": "acgugg-uacccagu",
    "c": "ACGU---UAC-----",
}
PROTEINS = {"a": "MKVLAAGIW*", "b": "MRVL--GLW*", "c": "MKILSXGLW-", "d": "MEVLSAGMF*"}
GENES = {
    "a": "ATGAAACTTGGGGATTGATTTAGA",
    "b": "ATGAAGCTCGAATGATTTTAA",
    "c": "atgcgatttggggantggttcta",
    "d": "ATGCGATTTGGCGACTGGTTC",
}
RESULTS = {
    "rna": lambda: fastehmm.reconstruct(RNA, TREE, samples=2, missing_ends=True),
    "stops": lambda: fastehmm.reconstruct(PROTEINS, TREE),
    "aligned": lambda: fastehmm.align(PROTEINS, effort=0.1, samples=2),
    "genes": lambda: fastehmm.align(GENES, TREE, Parameters(genetic_code=2), effort=0.1, samples=2),
    "one leaf": lambda: fastehmm.reconstruct({"a": "ACGT"}, "a;"),
    "simulated": lambda: fastehmm.simulate(TREE, Parameters(alphabet="rna"), length=20),
    "awkward names": lambda: small(AWKWARD_NAMES),
}


@pytest.mark.parametrize("name", RESULTS)
def test_what_is_read_is_saved_as_it_was(name, tmp_path):
    result = RESULTS[name]()
    save(result, tmp_path / "first")
    again = read_result(tmp_path / "first")
    assert (dict(again.history), again.history.tree) == (dict(result.history), result.history.tree)
    assert summary(again).items() >= summary(result).items()
    save(again, tmp_path / "second")
    for path in (tmp_path / "first").rglob("*.*"):
        other = tmp_path / "second" / path.relative_to(tmp_path / "first")
        if path.name in ("nodes.tsv", "substitutions.tsv"):  # from rounded probabilities now
            assert [[*row.values()][:6] for row in table(other)] == [
                [*row.values()][:6] for row in table(path)
            ]
        elif path.name not in ("report.html", "tree.nex", "summary.json"):
            assert other.read_bytes() == path.read_bytes(), path.name


def test_the_first_release_s_directories_open_and_can_be_upgraded(tmp_path):
    old = shutil.copytree(RELEASED / "aligned", tmp_path / "old")
    result = read_result(old)
    assert result.labels[1] == "0.95"
    assert (len(result.samples), len(result.events), result.facts) == (
        2,
        2,
        {"tree_estimated": False},
    )
    assert ancestor(old, mrca="ant,bee").sequence == result.history["node2"].replace("-", "")
    fresh = fastehmm.reconstruct(old / "alignment.fa", old / "tree.nwk", result.model)
    assert ancestor(old, "node1").altall() == ancestor(fresh, "node1").altall()
    for own, expected in zip(substitutions(old), substitutions(fresh), strict=True):
        assert own == pytest.approx(expected, abs=2e-3)
    save(result, old)
    for name in "history.fa", "posteriors.tsv", "columns.tsv", "samples/2.fa":
        assert (old / name).read_bytes() == (RELEASED / "aligned" / name).read_bytes()
    assert table(old / "nodes.tsv")[1]["label"] == "0.95"
    assert len(ancestor(RELEASED / "simulated", "node1").sequence) > 0


def test_saving_over_the_first_release_s_directory_removes_only_its_files(tmp_path):
    old = shutil.copytree(RELEASED / "aligned", tmp_path / "old")
    (old / "substitutions.tsv").write_text("mine")
    save(RESULTS["simulated"](), old)
    assert (old / "substitutions.tsv").read_text() == "mine"
    assert not (old / "events.tsv").exists()


def test_a_model_of_objects_must_be_given_again(tmp_path):
    model = Parameters(indel=fastehmm.Affine(0.1, 0.1, 0.5, 0.5, 15), subst=fastehmm.hky(3))
    save(result := fastehmm.reconstruct(RNA, TREE, model), tmp_path)
    assert ancestor(tmp_path, "node1").altall() == ancestor(result, "node1").altall()
    with pytest.raises(EHMMError, match="custom"):
        ancestor(tmp_path, "node1").samples(1)
    assert len(ancestor(read_result(tmp_path, model), "node1").samples(1)) == 1


def test_what_is_no_result_is_named(tmp_path):
    save(small(), tmp_path / "many" / "one")
    for folder, message in ("absent", "does not exist"), ("many", "name one, such as .*one"):
        with pytest.raises(InputError, match=message):
            read_result(tmp_path / folder)
    path = tmp_path / "many" / "one" / "summary.json"
    later = json.dumps(json.loads(path.read_text()) | {"format_version": 99})
    for text, message in (later, "version 99.*upgrade"), ("[", "not a summary"):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_result(path.parent)


def test_a_table_from_a_spreadsheet_reads_the_same(tmp_path):
    save(RESULTS["rna"](), tmp_path)
    before = ancestor(tmp_path, "node2").uncertain_sites(0.01)
    header, *lines = (tmp_path / "posteriors.tsv").read_text().splitlines()
    (tmp_path / "posteriors.tsv").write_text("\r\n".join([header, *lines[::-1]]), "utf-8-sig")
    assert ancestor(tmp_path, "node2").uncertain_sites(0.01) == before
    (tmp_path / "posteriors.tsv").write_text("\n".join([header, *lines[1:]]))
    with pytest.raises(InputError, match=r"posteriors\.tsv is not as fastehmm saved it"):
        read_result(tmp_path)


def test_damage_is_refused_in_a_message_or_harmless(tmp_path):
    save(RESULTS["aligned"](), tmp_path)
    draw, refused = random.Random(0), 0
    paths = sorted(path for path in tmp_path.rglob("*.*") if path.name != "report.html")
    for path in paths * 12:
        whole = path.read_bytes()
        start = draw.randrange(len(whole))
        piece = draw.choice([b"", b"\t", b"\n", b"-", b"9", b'"', b"nan", b"1e99"])
        path.write_bytes(whole[:start] + piece + whole[start + draw.choice([0, 1, 9, 9999]) :])
        try:
            substitutions(tmp_path)
            ancestor(tmp_path, "node1").uncertain_sites()
        except EHMMError:
            refused += 1
        path.write_bytes(whole)
    assert refused > 30
