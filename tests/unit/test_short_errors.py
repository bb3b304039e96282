"""Each argument of the public API, in turn, is large and wrong."""

import contextlib

import numpy as np
import pytest

import fastehmm as f
from fastehmm.errors import brief

LONGEST = 400
NEWICK = "(a:0.1,b:0.2);"
EHMM = f.compose(NEWICK, "tkf91")
MODEL = f.Model(EHMM, f.jc69())
ROOT = EHMM.transducers[0]
PAIR = {"a": "AC", "b": "AG"}
GIVEN = {"indel": "tkf91", "ins_rate": 0.04, "del_rate": 0.05, "subst": "hky", "kappa": 2.0}
GIVEN |= {"frequencies": [0.25] * 4, "gamma": None, "alphabet": "dna"}
FAMILY = {"tree": NEWICK, "model": f.Parameters(**GIVEN)}
STEP = {"src": (0, 0, 0), "dst": (3, 3, 4)}
RATES = {"ins_rate": 0.04, "del_rate": 0.05, "root_length": 5}

TABLES = [{"M": np.full((20, 20), 0.05), "I": np.full(20, 0.05)}] * 9
TEXT = "?" * 5000
WITHOUT_TEXT = [
    TABLES,
    np.full((30, 30), -0.5),
    [[np.full(500, -0.5)] * 4] * 4,
    (0, 0, tuple(range(2000))),
    (0, 0, 10**2000),
    -(10**2000),
    {tuple(range(2000)): TABLES},
    {"a": TABLES, "b": TABLES},
    f.Emissions(f.PROTEIN, TABLES),
]
LARGE = [*WITHOUT_TEXT, TEXT, [[TEXT]] * 3, [TEXT] * 3, {TEXT: "AC", "b": "AC"}]


def emitting(**arguments):
    return f.Model(EHMM, f.Emissions(**arguments))


def scored(**values):
    return f.score(PAIR, NEWICK, f.Parameters(**values))


def labelled(length, name="a"):
    return f.compose(f.Tree([-1, 0], [None, length], [None, name]))


def unusable(name):
    return labelled(-1, name)


def one_weight(weight):
    return f.Transducer("SE", [[weight, 0], [0, 0]])


def one_parent(parent):
    return f.Tree([-1, parent])


def one_entry(entry):
    return EHMM.probability((0, 0, 0), (3, 3, entry))


def in_a_batch(threads):
    return EHMM.probability(EHMM.state_array(), (0, 0, 0), threads=threads)


def failing(name):
    return f.compose(f.Tree([-1, 0], [None, 1e9], [None, name]), "h20")


COMPOSITE_CALLS = [
    (f.Tree, {"parents": [-1, 0, 0], "labels": None, "names": None}),
    (f.Transducer, {"types": ROOT.types, "weights": ROOT.weights, "names": None}),
    (one_weight, {"weight": 0}),
    (f.EHMM, {"tree": EHMM.tree, "transducers": EHMM.transducers}),
    (f.compose, {"tree": NEWICK, "model": "tkf91", "root": ROOT}),
    (labelled, {"length": 1}),
    (unusable, {"name": "a"}),
    (f.parse_tree, {"text": NEWICK}),
    (failing, {"name": "a"}),
    (one_parent, {"parent": 0}),
    (one_entry, {"entry": 4}),
    (in_a_batch, {"threads": 1}),
    (EHMM.factors, STEP),
    *(
        (getattr(EHMM, method), {"state": (0, 0, 0)})
        for method in ("is_state", "emitter", "state_names")
    ),
    *(
        (getattr(EHMM, each), {"states": [(0, 0, 0)]})
        for each in ("types", "column", "reads_input")
    ),
    (EHMM.probability, STEP),
    (EHMM.explain, STEP),
    (EHMM.index, {"state": (0, 0, 0)}),
    (EHMM.successors, {"src": (0, 0, 0)}),
    (EHMM.node, {"node": 0}),
    (EHMM.eliminate_null_states, {"observed": None}),
]
OTHER_CALLS = [
    (f.read_tree, {"path": "absent"}),
    (f.read_model, {"path": "absent"}),
    (f.pair_counts, {"pairs": [("AC", "AG")], "lengths": 1, "model": None, "threads": 1}),
    (f.pair_distances, {"pairs": [("AC", "AG")], "longest": 1}),
    (f.Flanked, {"core": f.indel_model(), "probability": 0.5, "extension": 0.5, "length": 9}),
    (MODEL.gradient, {"families": [PAIR], "threads": 1}),
    (f.Alphabet, {"symbols": "AB", "ambiguous": None, "aliases": None}),
    (f.TKF92, {**RATES, "extension": 0.5}),
    (f.H20, {**RATES, "ins_extension": 0.5, "del_extension": 0.5}),
    (f.indel_model, {"name": "tkf91", "mean_length": 5, "ins_rate": 0.04}),
    (f.jc69, {"alphabet": f.DNA}),
    (f.hky, {"kappa": 2, "frequencies": [0.25] * 4}),
    (f.gtr, {"exchangeabilities": [1] * 6}),
    (f.jc69().with_gamma, {"shape": 1, "categories": 4}),
    (f.SubstitutionModel, {"alphabet": f.DNA, "rate_matrix": 1 - 4 * np.eye(4), "rates": [1]}),
    (f.Model, {"ehmm": EHMM, "emissions": f.jc69()}),
    (emitting, {"alphabet": f.DNA, "tables": {}, "category_weights": [1]}),
    (MODEL.log_likelihood, {"sequences": PAIR, "band": None, "paths": None}),
    (MODEL.log_likelihoods, {"families": [PAIR], "threads": 1}),
    (MODEL.sample, {"sequences": PAIR, "count": 1, "seed": 0}),
    (MODEL.posteriors, {"sequences": PAIR, "threshold": 0.1}),
    (scored, GIVEN),
    (f.score, {"alignment": PAIR, **FAMILY, "beam": 10}),
    (f.simulate, {**FAMILY, "seed": 0, "length": 5}),
    (f.reconstruct, {"alignment": PAIR, **FAMILY, "samples": 0, "seed": 0, "progress": None}),
    (f.align, {"sequences": PAIR, **FAMILY, "samples": 0, "threads": 1}),
    (f.fit, {"alignments": PAIR, "trees": NEWICK, "model": FAMILY["model"], "threads": 1}),
]


def each_argument(calls):
    return pytest.mark.parametrize(
        ("function", "arguments", "name"),
        [
            pytest.param(function, arguments, name, id=f"{function.__name__}-{name}")
            for function, arguments in calls
            for name in arguments
        ],
    )


def check_messages(function, arguments, name, values, errors):
    messages = []
    for value in values:
        try:
            function(**arguments | {name: value})
        except errors as error:
            messages.append(str(error))
    assert messages
    assert [message[:200] for message in messages if len(message) > LONGEST] == []


@each_argument(COMPOSITE_CALLS)
def test_the_composite_refuses_in_its_own_short_words(function, arguments, name):
    check_messages(function, arguments, name, LARGE, f.EHMMError)


@each_argument(OTHER_CALLS)
def test_the_other_errors_are_short(function, arguments, name, tmp_path):
    # A record's name is shown whole.
    values = LARGE[:-1] if name.startswith(("alignment", "sequences")) else LARGE
    errors = ValueError, TypeError, AttributeError, LookupError, OverflowError
    with contextlib.chdir(tmp_path):
        check_messages(function, arguments, name, values, errors)


def test_a_small_value_is_shown_whole_and_an_array_by_its_shape():
    for value in (0.1, None, "a  b\n", (1, "x"), [0.25] * 4, "n" * 100):
        assert brief(value) == repr(value)
    assert brief([np.eye(20)]) == "[an array of shape (20, 20)]"
