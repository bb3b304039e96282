"""The kernels for fixed alignments, against the reference and against closed forms."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st

import fastehmm
from fastehmm.history.branches import NO_WEIGHT, terms_of
from fastehmm.history.gaps import Gaps, ImpossibleError
from fastehmm.history.options import Options
from fastehmm.history.reconstruction import reconstruct
from fastehmm.history.residues import Residues
from fastehmm.reference.logspace import log_sum
from support.alignments import (
    BUILT_IN,
    SUBSTITUTIONS,
    Aligned,
    named_tree,
    patterns_of,
    random_alignment,
    random_tree,
)
from support.models import ladder, star

SEEDS = st.integers(0, 10**6)
WIDE = 10**5
TIGHT = {"rel": 1e-10, "abs": 1e-10}
every_model = pytest.mark.parametrize("indel", BUILT_IN, ids=lambda model: model.name)


def searched(case, beam):
    terms = terms_of(case.indel, case.observed.lengths[1:])
    return Gaps(case.observed, terms, beam), terms.logs


def runs_in(alignment, history):
    """(node, M or D or I, columns) for each run of one event on a branch."""
    for n in range(1, len(alignment.tree)):
        events = {c: e for c, pattern in history.items() if (e := alignment.event(pattern, n))}
        for letter, columns in itertools.groupby(events, events.get):
            yield n, letter, list(columns)


def check_everything(case):
    expected = case.reference
    total = expected.log_likelihood()
    if total == -math.inf:
        with pytest.raises(ImpossibleError):
            searched(case, WIDE) and Residues(case.observed, case.subst).log_likelihood()
        return
    assert case.call(fastehmm.score, beam=WIDE)[:2] == (pytest.approx(total, **TIGHT), True)
    gaps, logs = searched(case, WIDE)
    history = patterns_of(case, gaps.tracer(logs, best=True)(0))
    assert expected.best(history) == pytest.approx(expected.best(), **TIGHT)
    drawn = patterns_of(case, gaps.tracer(logs, best=False)(1))
    assert expected.log_likelihood(drawn) > -math.inf

    result = case.call(fastehmm.reconstruct, beam=WIDE)
    assert (result.log_likelihood, result.exact) == (pytest.approx(total, **TIGHT), True)
    for n, name in enumerate(case.tree.names):
        if not case.tree.children[n]:
            assert result.history[name] == case.rows[n]
            continue
        presence, residues = result.presence(name), result.residues(name)
        for c, letter in enumerate(result.history[name]):
            assert (letter != "-") == (n in history[c])
            share = expected.probability(n, c, "MI")
            assert presence[c] == pytest.approx(share, abs=1e-6 if presence[c] else 5e-5)
            if presence[c]:
                shares = [expected.residue_probability(n, c, x) / share for x in range(4)]
                assert residues[c] == pytest.approx(shares, abs=1e-6)
                assert letter in "-RN" or shares["ACGT".index(letter)] > max(shares) - 1e-9
    assert result.events == [
        (
            f"n{n}",
            {"I": "insertion", "D": "deletion"}[letter],
            *(run[0], run[-1], len(run)),
            pytest.approx(min(expected.probability(n, c, letter) for c in run), abs=1e-9),
        )
        for n, letter, run in runs_in(expected, history)
        if letter != "M"
    ]


@settings(max_examples=40)
@given(SEEDS)
def test_likelihood_best_history_posteriors_and_events(seed):
    check_everything(random_alignment(seed))


@every_model
@pytest.mark.parametrize(
    ("parents", "rows"),
    [
        ([-1], {0: "AC-?G"}),
        ([-1, 0, 0], {1: "--", 2: "-?"}),
        ([-1, 0, 1, 2], {3: "A-C"}),
        (star(4), {1: "A-C-", 2: "-G--", 3: "??C?", 4: "---T"}),
    ],
    ids=["one leaf", "no residues", "only children", "star"],
)
def test_odd_shapes(indel, parents, rows):
    tree = named_tree(parents, [0.2] * (len(parents) - 1))
    check_everything(Aligned(tree, rows, indel, SUBSTITUTIONS[1]))


@every_model
def test_no_columns(indel):
    case = Aligned(named_tree([-1, 0, 0], [0.1, 0.2]), {1: "", 2: ""}, indel, SUBSTITUTIONS[0])
    result = reconstruct(case.observed, case.model, Options(samples=1))
    assert result.log_likelihood == pytest.approx(case.reference.log_likelihood(), **TIGHT)
    assert (result.events, set(result.samples[0].values())) == ([], {""})


@settings(max_examples=20)
@given(SEEDS)
def test_a_narrow_sum_on_a_small_tree_is_a_lower_bound_and_says_so(seed):
    case = random_alignment(seed)
    total = case.reference.log_likelihood()
    for beam in (1, 2, 5, 30, 1000) if total > -math.inf else ():
        found = case.call(fastehmm.score, beam=beam)
        assert not any("raised" in note for note in found.notes)
        assert -math.inf < found.log_likelihood <= total + 1e-9
        assert found.log_likelihood == pytest.approx(total, **TIGHT) or not found.exact
        gaps, logs = searched(case, beam)
        history = patterns_of(case, gaps.tracer(logs, best=True)(0))
        assert case.reference.log_likelihood(history) > -math.inf


def slopes_agree(function, logs, seed):
    direction = np.random.default_rng(seed).normal(size=logs.shape) * (logs > NO_WEIGHT)
    rise = function(logs + 1e-5 * direction)[0] - function(logs - 1e-5 * direction)[0]
    return (function(logs)[1] * direction).sum() == pytest.approx(rise / 2e-5, rel=1e-5, abs=1e-6)


@settings(max_examples=40)
@given(SEEDS, st.sampled_from([2, 1000]))
@example(17, 1000).via("branches of length zero, to leaves and between ancestors")
def test_counts_are_derivatives(seed, beam):
    case = random_alignment(seed, nodes=10, columns=40)
    try:
        gaps, logs = searched(case, beam)
    except ImpossibleError:
        return
    assert slopes_agree(gaps.counts, logs, seed)


def simulated(indel, leaves, length, mean=0.1, seed=0):
    tree, subst = random_tree(leaves, seed, mean), SUBSTITUTIONS[0]
    model = fastehmm.Parameters(indel=indel, subst=subst)
    history = fastehmm.simulate(tree, model, seed=seed, length=length).history
    return Aligned(tree, {n: history[name] for n, name in enumerate(tree.names)}, indel, subst)


def leaves_of(case):
    return replace(case, rows={n: case.rows[n] for n in case.tree.leaves})


@every_model
def test_a_wider_beam_comes_closer(indel):
    case = leaves_of(simulated(indel, 14, 25))
    scores = [case.call(fastehmm.score, beam=beam)[0] for beam in (1, 10, 100, 1000, 10000)]
    errors = [abs(score - scores[-1]) for score in scores]
    assert errors[0] > errors[1] > errors[2] > errors[3]
    assert errors[3] < 1e-4


@pytest.mark.parametrize("indel", BUILT_IN[1:], ids=lambda model: model.name)
def test_gaps_that_open_early_and_pay_late_are_not_lost(indel):
    """Column 3 needs six deletions, which may as well start in column 2."""
    tree = named_tree(ladder(8), [0.02] * 14)
    rows = dict.fromkeys(tree.leaves, "A--A") | {1: "A-AA", 14: "AAAA"}
    case = Aligned(tree, rows, indel, SUBSTITUTIONS[0])
    widest = case.call(fastehmm.score, beam=WIDE)
    assert widest.exact
    assert case.call(fastehmm.score, beam=20)[0] == pytest.approx(widest[0], abs=0.1)


@pytest.mark.parametrize("leaves", [100, 300, 3000])
def test_hundreds_of_gaps_that_open_at_once_do_not_underflow(leaves):
    tree = named_tree(star(leaves), [0.1] * leaves)
    rows = dict.fromkeys(tree.leaves, "A--A") | {1: "ACGA", leaves: "A-GA"}
    case = Aligned(tree, rows, fastehmm.Affine(0.09, 0.1, 0.99, 0.99), SUBSTITUTIONS[0])
    histories = (replace(case, rows=rows | {0: root}) for root in ("ANNA", "A-NA"))
    total = log_sum(each.call(fastehmm.score)[0] for each in histories)
    found = case.call(fastehmm.score)
    assert found.log_likelihood == pytest.approx(total, **TIGHT)
    share = math.exp(replace(case, rows=rows | {0: "ANNA"}).call(fastehmm.score)[0] - total)
    assert case.call(fastehmm.reconstruct).presence(tree.names[0])[1] == pytest.approx(share)


@pytest.mark.parametrize(("beam", "error"), [(1000, 1e-7), (99, 0.5)])
def test_a_group_so_long_that_a_state_falls_out_of_range(beam, error):
    tree = named_tree(ladder(4), [0.3] * 6)
    rows = {1: "A-" * 5, 3: "--" * 5, 5: "-C" * 5, 6: "--" * 5}
    short = Aligned(tree, rows, BUILT_IN[2], SUBSTITUTIONS[0])
    moves = short.reference.moves
    states = sorted({last for each in moves.values() for move in each for last in move[::2]})
    matrices = np.zeros((10, len(states), len(states)))
    for c, each in moves.items():
        for before, _, after, weight in each:
            matrices[c, states.index(before), states.index(after)] += math.exp(weight)
    assert {move[2] for move in moves[7]} == {move[2] for move in moves[9]}  # so 8 and 9 repeat
    alpha, total = np.array([last == short.reference.start for last in states], float), 0.0
    for c in range(6000):
        alpha = alpha @ matrices[min(c, 8 + c % 2)]
        alpha, total = alpha / alpha.sum(), total + math.log(alpha.sum())
    total += math.log(alpha @ np.exp([short.reference.ending(last) for last in states]))

    case = replace(short, rows={n: row * 600 for n, row in rows.items()})
    gaps, logs = searched(case, beam)
    found = gaps.log_likelihood(logs) + Residues(case.observed, case.subst).log_likelihood()
    assert not gaps.exact  # the pattern in which the root stays empty falls out of range
    assert found == pytest.approx(total, abs=error)
    assert slopes_agree(gaps.counts, logs, 0)


def with_fragments(indel):
    """Long missing runs at a start, in a middle and at an end, under parents in doubt."""
    tree, piece = named_tree(ladder(5), [0.2, 0.1, 0.3, 0.1, 0.1, 0.05, 0.3, 0.1]), "ACGT" * 25
    rows = (
        f"{piece}{piece}A-C",
        f"{'?' * 100}{piece}AG-",
        f"AC--{piece[4:]}{'?' * 100}-GC",
        f"A{piece[1:]}{piece[:30]}---{piece[33:]}A--",
        f"{piece[:98]}--{'?' * 103}",
    )
    return Aligned(tree, dict(zip(tree.leaves, rows, strict=True)), indel, SUBSTITUTIONS[0])


@every_model
def test_long_missing_runs_by_messages_and_exactly(indel, monkeypatch):
    case = with_fragments(indel)
    monkeypatch.setattr("fastehmm.history.gaps._most_joined", lambda _, is_small: 99 * is_small)
    (gaps, logs), (whole, _) = searched(case, 1000), searched(case, WIDE)
    assert (gaps.exact, whole.exact) == (False, True)
    total, counts = whole.counts(logs)
    assert gaps.counts(logs) == (pytest.approx(total, abs=1e-4), pytest.approx(counts, abs=1e-3))
    assert slopes_agree(gaps.counts, logs, 0)
    found, expected = (case.call(fastehmm.reconstruct, beam=beam) for beam in (1000, WIDE))
    assert dict(found.history) == dict(expected.history)
    assert found.events == [pytest.approx(event, abs=1e-4) for event in expected.events]
    for name in set(case.tree.names) - {case.tree.names[n] for n in case.tree.leaves}:
        assert found.presence(name) == pytest.approx(expected.presence(name), abs=1e-4)


def test_a_missing_run_on_a_branch_of_length_zero():
    case = with_fragments(BUILT_IN[2])
    case = replace(case, tree=named_tree(case.tree.parents, [0.2, 0.1, 0.0] + [0.1] * 5))
    expected = case.call(fastehmm.score, beam=WIDE)[0]
    assert case.call(fastehmm.score)[0] == pytest.approx(expected, abs=1e-4)


@every_model
def test_columns_that_share_no_branch_may_change_places(indel):
    case = simulated(indel, 12, 60, mean=0.2)
    patterns = [
        {n for n, cell in column.items() if cell} for column in case.reference.columns.values()
    ]
    branches = [{n for n in case.rows if case.reference.event(each, n)} for each in patterns]
    order, total = list(range(len(branches))), case.call(fastehmm.score)[0]
    for c in range(len(order) - 1):
        if branches[order[c]].isdisjoint(branches[order[c + 1]]):
            order[c : c + 2] = order[c + 1], order[c]
    assert order != sorted(order)
    rows = {n: "".join(row[c] for c in order) for n, row in case.rows.items()}
    assert replace(case, rows=rows).call(fastehmm.score)[0] == pytest.approx(total, **TIGHT)


@pytest.mark.parametrize("subst", SUBSTITUTIONS[:2], ids=["one rate", "gamma"])
@pytest.mark.parametrize("shape", [star, ladder])
def test_a_symbol_that_falls_far_behind_can_still_win(shape, subst):
    """The ladder's inner branches have length zero, so it is a star too."""
    parents = shape(5000)
    inner = set(parents)
    tree = named_tree(parents, [0.1 * (n not in inner) for n in range(1, len(parents))])
    rows = {n: "AC" if i < 3000 else "CA" for i, n in enumerate(tree.leaves)}
    tables = np.log(subst.transition_probabilities(0.1))
    prior = np.log(subst.frequencies / len(tables))
    columns = [prior + 3000 * tables[..., x] + 2000 * tables[..., 1 - x] for x in (0, 1)]
    indel = BUILT_IN[0]
    root, branch = (
        fastehmm.reference.Transducer(t.types, t.weights) for t in (indel.root(), indel.branch(0.1))
    )
    gaps = sum(
        count * each._log_upsilon(*map(each.types.index, pair))
        for each, count, path in ((root, 1, "SIIE"), (branch, 5000, "SMME"))
        for pair in itertools.pairwise(path)
    )
    result = Aligned(tree, rows, indel, subst).call(fastehmm.reconstruct)
    totals = [log_sum(column.ravel().tolist()) for column in columns]
    assert result.log_likelihood == pytest.approx(gaps + sum(totals), rel=1e-10)
    assert {result.history[tree.names[n]] for n in inner - {-1}} == {"AC"}
    assert result.residues("n0")[0] == pytest.approx(np.exp(columns[0] - totals[0]).sum(axis=0))
