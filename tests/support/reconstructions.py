"""Results with made-up posteriors, for testing what writes them."""

import numpy as np

from fastehmm import Tree
from fastehmm.history.results import Cells, Confidence, Estimate, Event, Reconstruction
from fastehmm.history.rows import GAP, Rows, with_unique_names
from fastehmm.io.trees import parse_tree
from fastehmm.models.alphabets import DNA
from fastehmm.models.parameters import Parameters

AWKWARD_NAMES = ["</script><b id='x'>", 'say "a\tb"', "=1+1 $script", "δ&amp;<!--", "$data"]


def rows_of(tree, texts):
    letters = np.frombuffer("".join(texts).encode(), np.uint8).reshape(len(texts), len(texts[0]))
    return Rows(with_unique_names(tree), letters)


def events_of(history, random):
    for n, parent in enumerate(history.tree.parents[1:], 1):
        change = (history.letters[n] != GAP).astype(np.int8) - (history.letters[parent] != GAP)
        used = np.flatnonzero((history.letters[n] != GAP) | (history.letters[parent] != GAP))
        for run in np.split(used, np.flatnonzero(np.diff(change[used])) + 1):
            if len(run) and change[run[0]]:
                kind = "insertion" if change[run[0]] > 0 else "deletion"
                probability = 1 - random.random() ** 4 / 2
                yield Event(history.names[n], kind, run[0], run[-1], len(run), probability)


def cells_of(history, symbols, random):
    """An entry wherever an ancestor or one of its children has a residue."""
    columns, presence, residues = [], [], []
    for n, children in enumerate(history.tree.children):
        near = np.flatnonzero((history.letters[[n, *children]] != GAP).any(0) & bool(children))
        letters = history.letters[n, near]
        doubt = random.random(len(near)) ** 40 / 2
        weights = random.random((len(near), len(symbols))) ** 8
        weights *= random.random((len(near), 1)) ** 12
        weights += letters[:, None] == np.frombuffer(symbols.encode(), np.uint8)
        columns.append(near.astype(np.int32))
        presence.append(np.where(letters == GAP, doubt, 1 - doubt).astype(np.float32))
        residues.append((weights / weights.sum(1, keepdims=True)).astype(np.float32))
    starts = np.cumsum([0, *map(len, columns)])
    return Cells(starts, *map(np.concatenate, (columns, presence, residues)))


def reconstruction_of(history, alphabet=DNA, **fields):
    random = np.random.default_rng(1)
    symbols = "".join(alphabet.symbols)
    made_up = {
        "model": Parameters(ins_rate=0.02, del_rate=0.03).completed(alphabet),
        "estimates": {"ins_rate": Estimate(0.02, 0.0125, 0.0375)},
        "log_likelihood": -1234.5,
        "exact": True,
        "events": list(events_of(history, random)),
        "cells": cells_of(history, symbols, random),
        "seed": 7,
        "labels": history.names,
    }
    return Reconstruction(history=history, alphabet=alphabet, symbols=symbols, **made_up | fields)


def small(names=("top", "0.95", "a", "b", "c"), **fields):
    """Its deletion in the last leaf spans a column that belongs to another branch."""
    shape = parse_tree("((:0.1,:0.2):0.3,:0.4);")
    texts = ["AC-GT-", "AC-GTA", "ACTGTA", "??-GTA", "A---T-"]
    history = rows_of(Tree(shape.parents, shape.labels, names), texts)
    return reconstruction_of(history, labels=names, **fields)


def confidence_of(columns):
    shares = np.linspace(0, 1, columns)
    return Confidence(shares**2, shares, samples=50, chains=2, disagreement=0.01, r_hat=np.inf)
