import json

import pytest

from fastehmm.cli.options import Shared
from support.command import refusal_of, result_of

SAVED = "--indel h20 --ins-rate 0.02 --ins-extension 0.2 --del-extension 0.4 --gamma 0.7"


@pytest.fixture
def likelihood(tmp_path):
    (tmp_path / "s.fa").write_text(">a\nACGTT\n>b\nAGTC\n")
    (tmp_path / "t.nwk").write_text("(a:0.1,b:0.3);")
    return "likelihood", tmp_path / "s.fa", "--tree", tmp_path / "t.nwk"


@pytest.fixture
def model(tmp_path):
    values = {"indel": "h20", "ins_rate": 0.02, "ins_extension": 0.2, "del_extension": 0.4}
    values |= {"subst": "hky", "kappa": 5, "gamma": 0.7}
    (tmp_path / "m.json").write_text(json.dumps(values))
    return tmp_path / "m.json"


@pytest.mark.parametrize(
    ("options", "meaning"),
    [
        ("", f"{SAVED} --subst hky --kappa 5"),
        ("--indel H20 --subst hky --ins-rate 0.1", f"{SAVED} --subst hky --kappa 5 --ins-rate 0.1"),
        ("--subst jc69", SAVED),
        ("--subst jc69 --extension 0.1", "--indel h20 --ins-rate 0.02 --extension 0.1 --gamma 0.7"),
        ("--subst jc69 --del-extension 0", f"{SAVED} --del-extension 0"),
    ],
)
def test_options_override_a_model_file(likelihood, model, options, meaning):
    expected = result_of(*likelihood, *meaning.split())
    assert result_of(*likelihood, "--model", model, *options.split()) == expected


def test_a_printed_likelihood_serves_as_a_model(likelihood, model):
    model.write_text(json.dumps(first := result_of(*likelihood, "--indel", "affine")))
    assert result_of(*likelihood, "--model", model) == first


def test_refusals(likelihood, model):
    assert "is for --indel h20" in refusal_of(*likelihood, "--model", model, "--indel", "tkf92")
    assert "cannot read" in refusal_of(*likelihood, "--model", model.with_name("none.json"))
    assert "give a number" in refusal_of(*likelihood, "--gamma", "fit")
    assert "neither a number nor the word fit" in refusal_of(*likelihood, "--gamma", "x")


def test_nested_values_as_text(capsys):
    shared = Shared(model_file=None, clamp_lengths=False, seed=0, threads=1, as_json=False)
    shared.report(
        {
            "frequencies": [0.4, 0.6],
            "intervals": {"kappa": [1.5, None]},
            "candidates": [{"indel": "h20", "aic": 3}, {"indel": "tkf91", "aic": 4}],
            "notes": ["one, two", "three"],
            "failed": [],
        }
    )
    assert capsys.readouterr().out.splitlines() == [
        "frequencies\t0.4,0.6",
        "intervals.kappa\t1.5,unbounded",
        "candidates\tindel\taic",
        "candidates\th20\t3",
        "candidates\ttkf91\t4",
        "notes\tone, two",
        "notes\tthree",
    ]
