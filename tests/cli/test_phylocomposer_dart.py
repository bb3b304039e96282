"""`fastehmm phylocomposer` beside DART's recorded outputs, and beside the program itself."""

import math

import pytest

from support.phylocomposer import (
    EXAMPLE,
    assert_same,
    bits,
    branch,
    darts,
    forms,
    needs_dart,
    ours,
    rooted,
    tagged,
)

TEXT = EXAMPLE.read_text()
ROUNDING = 0.1  # bits: DART keeps thousandths of a bit, and adds them through a table
EXACT = {
    "fork_joint": -22.206477798481,
    "star_joint": -24.974869259204,
    "uncle_joint": -29.860663586711,
}


@pytest.mark.parametrize("name", ["aunt", "fork", "serial", *EXACT])
def test_recorded_outputs(shared, name):
    path = shared / "phylocomposer" / "composed" / name
    flags = ["-f", "-ml", "-e"] if name in EXACT else []
    output = ours(path.with_suffix(".sxpr").read_text(), "-nb", *flags)
    recorded = path.with_suffix(".out").read_text().partition("Warning:")[0]
    got, wanted = forms(output), forms(recorded)
    assert_same(got[:2], wanted[:2], 0.01)
    assert_same(got[2:], wanted[2:], ROUNDING)
    if name in EXACT:
        assert bits(output, "forward-bits") == pytest.approx(-EXACT[name] / math.log(2), abs=1e-8)


def test_every_example_reads_back(shared):
    paths = sorted((shared / "phylocomposer" / "examples").glob("*.sxpr"))
    assert paths
    for path in paths:
        output = ours(path.read_text())
        assert ours(output) == output


@needs_dart
def test_every_example_has_darts_composite(shared):
    for path in sorted((shared / "phylocomposer" / "examples").glob("*.sxpr")):
        text = path.read_text()
        assert_same(forms(ours(text, "-nb")), forms(darts(text, "-nb")), ROUNDING)


def comparable(output):
    """Without the best path, which may tie, or the insertions that DART counts only in part."""
    return [
        tuple(item for item in form if form[0] != "expected-count" or item[0][0] != "base")
        for form in forms(output)
        if form[0] != "viterbi-path"
    ]


CHERRY = branch("(state (M I D)) (sequence (R Y))"), branch("(state (M M)) (sequence (Y Y))")
FILES = {
    "example": TEXT,
    "split transitions": TEXT.replace(
        "(transition (from W) (to M)",
        """(transition (from I) (to M) (label lose)) (transition (from M) (to D))
        (transition (from S) (to E) (label open)) (transition (from W) (to M)""",
    ),
    "fixed below": rooted(branch(*CHERRY), branch("(sequence (R Y Y))")),
    "fixed beside": rooted("(sequence (R R))", *CHERRY, branch("(sequence (R Y Y))")),
    "fixed above": rooted(
        "(state (I I))", CHERRY[0], branch("(state (M M I))", branch("(sequence (R Y))"))
    ),
    "old paths": rooted("(old-state (I I))", *CHERRY).replace("(state (M M", "(old-state (M M"),
    "empty sequence": rooted(branch("(sequence ())"), branch("(sequence (Y))")),
}


@needs_dart
@pytest.mark.parametrize("name", FILES)
def test_the_whole_output_is_darts(name):
    outputs = (run(FILES[name], "-cp", "-a", "-ml", "-f", "-e", "-o") for run in (ours, darts))
    assert_same(*map(comparable, outputs), ROUNDING)


@needs_dart
@pytest.mark.parametrize("name", FILES)
def test_each_program_reads_the_others_output(name):
    wanted = bits(ours(FILES[name], "-f"), "forward-bits")
    for writer, reader in ((ours, darts), (darts, ours)):
        got = bits(reader(writer(FILES[name], "-ml", "-e"), "-f"), "forward-bits")
        assert got == pytest.approx(wanted, abs=ROUNDING)


@needs_dart
def test_a_fixed_history_has_darts_score_ancestor_and_alignment(tmp_path):
    text = rooted("(state (I I)) (reconstruct)", *CHERRY)
    outputs = [forms(run(text, "-nt", "-al", tmp_path / run.__name__)) for run in (ours, darts)]
    assert_same(*outputs, ROUNDING)
    assert tagged(outputs[0], "reconstruct")
    assert (tmp_path / "ours").read_text() == (tmp_path / "darts").read_text()


@needs_dart
def test_dart_leaves_out_a_fixed_root_beside_a_free_branch():
    text = rooted("(state (I I))", CHERRY[0], branch("(sequence (R Y))"))
    gap = bits(ours(text, "-f"), "forward-bits") - bits(darts(text, "-f"), "forward-bits")
    assert gap == pytest.approx(-math.log2(0.8 * 0.8 * 0.2 * 0.5 * 0.5), abs=ROUNDING)


@needs_dart
def test_dart_leaves_out_the_emission_weights_of_null_states():
    text = rooted(branch("(sequence ())")).replace("(lose 0.1)", "(lose 1)")
    text = text.replace("(type delete)", "(type delete) (label cost)")
    costly = text + "(value ((cost R) 0.5) ((cost Y) 0.5))"
    assert bits(darts(costly, "-f"), "forward-bits") == bits(darts(text, "-f"), "forward-bits")
    exact = 0.2 * 0.9 / (1 - 0.8 * 0.5 * 0.9)
    assert bits(ours(costly, "-f"), "forward-bits") == pytest.approx(-math.log2(exact))
