"""Reading phylocomposer files into the engine's objects."""

import gzip
import re

import numpy as np
import pytest
from hypothesis import given, strategies as st

import fastehmm
from fastehmm.phylocomposer import echo
from fastehmm.phylocomposer.reader import read_sources
from fastehmm.phylocomposer.syntax import Source
from support.models import balanced
from support.phylocomposer import DEFINITIONS, EXAMPLE, branch, rooted, tkf91_file

TEXT = EXAMPLE.read_text()


def read(text):
    return read_sources(Source("test", text))


def echoed(composition):
    return "".join([*echo.definitions(composition), *echo.tree_form(composition)])


def test_the_example_loads_as_an_ehmm():
    composition = fastehmm.read_phylocomposer(EXAMPLE)
    ehmm = composition.ehmm
    assert isinstance(ehmm, fastehmm.EHMM)
    assert ehmm.tree.names == ("$ancestor", "$left", "$right")
    assert (ehmm.count_states(), ehmm.count_transitions()) == (12, 69)
    assert ehmm.probability((0, 0, 0), (3, 3, 4)) == pytest.approx(0.8 * 0.9 * 0.9 * 0.9 * 0.1)
    assert composition.sequences[1] == list("RRYR")
    assert composition.sequences[2].tolist() == [[1, 0], [0.5, 0.5], [1, 0]]
    assert composition.emissions.tables[1][3].tolist() == [[0.9, 0.1], [0.2, 0.8]]
    assert composition.notes == ()


def test_a_file_of_tkf91_has_the_likelihood_of_the_built_in_model():
    tree, sequences = fastehmm.Tree(balanced(3), [0, 0.1, 0.2, 0.3, 0.4]), ["ACG", "AG", "CCGT"]
    composition = read(tkf91_file(tree, sequences))
    model = fastehmm.Model(fastehmm.compose(tree, fastehmm.TKF91(0.049, 0.05)), fastehmm.jc69())
    wanted = model.log_likelihood(dict(zip(tree.leaves, sequences, strict=True)))
    assert composition.model.log_likelihood(composition.sequences) == pytest.approx(wanted, 1e-12)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace(" ", "\N{NO-BREAK SPACE}").encode("utf-8-sig"),
        TEXT.replace("(token (R Y))", "(token R Y)").encode(),
        gzip.compress(TEXT.encode()),
    ],
    ids=["crlf", "cr", "bom and no-break spaces", "bare tokens", "gzip"],
)
def test_other_ways_to_save_a_file(tmp_path, saved):
    (path := tmp_path / "saved").write_bytes(saved)
    assert echoed(fastehmm.read_phylocomposer(path)) == echoed(read(TEXT))


def test_forbidden_transitions_are_split_by_a_wait_state_with_a_free_name():
    composition = read(
        """(branch (transducer T)) (value (a 0.25) (b 0.5))
        (transducer (name T) (state (name S) (type start)) (state (name E) (type end))
          (state (name S*) (type match))
          (transition (from S) (to S*) (label a)) (transition (from S) (to E) (label b))
          (transition (from S*) (to E)))"""
    )
    (transducer,) = composition.ehmm.transducers
    assert (transducer.types, transducer.names) == ("SEMWW", ("S", "E", "S*", "S*1", "S**"))
    steps = {(i, j): transducer.weights[i][j] for i, j in np.argwhere(transducer.matrix).tolist()}
    assert steps == {(0, 3): 1, (3, 2): 0.25, (3, 1): 0.5, (2, 4): 1, (4, 1): 1}
    assert len(composition.notes) == 2


def test_unused_and_missing_values_get_notes():
    unused, missing = read(TEXT.replace("(more 0.8)", "(mroe 0.8)")).notes
    assert "(mroe 0.8)" in unused
    assert missing.endswith("count as 1: more")


FAULTS = [
    ("(to E)))\n\n(transducer", "(to E))\n\n(transducer", "(name geometric)", "never closed"),
    ("(token (R Y))", "(token (R Y)))", "line 3", "closes nothing"),
    ("(token (R Y))", "token (R Y)", "'token'", "outside"),
    ("(token (R Y))", "(token (R R))", "(token (R R))", "twice"),
    ("(token (R Y))", "", "(sequence (R R Y R))", "needs a (token"),
    ("(token (R Y))", "(token (R Y)) (token (A))", "(token (A))", "only one"),
    ("(sequence (R R", "(sequnce (R R", "(sequnce", "expected one of"),
    ("(R R Y R)", "(R R A R)", "(sequence (R R A R))", "'A' is not in"),
    ("(R R Y R)", "R R Y R", "(sequence R R Y R)", "one list"),
    ("(R R Y R)", "(((R 1)))", "(sequence (((R 1))))", "only tokens"),
    ("(R R Y R))", "(R)) (profile (R))", "(profile (R))", "beside"),
    ("((R 0.5) (Y 0.5))", "((R 0))", "((R 0))", "above zero"),
    ("((R 0.5) (Y 0.5))", "(R 0.5)", "(R 0.5)", "pairs"),
    ("((R 0.5) (Y 0.5))", "((R 1) (R 2))", "((R 1) (R 2))", "twice"),
    ("(to $left)", "(from $x)", "(from $x)", "already named $ancestor"),
    ("(to $left)", "(to a b)", "(to a b)", "one word"),
    ("(to $left)", "left", "(branch left", "'left' stands"),
    ("(to $left)", "(state (M Q))", "(state (M Q))", "no state named Q"),
    ("(transducer geometric)", "", "(branch (to $ancestor)", "(transducer ...) is missing"),
    ("(transducer geometric)", "(transducer x)", "(transducer x)", "no transducer"),
    ("(name mutate)", "(name geometric)", "line 20", "already named"),
    ("(name D)", "(name M)", "(state (name M) (type delete))", "already has"),
    ("(type delete)", "(type start)", "(name D)", "its one start"),
    ("(type delete)", "(type erase)", "(type erase)", "none of"),
    ("(type end)", "(type wait)", "(name geometric)", "no end state"),
    ("(label swap)", "(label base)", "(name M)", "already labels an insert"),
    ("(label swap)", "(label sum)", "(label sum)", "operator"),
    ("(label keep)", "(label (a * b))", "(label (a * b))", "one word"),
    ("(label keep)", "(bit-value 2)", "(bit-value 2)", "a label"),
    ("(from W) (to M)", "(from W) (to I)", "(from W) (to I)", "type wait to type insert"),
    ("(from W) (to M)", "(from M) (to S)", "(from M) (to S)", "to type start"),
    ("(from W) (to M)", "(from W) (to D)", "(label lose)", "already has a transition"),
    ("(from W) (to M)", "(from W) (to Z)", "(to Z)", "no state named Z"),
    ("(more 0.8)", "(more 0,8)", "(more 0,8)", "a number"),
    ("(more 0.8)", "(more nan)", "(more nan)", "a number"),
    ("(more 0.8)", "(more -1)", "(more -1)", "negative"),
    ("(more 0.8)", "(more 1e999)", "(more 1e999)", "too large"),
    ("(more 0.8)", "(more)", "(more)", "(label number)"),
    ("(more 0.8)", "((more) 1)", "((more) 1)", "subscripts"),
    ("(more 0.8)", "(swap 1)", "(swap 1)", "takes 2 subscripts"),
    ("(more 0.8)", "(close 1)", "(close 1)", "already has a value"),
    ("(extend 1)", "(extend 5000)", "(extend 5000)", "1022 bits"),
]


@pytest.mark.parametrize(("right", "wrong", "form", "cause"), FAULTS)
def test_a_fault_is_named_with_its_form_and_line(right, wrong, form, cause):
    assert right in TEXT
    with pytest.raises(fastehmm.InputError, match=r"test, line \d+") as caught:
        read(TEXT.replace(right, wrong, 1))
    assert form in str(caught.value)
    assert cause in str(caught.value)


@pytest.mark.parametrize("text", ["", "; nothing", DEFINITIONS])
def test_a_tree_is_required(text):
    with pytest.raises(fastehmm.InputError, match="no tree"):
        read(text)


def test_depth_is_not_limited_by_the_stack():
    depth = 20_000
    composition = read(DEFINITIONS + "(branch (transducer mutate)" * depth + ")" * depth)
    assert read(echoed(composition)).tree.parents == tuple(range(-1, depth - 1))
    with pytest.raises(fastehmm.InputError, match="expected one of"):
        read("(" * 200_000 + ")" * 200_000)


WORDS = st.text(st.sampled_from("ab01t'\"\\[],.#%{}$:λ"), min_size=1, max_size=4)
WEIGHTS = st.just(0.0) | st.floats(1e-30, 1e30)


@given(
    tokens=st.lists(WORDS, min_size=2, max_size=2, unique=True),
    tape=WORDS,
    state=WORDS,
    weight=WEIGHTS,
    profile=st.lists(st.tuples(WEIGHTS, WEIGHTS).filter(any), max_size=4),
    space=st.sampled_from([" ", "\t", "\n", " ; a (comment\n"]),
)
def test_any_names_and_weights_survive_reading_and_printing(
    tokens, tape, state, weight, profile, space
):
    rows = "".join(f"((R {r!r}) (Y {y!r}))" for r, y in profile)
    text = rooted(branch("(to TAPE)", f"(profile ({rows}))")).replace("0.8", repr(weight), 1)
    names = {"R": tokens[0], "Y": tokens[1], "M": state, "TAPE": tape}
    text = re.sub(r"[^\s()]+", lambda word: names.get(word[0], word[0]), text).replace(" ", space)
    first = read(text)
    for composition in (first, read(echoed(first))):
        assert composition.tokens == tuple(tokens)
        assert composition.tree.names[1] == tape
        assert state in composition.ehmm.transducers[1].names
        assert composition.weight("more") == pytest.approx(weight, rel=1e-11, abs=0)
        np.testing.assert_allclose(
            composition.branches[1].profile, np.reshape(profile, (-1, 2)), rtol=1e-11
        )
    assert echoed(composition) == echoed(first)


@given(st.data())
def test_a_damaged_file_is_read_or_refused_by_line(data):
    words = re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", TEXT))
    places = st.integers(0, len(words) - 1)
    for place in data.draw(st.lists(places, min_size=1, max_size=3)):
        words[place] = data.draw(st.sampled_from(["", "()", "(())", "-1", *sorted(set(words))]))
    try:
        outcome = repr(read(" ".join(words)).ehmm)
    except fastehmm.InputError as error:
        outcome = str(error)
    assert outcome.startswith(("<joint EHMM", "<conditional EHMM", "test, line 1", "test: there"))
