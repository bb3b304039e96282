"""`fit` on output directories, with trees by rule, and by family."""

import pytest

import fastehmm
from fastehmm import Parameters
from support.command import refusal_of, result_of
from support.tables import table

TREE = "((a:0.1,b:0.2):0.1,(c:0.1,d:0.3):0.1);"
MODEL = "--indel", "affine", "--subst", "jc69"
NAMES = "slow", "fast.v2"
FILES = [f"runs/{name}/alignment.fa" for name in NAMES] + [
    word for name in NAMES for word in ("--tree", f"runs/{name}/tree.nwk")
]


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "files", "trees", "runs/unfinished":
        (tmp_path / folder).mkdir(parents=True)
    for name, rate in zip(NAMES, (0.02, 0.2), strict=True):
        model = Parameters(indel="affine", ins_rate=rate, del_rate=rate, subst="jc69")
        fastehmm.save(truth := fastehmm.simulate(TREE, model, length=200), f"runs/{name}")
        fastehmm.write_alignment(truth, f"files/{name}.fa")
        (tmp_path / "trees" / f"{name}.nwk").write_text(TREE)


def test_every_way_to_name_the_families_gives_one_fit():
    expected = result_of("fit", *FILES, *MODEL)["log_likelihood"]
    for given in (
        ["runs"],
        ["runs/slow", "runs/fast.v2"],
        ["runs/slow", "files/fast.v2.fa", "--tree", "trees/slow.nwk"],
        ["runs", "--tree", "trees"],
        ["runs", "--tree", "{dir}/../trees/{stem}.nwk"],
        ["files", "--tree", "trees"],
        ["files", "--tree", "runs/{stem}/tree.nwk"],
    ):
        assert result_of("fit", *given, *MODEL)["log_likelihood"] == pytest.approx(expected)


def test_each_family_s_rates_are_those_that_it_has_alone():
    result_of("fit", "runs", "--by-family", "rates.tsv")
    fast, slow = lines = table("rates.tsv")
    assert list(slow.values())[:3] == ["slow", "4", "0.9"]
    assert float(slow["deletions_per_site_high"]) < float(fast["deletions_per_site_low"])
    for line in lines:
        alone = fastehmm.fit(f"runs/{line['family']}").estimates
        for name in "insertions_per_site", "del_rate", "del_extension":
            found = [float(line[name + end]) for end in ("", "_low", "_high")]
            assert found == pytest.approx(alone[name], rel=0.01)


def test_a_result_keeps_the_alphabet_that_it_was_given():
    rows = fastehmm.read_result("runs/slow").history.leaves()
    fastehmm.save(fastehmm.reconstruct(rows, TREE, Parameters(alphabet="protein")), "runs/peptide")
    assert fastehmm.fit("runs/peptide").model.alphabet == "protein"
    assert "runs/peptide was read as protein" in refusal_of("fit", "runs")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["runs", "-o", "runs/slow/summary.json"], "is an input"),
        (["runs", "--lengths", "runs/slow/tree.nwk"], "is an input"),
        (["files", "--tree", "trees", "--by-family", "trees/slow.nwk"], "is an input"),
        (["runs", "-o", "x", "--by-family", "x"], "-o would overwrite --by-family"),
        (["runs/unfinished"], "no file in runs/unfinished ends in"),
        (["files", "--tree", "runs"], "has no tree named"),
        (["files"], "holds no tree"),
    ],
)
def test_refusals(arguments, message):
    assert message in refusal_of("fit", *arguments)
