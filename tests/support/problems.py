"""Small inference problems, in the forms that the kernels and the reference take."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

import fastehmm
from fastehmm import reference
from fastehmm.inference import instruction_sets
from fastehmm.reference.columns import Columns
from fastehmm.reference.lattice import Lattice
from support.models import in_backend, small_case


@dataclass
class Problem:
    ehmm: fastehmm.EHMM
    tables: list
    weights: list
    profiles: dict

    @cached_property
    def symbols(self):
        return next((t.shape[1] for each in self.tables for t in each.values()), 2)

    @cached_property
    def model(self):
        alphabet = fastehmm.Alphabet("abcdefghijklmnopqrstuvwxyz"[: self.symbols])
        return fastehmm.Model(self.ehmm, fastehmm.Emissions(alphabet, self.tables, self.weights))

    @cached_property
    def columns(self):
        tables = [{state: t.tolist() for state, t in each.items()} for each in self.tables]
        return Columns(in_backend(reference, self.ehmm), tables, self.symbols, self.weights)

    def lattice(self, *inside):
        return Lattice(self.columns, {n: p.tolist() for n, p in self.profiles.items()}, *inside)


def on_each_instruction_set(monkeypatch):
    for name in instruction_sets.available():
        monkeypatch.setenv(instruction_sets.OVERRIDE_VARIABLE, name)
        yield name


def random_problem(seed, branches=3, longest=3, most_observed=3, scale=0.3, joint=None):
    """Several states of a type, exact zeros, categories, profiles, and any nodes observed."""
    rng, numbers = Random(seed), np.random.default_rng(seed)
    ehmm = small_case(seed, branches, scale=scale, joint=joint).build(fastehmm)
    shape = (rng.choice([1, 1, 2]), 2)
    zeros = rng.choice([0, 0, 0.2])

    def draw(*size):
        return numbers.uniform(0.05, 0.5, size) * (numbers.random(size) >= zeros)

    tables = [
        {s: draw(*shape, 2) if t.types[s] == "M" else draw(*shape) for s in t.states_of("MDI")}
        for t in ehmm.transducers
    ]
    nodes = [fastehmm.INPUT] * bool(ehmm.transducers[0].states_of("MD"))
    nodes += rng.sample(range(len(ehmm.tree)), min(len(ehmm.tree), rng.randint(1, most_observed)))
    profiles = {}
    for node in nodes[:most_observed]:
        length = rng.randint(0, longest)
        plain = np.eye(2)[numbers.integers(2, size=length)]
        profiles[node] = plain if rng.random() < 0.6 else plain + draw(length, 2)
    return Problem(ehmm, tables, [0.6, 0.4] if shape[0] == 2 else [1.0], profiles)


def built_in_problem(ehmm, substitution, sequences):
    emissions = fastehmm.Emissions.from_substitution(ehmm.tree, substitution)
    shape = (len(substitution.rates), len(substitution.alphabet))
    tables = [
        {
            s: each["M"] if t.types[s] == "M" else np.ones(shape) * each.get(t.types[s], 1)
            for s in t.states_of("MDI")
        }
        for t, each in zip(ehmm.transducers, emissions.tables, strict=True)
    ]
    alphabet = substitution.alphabet
    profiles = {ehmm.node(n): alphabet.profiles[alphabet.encode(s)] for n, s in sequences.items()}
    return Problem(ehmm, tables, list(emissions.category_weights), profiles)


def random_sequence(length, seed=0, alphabet=fastehmm.DNA):
    return "".join(Random(seed).choices(alphabet.symbols, k=length))


def mutated(sequence, seed=0, alphabet=fastehmm.DNA, rate=0.15):
    """With substitutions, and a tenth as many short insertions and deletions."""
    rng, residues, skip = Random(f"mutated {seed}"), [], 0
    for residue in sequence:
        if rng.random() < rate / 10:
            residues += rng.choices(alphabet.symbols, k=rng.randint(1, 4))
        skip = rng.randint(1, 4) if rng.random() < rate / 10 else max(skip - 1, 0)
        if not skip:
            residues.append(rng.choice(alphabet.symbols) if rng.random() < rate else residue)
    return "".join(residues)


def relatives(length, count, alphabet=fastehmm.DNA):
    """Simulated sequences from one ancestor, each cut or padded to `length`."""
    ancestor = random_sequence(2 * length + 8, length, alphabet)
    return [mutated(ancestor, seed, alphabet)[:length] for seed in range(count)]


def pairs_at_own_lengths(count, length, alphabet=fastehmm.DNA):
    """Simulated pairs of about `length` residues, and a branch length for each."""
    ancestors = [random_sequence(length, seed, alphabet) for seed in range(count)]
    pairs = [(x, mutated(x, seed, alphabet)) for seed, x in enumerate(ancestors)]
    return pairs, np.random.default_rng(0).uniform(0.05, 1, count)
