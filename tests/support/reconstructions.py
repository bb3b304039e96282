"""Results with made-up posteriors, for testing what writes them."""

import numpy as np

from fastehmm import Tree
from fastehmm.history.results import CellPosteriors, Confidence, Estimate, Event, Reconstruction
from fastehmm.history.rows import GAP, Rows, with_unique_names
from fastehmm.history.spelling import Spelling
from fastehmm.io.trees import parse_tree
from fastehmm.models.alphabets import DNA
from fastehmm.models.parameters import Parameters
from support.alignments import cells_of, matrix_of

AWKWARD_NAMES = ["</script><b id='x'>", 'say "a\tb"', "=1+1 $script", "δ&amp;<!--", "$data"]


def rows_of(tree, texts):
    letters = np.frombuffer("".join(texts).encode(), np.uint8).reshape(len(texts), len(texts[0]))
    return Rows(with_unique_names(tree), cells_of(letters))


def events_of(history, random):
    present = matrix_of(history.cells) != GAP
    for n, parent in enumerate(history.tree.parents[1:], 1):
        change = present[n].astype(np.int8) - present[parent]
        used = np.flatnonzero(present[n] | present[parent])
        for run in np.split(used, np.flatnonzero(np.diff(change[used])) + 1):
            if len(run) and change[run[0]]:
                kind = "insertion" if change[run[0]] > 0 else "deletion"
                probability = 1 - random.random() ** 4 / 2
                yield Event(history.names[n], kind, run[0], run[-1], len(run), probability)


def with_cells_above_residues(history, alphabet):
    letters = matrix_of(history.cells)
    near = [(letters[[n, *own]] != GAP).any(axis=0) for n, own in enumerate(history.tree.children)]
    return Rows(history.tree, cells_of(letters, np.array(near)), Spelling.of(alphabet))


def posteriors_of(history, symbols, random):
    """A place for each of the ancestors' cells, in order, after those of the certain symbols."""
    sizes, presence, residues = [], [np.ones(len(symbols))], [np.eye(len(symbols))]
    for n, children in enumerate(history.tree.children):
        letters = history.cells.row(n)[1][: None if children else 0]
        doubt = random.random(len(letters)) ** 40 / 2
        weights = random.random((len(letters), len(symbols))) ** 8
        weights *= random.random((len(letters), 1)) ** 12
        weights += letters[:, None] == np.frombuffer(symbols.encode(), np.uint8)
        sizes.append(len(letters))
        presence.append(np.where(letters == GAP, doubt, 1 - doubt))
        residues.append(weights / weights.sum(1, keepdims=True))
    places = len(symbols) + np.arange(sum(sizes), dtype=np.int32)
    tables = (np.concatenate(each, dtype=np.float32) for each in (presence, residues))
    return CellPosteriors(np.cumsum([0, *sizes]), places, *tables)


def reconstruction_of(history, alphabet=DNA, **fields):
    random = np.random.default_rng(1)
    symbols = "".join(alphabet.symbols)
    history = with_cells_above_residues(history, alphabet)
    made_up = {
        "model": Parameters(ins_rate=0.02, del_rate=0.03).completed(alphabet),
        "estimates": {"ins_rate": Estimate(0.02, 0.0125, 0.0375)},
        "log_likelihood": -1234.5,
        "exact": True,
        "events": list(events_of(history, random)),
        "posteriors": posteriors_of(history, symbols, random),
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
