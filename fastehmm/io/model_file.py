"""Model files: one flat JSON object, as `fit --json` prints it."""

import json
import math
import reprlib
from collections import Counter
from typing import TYPE_CHECKING, Any

from ..errors import InputError, ModelError
from ..models.catalogue import ALPHABETS, INDEL_MODELS, VALUES
from ..models.notation import EQUAL
from ..models.parameters import Parameters
from ..models.values import Bounds
from .output import replacing
from .peer_models import peer_model
from .text import FilePath, describe_path, read_text

if TYPE_CHECKING:
    from ..history.results import Candidate, Fit

type Savable = Fit | Parameters

FORMAT_VERSION = 2
_VERSION = "format_version"
_NAMES = {"indel": tuple(INDEL_MODELS), "alphabet": tuple(ALPHABETS)}
_STRINGS = ("subst", "rate_model")
KEYS = (*_NAMES, *_STRINGS, "genetic_code", *VALUES)
_FIRST_MATRICES = ("jc69", "hky", "gtr", "lg", "wag", "jtt")  # of version 1
_REMARKS = ("comment", "description", "name", "note", "notes", "source")
_PRINTED = ("log_likelihood", "residue_log_likelihood", "exact", "sequences", "gradient")
_NOT_MODEL = (*_REMARKS, *_PRINTED)
_NEAR_MISS = 0.8  # of difflib's ratio


def fit_summary(fit: Fit) -> dict[str, Any]:
    """What a model file holds, fit for JSON."""
    estimates = fit.estimates.items()
    values = {_VERSION: FORMAT_VERSION, **fit.model.as_dict()}
    values |= {name: _finite(each.value) for name, each in estimates if name not in values}
    values |= {
        "intervals": {name: [_finite(each.low), _finite(each.high)] for name, each in estimates},
        **_standing(fit),
        "exact": bool(fit.exact),
    }
    if scales := list(map(_finite, fit.tree_scales)):
        values["tree_scale"] = scales if len(scales) > 1 else scales[0]
    if fit.candidates:
        values["candidates"] = [
            {"indel": each.indel, "subst": each.subst, "rate_model": each.rate_model}
            | {"gamma": bool(each.gamma), **_standing(each)}
            for each in fit.candidates
        ]
    return values


def write_model(model: Savable, path: FilePath) -> None:
    """Save a fit, or any values, for `read_model` and `--model`."""
    from ..history.results import Fit

    if not isinstance(model, Fit | Parameters):
        raise ModelError(f"write_model takes a Fit or Parameters, not {type(model).__name__}")
    parameters = model if isinstance(model, Parameters) else model.model
    for key in "indel", "subst":
        if not isinstance(value := getattr(parameters, key), str | None):
            raise ModelError(
                f"a model file holds only the built-in models, by name, and {key} is given "
                f"as {parameters.as_dict()[key]}"
            )
    try:
        for key, value in parameters.as_dict().items():
            _checked(key, value)
    except InputError as error:
        raise ModelError(f"cannot save the model: {error}") from None
    if isinstance(model, Parameters):
        values = {_VERSION: FORMAT_VERSION, **model.as_dict()}
    else:
        values = fit_summary(model)
    with replacing(path) as file:
        file.write(json.dumps(values, allow_nan=False).encode() + b"\n")


def read_model(path: FilePath) -> Parameters:
    """Read what `fit` writes, a result's summary.json, or some of their keys written by hand.

    Or the fitted model in IQ-TREE's report, or in RAxML-NG's `.bestModel`.
    """
    text = read_text(path)
    try:
        if not text.lstrip().startswith("{") and (model := peer_model(text)):
            return model
        # Whole numbers are read as floats, which have no limit of digits.
        return _parameters(json.loads(text, object_pairs_hook=_object, parse_int=float))
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno} is not JSON: {error.msg}"
        if not text.lstrip().startswith("{"):
            cause += "; nor is it an .iqtree report or a .bestModel"
    except RecursionError:
        cause = "it is nested too deeply"
    except (InputError, ModelError) as error:
        cause = str(error)
    raise InputError(f"cannot use {describe_path(path)} as a model: {cause}")


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _standing(fit: Fit | Candidate) -> dict[str, Any]:
    return {
        "log_likelihood": _finite(fit.log_likelihood),
        "free_parameters": int(fit.free_parameters),
        "aic": _finite(fit.aic),
        "bic": _finite(fit.bic),
    }


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, uses in Counter(key for key, _ in pairs).items():
        if uses > 1:
            raise InputError(f"the key {reprlib.repr(key)} appears {uses} times")
    return dict(pairs)


def _parameters(values: Any) -> Parameters:
    from . import summary  # whose version is the output directory's

    if not isinstance(values, dict):
        raise InputError('it must be one JSON object, such as {"indel": "tkf92", "del_rate": 0.03}')
    newest = summary.FORMAT_VERSION if values.get("program") == summary.PROGRAM else FORMAT_VERSION
    _check_version(version := values.get(_VERSION, 1.0), newest)
    _check_other_keys(values)
    given = {key: _checked(key, values[key]) for key in KEYS if values.get(key) is not None}
    # Only `write_model` leaves a version with nothing beside it: every value is open.
    if not given and list(values) != [_VERSION]:
        raise InputError(f"it sets none of {', '.join(KEYS)}")
    model = Parameters(**given)
    if version == 1 and model.subst in _FIRST_MATRICES and model.leaves_rates_open:
        return model.with_rate_model(EQUAL)  # which is what naming a matrix meant then
    return model


def _check_version(version: Any, newest: int) -> None:
    if not isinstance(version, float) or not version.is_integer() or version < 1:
        raise InputError(f"{_VERSION} must be a whole number from 1 up, not {_shown(version)}")
    if version > newest:
        raise InputError(
            f"it has the format version {version:g}, and this fastehmm reads {newest}: "
            "upgrade fastehmm"
        )


def _check_other_keys(values: dict[str, Any]) -> None:
    """A file with a version may hold other results. In one without, a strange key is a mistake."""
    from difflib import get_close_matches

    intervals = values.get("intervals")
    known = {*KEYS, _VERSION, *_NOT_MODEL, *(intervals if isinstance(intervals, dict) else ())}
    is_strict = _VERSION not in values
    for key in (key for key in values if key not in known):
        spelling = key.lower().replace("ertion", "").replace("etion", "").strip("- ")
        close = get_close_matches(spelling, [*KEYS, _VERSION], 1, 0.6 if is_strict else _NEAR_MISS)
        if close or is_strict:
            hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(KEYS)}"
            raise InputError(f"no model has the key {reprlib.repr(key)}; {hint}")


def _checked(key: str, value: Any) -> Any:
    if key in _NAMES:
        is_valid = isinstance(value, str) and value.lower() in _NAMES[key]
        expected = f"one of {', '.join(_NAMES[key])}"
    elif key in _STRINGS:
        is_valid, expected = isinstance(value, str), "a model's name"
    elif key == "genetic_code":
        is_valid = type(value) in (int, float) and value in range(1, 100)
        value, expected = int(value) if is_valid else value, "one of NCBI's numbers"
    elif not isinstance(kind := VALUES[key], Bounds) or (key, type(value)) == ("omega", list):
        is_valid = isinstance(value, list) and bool(value) and all(map(_is_amount, value))
        expected = "a list of finite numbers, each 0 or more"
    elif kind.high < math.inf:
        is_valid = _is_amount(value) and kind.low <= value < kind.high
        expected = f"a number from {kind.low:g} to below {kind.high:g}"
    elif key == "gamma":
        is_valid = value == "fit" or (_is_amount(value) and value > 0)
        expected = 'a finite number above 0, or "fit"'
    else:
        is_valid, expected = _is_amount(value), "a finite number, 0 or more"
    if not is_valid:
        raise InputError(f"{key} must be {expected}, not {_shown(value)}")
    return value


def _is_amount(value: Any) -> bool:
    return isinstance(value, float) and 0 <= value < math.inf


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
