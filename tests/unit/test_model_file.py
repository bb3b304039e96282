import json
import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

from fastehmm import TKF91, InputError, ModelError, hky
from fastehmm.history.results import Candidate, Estimate, Fit
from fastehmm.io.model_file import KEYS, fit_summary, read_model, write_model
from fastehmm.models.parameters import Parameters

AMOUNTS = st.floats(0, allow_infinity=False)
SHARES = st.floats(0, 1, exclude_max=True)
MODELS = st.fixed_dictionaries(
    {},
    optional={
        "indel": st.sampled_from(["tkf91", "tkf92", "h20", "affine", "mixture"]),
        "subst": st.sampled_from(["hky", "gtr", "lg"]),
        "alphabet": st.sampled_from(["DNA", "rna", "protein"]),
        "gamma": st.just("fit") | AMOUNTS.filter(bool),
        **dict.fromkeys(["ins_rate", "del_rate", "root_length", "kappa"], AMOUNTS),
        **dict.fromkeys(["extension", "ins_extension", "del_extension"], SHARES),
        **dict.fromkeys(["frequencies", "exchangeabilities"], st.lists(AMOUNTS, min_size=1)),
    },
)
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "m.json"


def read(path, text):
    path.write_text(text, encoding="utf-8")
    return read_model(path)


@given(MODELS)
def test_values_come_back_exactly(path, values):
    write_model(Parameters(**values), path)
    assert read_model(path) == Parameters(**values)


@given(st.dictionaries(st.sampled_from([*KEYS, "format_version", "intervals"]), JSON, max_size=2))
def test_any_json_is_read_as_written_or_refused_in_one_line(path, values):
    try:
        model = read(path, json.dumps(values))
    except InputError as error:
        (message,) = str(error).splitlines()
        assert "m.json" in message
    else:
        written = {key: values[key] for key in KEYS if values.get(key) is not None}
        assert model.as_dict() == json.loads(json.dumps(written), parse_int=float)
        assert not any(isinstance(value, bool) for value in written.values())


@pytest.mark.parametrize("version", [{}, {"format_version": 1}])
def test_no_slip_in_a_key_goes_unnoticed(path, version):
    for key in KEYS:
        slips = {key.upper(), f"--{key}", key + "s", key.replace("_", "-"), key.replace("_", "")}
        for i in range(len(key)):
            slips |= {key[:i] + key[i + 1 :], key[:i] + "q" + key[i + 1 :]}
            slips.add(key[:i] + key[i : i + 2][::-1] + key[i + 2 :])
        for slip in slips - {key}:
            with pytest.raises(InputError, match="did you mean"):
                read(path, json.dumps({**version, "root_length": 1, slip: 0.5}))


def test_a_fit_is_saved_as_it_is_printed(path):
    model = Parameters(indel="tkf91", ins_rate=0.1, del_rate=1 / 3, frequencies=np.full(4, 0.25))
    estimates = {"del_rate": Estimate(1 / 3, 0.2, math.inf), "del_rates": Estimate(4.0, 3.0, 5.0)}
    candidate = Candidate("tkf91", "hky", np.False_, np.float32(-7), np.int64(2), 18.0)
    candidate = candidate.with_more("equal", 14.0)
    fit = Fit(model, estimates, -7.0, np.True_, 2, [], [candidate])
    write_model(fit, path)
    standing = {"log_likelihood": -7, "free_parameters": 2, "aic": 18, "bic": 14}
    assert json.loads(path.read_text()) == fit_summary(fit)
    assert fit_summary(fit) == {
        "format_version": 2,
        **model.as_dict(),
        "del_rates": 4,
        "intervals": {"del_rate": [0.2, None], "del_rates": [3, 5]},
        "exact": True,
        **standing,
        "candidates": [
            {"indel": "tkf91", "subst": "hky", "rate_model": "equal", "gamma": False, **standing}
        ],
    }
    assert read_model(path) == model


def test_a_file_by_hand(path):
    text = '\ufeff{\r\n "comment": "mine", "indel": "H20", "ins_rate": 1, "gamma": null}\r\n'
    assert read(path, text) == Parameters(indel="h20", ins_rate=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1, column 1 is not JSON"),
        ("[1]", "one JSON object"),
        ("{}", "sets none of"),
        ('{"format_version": 1, "leaves": 3}', "sets none of"),
        ('{"format_version": 3, "ins_rates": 1}', "version 3.*upgrade"),
        ('{"format_version": true}', "whole number from 1 up, not true"),
        ('{"format_version": 1, "insertion_rate": 1}', "did you mean 'ins_rate'"),
        ('{"lambda": 0.1}', "no model has the key 'lambda'"),
        ('{"kappa": 1, "kappa": 2}', "'kappa' appears 2 times"),
        ('{"kappa": NaN}', "kappa must be a finite number, 0 or more, not NaN"),
        ('{"kappa": true}', "not true"),
        ('{"kappa": "2"}', 'not "2"'),
        pytest.param('{"kappa": ' + "9" * 5000 + "}", "not Infinity", id="long"),
        pytest.param('{"kappa": ' + "[" * 200_000, "nested too deeply|not JSON", id="deep"),
        ('{"extension": 1}', "below 1"),
        ('{"gamma": 0}', "above 0"),
        ('{"frequencies": [[1]]}', "list of finite numbers"),
        ('{"indel": "custom (Mine)"}', "one of tkf91, tkf92, h20, affine"),
    ],
)
def test_bad_files(path, text, message):
    with pytest.raises(InputError, match=message):
        read(path, text)


@pytest.mark.parametrize("values", [{"indel": TKF91(1, 2)}, {"subst": hky()}, {"kappa": math.nan}])
def test_what_could_not_be_read_is_not_written(path, values):
    path.write_text("earlier")
    with pytest.raises(ModelError, match=next(iter(values))):
        write_model(Parameters(**values), path)
    assert path.read_text() == "earlier"
