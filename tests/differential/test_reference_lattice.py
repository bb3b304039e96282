"""The reference's dynamic programming against brute force: every history, every residue."""

import itertools
import math
from collections import Counter, defaultdict
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm.reference.lattice import pairs_in
from support.histories import histories
from support.problems import Problem, random_problem


def columns_of(problem, history):
    """Each column's steps, as (branch, state, position in the parent, position in the child)."""
    ehmm, column_of, columns = problem.ehmm, {}, defaultdict(list)
    for n, path in enumerate(history):
        parent, absorbed, emitted = ehmm.tree.parents[n], 0, 0
        for state in path:
            letter = ehmm.transducers[n].types[state]
            above = (parent, absorbed) if letter != "I" else None
            own = (n, emitted) if letter != "D" else None
            column = own if above is None else column_of.get(above, above)
            column_of[own] = column
            columns[column].append((n, state, above, own))
            absorbed, emitted = absorbed + (above is not None), emitted + (own is not None)
    return list(columns.values())


def column_weight(problem, steps):
    residues = sorted({residue for step in steps for residue in step[2:] if residue})
    total = 0.0
    for (c, weight), symbols in itertools.product(
        enumerate(problem.weights), itertools.product(range(2), repeat=len(residues))
    ):
        symbol = dict(zip(residues, symbols, strict=True))
        for n, state, *ends in steps:
            weight *= problem.tables[n][state][c][tuple(symbol[end] for end in ends if end)]
        for node, position in residues:
            if node in problem.profiles:
                weight *= problem.profiles[node][position, symbol[node, position]]
        total += weight
    return total


def brute_force(problem, most_columns):
    """(weight, history, columns) for each history that gives the observed lengths."""
    ehmm = problem.ehmm
    for history, weight in histories(ehmm.tree.parents, ehmm.transducers, most_columns).items():
        columns = columns_of(problem, history)
        residues = {
            residue for column in columns for step in column for residue in step[2:] if residue
        }
        lengths = Counter(node for node, _ in residues)
        if all(lengths[node] == len(profile) for node, profile in problem.profiles.items()):
            yield weight * math.prod(column_weight(problem, c) for c in columns), history, columns


def finite_problem(seed):
    """No state can repeat, so there are few histories, null columns included."""
    rng = np.random.default_rng(seed)

    def transducer(types, pairs):
        weights = np.zeros((len(types),) * 2)
        for pair in pairs.split():
            weights[int(pair[0]), int(pair[1])] = rng.uniform(0.2, 1)
        return fastehmm.Transducer(types, weights)

    root = transducer("SEWII", "02 03 32 34 42 21")
    # It may insert once before its first residue, and once after any deletion.
    branch = "02 05 52 23 24 21 32 42 45"
    parents = [[-1, 0], [-1, 0, 0], [-1, 0, 1]][seed % 3]
    branches = [
        transducer("SEWMDI", branch if n == 1 else branch[:-3]) for n in range(1, len(parents))
    ]
    ehmm = fastehmm.EHMM(fastehmm.Tree(parents), [root, *branches])
    tables = [
        {s: rng.uniform(0.1, 1, (2,) * (3 if t.types[s] == "M" else 2)) for s in t.states_of("MDI")}
        for t in ehmm.transducers
    ]
    nodes = [[0, 1], [1, 2], [2]][seed % 3]
    return Problem(
        ehmm, tables, [0.3, 0.7], {n: rng.random((rng.integers(1, 3), 2)) for n in nodes}
    )


@pytest.mark.parametrize("seed", range(6))
def test_everything_where_histories_are_finite(seed):
    problem = finite_problem(seed)
    found, lattice = list(brute_force(problem, 6)), problem.lattice()
    total = sum(weight for weight, _, _ in found)
    assert lattice.log_likelihood() == pytest.approx(math.log(total), rel=1e-12)
    assert lattice.backward[lattice.cells[0]][lattice.start] == pytest.approx(math.log(total))
    assert lattice.viterbi()[0] == pytest.approx(math.log(max(found)[0]), rel=1e-12)

    axis = {node: k for k, node in enumerate(sorted(problem.profiles))}
    pairs, entered, alignments = defaultdict(float), defaultdict(float), []
    for weight, history, columns in found:
        seen = [
            [(axis[o[0]], o[1]) for *_, o in column if o and o[0] in axis] for column in columns
        ]
        alignments.append([pair for each in seen for pair in itertools.combinations(each, 2)])
        for pair in alignments[-1]:
            pairs[pair] += weight / total
        for n, path in enumerate(history):
            for state in path:
                entered[n, state] += weight / total
    assert lattice.pair_posteriors() == pytest.approx(pairs)
    best = max(sum(pairs[pair] for pair in alignment) for alignment in alignments)
    assert lattice.best_expected_accuracy() == pytest.approx(best)
    for counts, key in ((lattice.transition_counts(), (0, 2)), (lattice.emission_counts(), (0, 1))):
        for place, expected in entered.items():
            uses = sum(c for entry, c in counts.items() if tuple(entry[i] for i in key) == place)
            assert uses == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(30))
def test_forward_with_null_cycles(seed):
    problem = random_problem(seed, branches=2, longest=1, most_observed=2, scale=0.03)
    columns = sum(map(len, problem.profiles.values())) + 2
    total = sum(weight for weight, _, _ in brute_force(problem, columns))
    # What is left out has three null columns or more.
    assert math.exp(problem.lattice().log_likelihood()) == pytest.approx(total, rel=2e-4, abs=0)


def test_samples_follow_the_posterior():
    lattice, rng, counts = finite_problem(1).lattice(), Random(0), Counter()
    for _ in range(3000):
        cell = lattice.cells[0]
        for state in lattice.sample(rng):
            cell = lattice.shifted(cell, state, +1)
            counts.update(pairs_in(cell, lattice.move[state]))
    frequencies = {pair: count / 3000 for pair, count in counts.items()}
    assert frequencies == pytest.approx(lattice.pair_posteriors(), abs=0.035)
