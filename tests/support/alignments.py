"""Small fixed alignments, in the forms that the whole-family functions and the reference take."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

import fastehmm
from fastehmm import reference
from fastehmm.history._cells import Cells
from fastehmm.history.ends import read_ends
from fastehmm.history.observed import Observed
from fastehmm.history.rows import GAP
from fastehmm.reference.gaps import FixedAlignment, Substitutions
from fastehmm.testing.cases import random_parents, random_transducer, random_types

BUILT_IN = [
    fastehmm.TKF91(0.4, 0.5),
    fastehmm.TKF92(0.4, 0.5, 0.6),
    fastehmm.H20(0.4, 0.5, 0.5, 0.6, root_length=4),
    fastehmm.Affine(0.4, 0.5, 0.5, 0.6, root_length=4),
]
ONE_WAY = [[0, 3, 0.1, 1], [0.2, 0, 2, 0.5], [1, 0.3, 0, 2], [2, 0.1, 0.4, 0]]
SUBSTITUTIONS = [
    fastehmm.jc69(),
    fastehmm.hky(3, [0.1, 0.2, 0.3, 0.4]).with_gamma(0.5, 2),
    fastehmm.SubstitutionModel(fastehmm.DNA, ONE_WAY),
]
MIXTURE = fastehmm.SiteMixture(
    [*SUBSTITUTIONS, fastehmm.hky(1, [0.7, 0.1, 0.1, 0.1])], [0.1, 0.4, 0.2, 0.3], [3, 1, 0.5, 0]
)


class Arbitrary(fastehmm.IndelModel):
    """Several states of a type, exact zeros, and other states on each length of branch."""

    def __init__(self, seed):
        self.seed = seed

    def root(self):
        return self._drawn("root")

    def branch(self, length):
        return self._drawn(length)

    def _drawn(self, place):
        rng = Random(f"{self.seed} {place}")
        types = random_types(rng, rng.choice([1, 2]), place == "root")
        return fastehmm.Transducer(*random_transducer(rng, types, rng.choice([0, 0.1, 0.3]), 1.0))


@dataclass
class Aligned:
    tree: fastehmm.Tree
    rows: dict
    indel: fastehmm.IndelModel
    subst: fastehmm.SubstitutionModel
    missing_ends: bool = False

    @property
    def model(self):
        return fastehmm.Parameters(indel=self.indel, subst=self.subst)

    def call(self, function, **options):
        named = {self.tree.names[n]: row for n, row in self.rows.items()}
        if function is not fastehmm.score:
            options["keep_lengths"] = True
        return function(named, self.tree, self.model, missing_ends=self.missing_ends, **options)

    @cached_property
    def observed(self):
        observed = Observed.from_rows(self.tree, fastehmm.DNA, self.rows)
        read_ends(observed, self.missing_ends)
        return observed

    @cached_property
    def reference(self):
        lengths = [0.0, *self.tree.labels[1:]]
        transducers = [self.indel.root(), *map(self.indel.branch, lengths[1:])]
        columns = [{} for _ in next(iter(self.rows.values()))]
        for n, row in self.rows.items():
            if self.missing_ends and not self.tree.children[n]:
                row = row.lstrip("-?").rjust(len(row), "?").rstrip("-?").ljust(len(row), "?")
            for column, letter in zip(columns, row, strict=True):
                if letter != "?":
                    column[n] = None if letter == "-" else profile(letter)
        tables = [self.subst.transition_probabilities(length).tolist() for length in lengths]
        return FixedAlignment(
            reference.Tree(self.tree.parents),
            [reference.Transducer(each.types, each.weights) for each in transducers],
            Substitutions(
                self.subst.weights.tolist(), self.subst.class_frequencies.tolist(), tables
            ),
            columns,
        )


def profile(letter):
    return fastehmm.DNA.profiles[fastehmm.DNA.encode(letter)][0].tolist()


def named_tree(parents, lengths):
    return fastehmm.Tree(parents, [None, *lengths], [f"n{n}" for n in range(len(parents))])


def random_alignment(seed, nodes=6, columns=4, indel=None, given=None, plain=False):
    """`given` is the chance that an ancestor has a row. `plain` has no `?` and no zero length."""
    rng = Random(seed)
    parents = random_parents(rng, rng.randint(max(1, nodes - 5), nodes))
    lengths = [0.05, 0.3, 0.3, 1.1] + [0.0] * (not plain and rng.random() < 0.3)
    tree = named_tree(parents, rng.choices(lengths, k=len(parents) - 1))
    given = rng.choice([0, 0, 0.4, 1]) if given is None else given
    rows = {n: "" for n in range(len(tree)) if not tree.children[n] or rng.random() < given}
    unknown = 0 if plain else rng.choice([0, 0, 0.2])
    for _ in range(rng.randint(1, columns)):
        holders = {rng.choice([0, rng.randrange(len(tree))])}
        for n in range(1, len(tree)):
            holders |= {n} if parents[n] in holders and rng.random() < 0.7 else set()
        for n in rows:
            letter = rng.choice("AAAAACGTRN") if n in holders else "-"
            rows[n] += "?" if rng.random() < unknown else letter
    indel = indel or rng.choice([*BUILT_IN, Arbitrary(seed), Arbitrary(seed)])
    return Aligned(tree, rows, indel, rng.choice(SUBSTITUTIONS), not plain and rng.random() < 0.2)


def matrix_of(cells):
    """Nodes x columns, in ASCII."""
    text = b"".join(map(cells.spelt, range(cells.nodes)))
    return np.frombuffer(text, np.uint8).reshape(cells.shape)


def cells_of(letters, listed=None):
    """Those of a matrix that are `listed`, or else are no gaps."""
    listed = letters != GAP if listed is None else listed
    return Cells.at(*np.nonzero(listed), letters[listed], letters.shape)


def patterns_of(case, traced):
    """From the open cells that have a residue, as the reference takes a history."""
    present = matrix_of(case.observed.known.with_cells(traced)) != GAP
    return {c: frozenset(np.flatnonzero(column).tolist()) for c, column in enumerate(present.T)}


def random_tree(leaves, seed=0, mean=0.1):
    """Binary, with lengths from a fifth of `mean` to nearly twice it."""
    rng, parents, pending = Random(seed), [], [(-1, leaves)]
    while pending:
        parent, size = pending.pop()
        parents.append(parent)
        if size > 1:
            left = rng.randint(1, size - 1)
            pending += [(len(parents) - 1, left), (len(parents) - 1, size - left)]
    return named_tree(parents, [mean * rng.uniform(0.2, 1.8) for _ in parents[1:]])


def importance_logs(observed, terms, gaps, draws):
    """For each history drawn, the log of its true weight over its chance of being drawn.

    The mean of their exponentials is the sum, whatever the messages' errors. The weight is
    worked out here from the rows, so each branch must have one state of each type.
    """
    draw, logs = gaps.tracer(terms.logs, best=False), []
    for seed in range(draws):
        cells, total = observed.known.with_cells(draw(seed)), 0.0
        present = np.zeros((cells.nodes + 1, cells.width), np.uint8)  # the root's parent is last
        present[cells.owners, cells.columns] = 1
        present = present[:, observed.core]
        for n, parent in enumerate(observed.parents):
            steps = 2 * present[parent] + present[n]
            states = np.array([terms.types[n].tobytes().find(letter) for letter in b"SIDME"])
            path = states[np.concatenate([[0], steps[steps > 0], [4]])]
            total += terms.logs[n, path[:-1], path[1:]].sum()
        logs.append(total - gaps._sum.log_chance)
    return np.array(logs)
