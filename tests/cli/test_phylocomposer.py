"""`fastehmm phylocomposer`, on files of our own."""

import math
import subprocess
import sys
from collections import Counter

import pytest

import fastehmm
from support.command import run
from support.models import balanced
from support.phylocomposer import (
    DEFINITIONS,
    EXAMPLE,
    bits,
    branch,
    field,
    forms,
    ours,
    refusal,
    rooted,
    saved,
    tagged,
    tkf91_file,
    transitions,
)

TEXT = EXAMPLE.read_text()
LEFT = branch("(state (M I D)) (sequence (R Y))")
PARTLY_FIXED = rooted("(state (S I I W E))", LEFT, branch("(profile (((R 3) (Y 1))))"))
FIXED = rooted("(state (I I)) (reconstruct)", LEFT, branch("(state (D M)) (sequence (Y))"))
UNOBSERVED = rooted(branch(), branch())


def loaded(text):
    with saved(text) as path:
        return fastehmm.read_phylocomposer(path)


def tags(text):
    return [form[0] for form in forms(text)]


def test_states_have_their_tapes_and_pruning_formulas():
    output = ours(TEXT, "-nb")
    assert (
        " (state (name (I(M D))) (type ($ancestor $left)) "
        "(label (sum $ancestor ((base $ancestor) * (sum $left (swap $ancestor $left))))))\n"
    ) in output
    assert " (state (name (W(W W))) (type wait))\n" in output
    assert " (transition (from (W(W W))) (to (E(E E))))\n" in output


def evaluated(formula, composition):
    total, product = 0, 1
    for item in formula:
        if item == "+":
            total, product = total + product, 1
        elif item != "*":
            product *= (
                composition.weight(item) if isinstance(item, str) else evaluated(item, composition)
            )
    return total + product


TWO_WAITS = TEXT.replace(
    "(transition (from W) (to M)",
    """(state (name V) (type wait)) (transition (from M) (to V)) (transition (from V) (to M))
    (transition (from V) (to D) (label keep)) (transition (from I) (to M) (label lose))
    (transition (from W) (to M)""",
)


@pytest.mark.parametrize(
    "text", [TEXT, TWO_WAITS, tkf91_file(fastehmm.Tree(balanced(5), [0.1] * 9))], ids=len
)
def test_each_label_evaluates_to_its_bit_value(text):
    composition, printed = loaded(text), transitions(ours(text, "-nb"))
    for value, label in printed.values():
        weight = evaluated(label[0][0], composition) if label else 1
        assert value == pytest.approx(-math.log2(weight), abs=1e-8)
    if text != TWO_WAITS:
        assert len(printed) == composition.ehmm.count_transitions()


def test_states_that_cannot_reach_the_end_are_dropped_but_zero_values_are_not():
    stuck = TEXT.replace("(transition (from D) (to I) (label open))", "").replace(
        "(transition (from D) (to W) (label shut))", ""
    )
    assert "D" not in ours(stuck, "-nb")
    zero = transitions(ours(TEXT.replace("(lose 0.1)", "(lose 0)"), "-nb"))
    assert len(zero) == 69
    assert zero[forms("(S(S S))")[0], forms("(I(D D))")[0]][0] == math.inf


def test_the_acyclic_composite_keeps_rows_that_sum_to_one():
    totals = Counter()
    printed = transitions(ours(TEXT, "-nt", "-a"), "acyclic-composite-transducer")
    for (source, _), (value, _) in printed.items():
        totals[source] += 2**-value
    assert list(totals.values()) == pytest.approx([1] * 9)


@pytest.mark.parametrize("text", [TEXT, TWO_WAITS, PARTLY_FIXED, FIXED], ids=len)
def test_the_output_reads_back_to_the_same_output(text):
    flags = ["-a", "-cp", *(["-ml", "-s", "-e", "-o"] if text != FIXED else [])]
    first = ours(text, *flags)
    assert ours(first, *flags) == first


@pytest.mark.parametrize("text", [TEXT, PARTLY_FIXED], ids=len)
def test_scores_are_those_of_the_whole_model(text):
    composition, output = loaded(text), ours(text, "-nt", "-ml", "-f")
    arguments = {"sequences": composition.sequences, "paths": composition.paths}
    best = composition.model.viterbi(**arguments).viterbi_score
    total = composition.model.log_likelihood(**arguments)
    assert bits(output, "viterbi-bits") == pytest.approx(-best / math.log(2), abs=1e-8)
    assert bits(output, "forward-bits") == pytest.approx(-total / math.log(2), abs=1e-8)


def test_a_fixed_history_has_the_score_and_the_ancestor_found_by_hand():
    steps = (0.8 * 0.8 * 0.2) * (0.9 * 0.9 * 0.1 * 0.5 * 0.1 * 0.9) * (0.9 * 0.1 * 0.9 * 0.9 * 0.9)
    residues = (0.5 * (0.9 + 0.2)) * 0.5 * (0.5 * (0.1 + 0.8))
    output = ours(FIXED, "-nt")
    assert bits(output, "path-bits") == pytest.approx(-math.log2(steps * residues))
    (ancestor,) = tagged(forms(output), "reconstruct")
    weights = [2 ** -float(b) for row in field(ancestor, "bit-profile") for _, b in row]
    assert weights == pytest.approx([9 / 11, 2 / 11, 1 / 9, 8 / 9])
    old = FIXED.replace("(state (D M))", "(old-state (D M))").replace("(reconstruct)", "")
    assert bits(ours(old, "-nt"), "old-path-bits") == bits(output, "path-bits")


def test_the_peeled_composition_runs_alone_and_differs_by_the_peeled_bits():
    output = ours(PARTLY_FIXED, "-noc", "-f")
    start = output.index("(peeled-composition") + len("(peeled-composition")
    alone = output[: output.index("\n(branch")] + output[start : output.rindex("(unconstrained")]
    peeled = float(field(tagged(forms(output), "peeled-composition")[0], "peeled-bits"))
    rest = bits(ours(alone, "-nt", "-f"), "forward-bits")
    assert bits(output, "forward-bits") == pytest.approx(peeled + rest)


def test_a_transducer_named_like_the_singleton_keeps_its_name():
    output = ours(PARTLY_FIXED.replace("mutate", "*SINGLETON"), "-nb")
    assert "(name (*SINGLETON+(*SINGLETON)))" in output


def test_composite_paths_list_each_columns_steps():
    (subtree,) = tagged(forms(ours(FIXED, "-noc", "-cp")), "constrained-subtree")
    columns = tagged(tagged(subtree, "alignment")[0], "column")
    steps = ["".join(field(step, "to") for step in tagged(c, "transition")) for c in columns]
    assert steps == ["IMD", "I", "IDM"]


def test_paths_are_sampled_as_often_as_their_scores_say():
    output = ours(TEXT, "-nt", "-nf", 2000)
    paths = tagged(forms(output), "forward-path")
    seen = Counter((field(path, "state"), field(path, "path-bits")) for path in paths)
    for (_, value), count in seen.most_common(3):
        posterior = 2 ** (bits(output, "forward-bits") - float(value))
        assert count / 2000 == pytest.approx(posterior, abs=0.035)


def test_the_seed_decides_the_draws():
    first, again, other = (ours(TEXT, "-nt", "-nf", 9, "-rndseed", seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("name", "value"), [("keep", 0.9), ("(swap Y R)", 0.2), ("more", 0.8)])
def test_an_expected_count_is_the_slope_of_the_forward_score(name, value):
    counts = dict(tagged(forms(ours(TEXT, "-nt", "-e")), "expected-count")[0])
    texts = (TEXT.replace(f"({name} {value})", f"({name} {value * 2**h})") for h in (-1e-3, 1e-3))
    low, high = (bits(ours(text, "-nt", "-f"), "forward-bits") for text in texts)
    assert float(counts[forms(name)[0]]) == pytest.approx((low - high) / 2e-3, abs=1e-4)


@pytest.mark.parametrize("token", ["Y", "-", "pyrimidine"])
def test_the_most_accurate_alignment_names_each_columns_tapes(token):
    text = rooted(branch("(sequence (R Y R))"), branch("(sequence (R R))")).replace("Y", token)
    assert ours(text, "-nt", "-o") == "\n(optimal-accuracy-path (type (($2 $3) ($2) ($2 $3))))\n"


def test_impossible_sequences_score_infinite_and_have_no_path():
    text = TEXT.replace("(stop 0.2)", "(stop 0)")
    assert ours(text, "-nt", "-f") == "\n(forward-bits infinite)\n"
    assert "probability" in refusal(text, "-ml")


def test_a_simulation_reads_back_and_may_be_of_a_large_tree():
    output = ours(rooted(*[branch(branch())] * 100), "-sim", "-noc")
    assert len(loaded(output).paths) == len(loaded(output).sequences) == 201
    assert bits(ours(output, "-nt"), "path-bits") == pytest.approx(bits(output, "path-bits"))
    assert bits(output, "path-bits") < math.inf


def test_simulated_branches_follow_their_transducer():
    text = rooted(*[branch()] * 400).replace("0.8) (stop 0.2", "0.95) (stop 0.05")
    root, *leaves = loaded(ours(text, "-sim", "-noc")).branches
    steps = Counter(leaf.transducer.states[state].name for leaf in leaves for state in leaf.path)
    assert steps["M"] + steps["D"] == 400 * len(root.profile) > 0
    assert steps["D"] / (steps["M"] + steps["D"]) == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize(
    ("text", "rows"),
    [(FIXED, ["*-*", "RY-", "--Y"]), (PARTLY_FIXED, ["*-*-", "RY--", "---R"])],
    ids=["fixed", "partly fixed"],
)
def test_the_alignment_file_is_stockholm(tmp_path, text, rows):
    from Bio import AlignIO

    ours(text, "-nt", "-al", tmp_path / "a.stk")
    records = AlignIO.read(tmp_path / "a.stk", "stockholm")
    assert {r.id: str(r.seq) for r in records} == dict(zip(["$1", "$2", "$3"], rows, strict=True))


def test_the_dot_file_has_labelled_edges(tmp_path):
    assert ours(TEXT, "-nt", "-cd", tmp_path / "c.dot") == ""
    diagram = (tmp_path / "c.dot").read_text()
    assert diagram.count("->") == 69
    assert '[label="stop * shut * shut"]' in diagram


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("--notrans", []),
        ("-nt -c", ["composite-name-format", "composite-transducer"]),
        ("-c -nb -noc", []),
        ("--nobranch --nocomposite --viterbi", ["viterbi-bits", "viterbi-path"]),
        ("-qq -s -f", ["forward-bits"]),
        ("-nt --forward --nforward 2", ["forward-bits", "forward-path", "forward-path"]),
        ("-nt --sample -ml -noml", ["forward-bits", "forward-path"]),
        ("-nt --expect --optacc -np", ["expected-count", "optimal-accuracy-path"]),
        ("-noc -q", ["token", "bit-value", "transducer", "transducer", "branch"]),
    ],
)
def test_flags_choose_the_forms_and_the_last_wins(flags, wanted):
    assert tags(ours(TEXT, *flags.split())) == wanted


def test_notes_go_to_standard_error_unless_quiet():
    with saved(TEXT + "(value (spare 1))") as path:
        assert "spare" in run("phylocomposer", "-nt", path).stderr
        assert run("phylocomposer", "-nt", "-q", path).stderr == ""


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (TEXT, "-ha", "HMMoC"),
        (TEXT, "--hmmoc-2d-banding 3", "HMMoC"),
        (TEXT, "-rs", "Redelings-Suchard"),
        (TEXT, "-log 5", "log is not supported"),
        (TEXT, "-nonp", "unnormalised"),
        (TEXT, "-sim", "already gives sequences"),
        (TEXT, "-cd missing/folder.dot", "missing/folder.dot"),
        (UNOBSERVED, "-f", "no branch has a (sequence"),
        (UNOBSERVED.replace("(more 0.8)", ""), "-sim", "the branch $0:$1"),
        (FIXED, "-ml", "every branch has"),
        (FIXED.replace("(D M)", "(M)"), "", "residues"),
        (FIXED.replace("(state (D M))", ""), "", "$1:$3 has none"),
        (FIXED.replace("(lose 0.1)", "(lose 0)"), "", "probability zero"),
        (PARTLY_FIXED.replace("(lose 0.1)", "(lose 0)"), "", "probability zero"),
        (rooted(branch("(state (M))", branch())), "", "must be connected"),
        (DEFINITIONS + branch("(sequence (R))"), "-f", "absorbs a sequence"),
        (rooted(*[branch()] * 60), "", "-noc, or raise FASTEHMM_MAX_MEMORY"),
        (DEFINITIONS + "(branch (transducer mutate)" * 5000 + ")" * 5000, "", "-noc"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_names_its_cause_and_prints_nothing(text, flags, cause):
    assert cause in refusal(text, *flags.split())


def test_standard_input_is_composed_without_scipy_or_inference():
    command = [sys.executable, "-X", "importtime", "-m", "fastehmm", "phylocomposer"]
    done = subprocess.run(command, input=TEXT, capture_output=True, text=True, check=True)
    assert done.stdout == ours(TEXT)
    assert "scipy" not in done.stderr
    assert "fastehmm.inference" not in done.stderr
