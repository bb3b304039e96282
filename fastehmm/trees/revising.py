"""A likelier tree for an alignment, by nearest-neighbour interchanges and branch lengths."""

from collections.abc import Container

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes, Floats, Integers
from ..history.observed import Observed
from ..history.residues import Residues
from ..models.lengths import least_resolved
from ..models.substitution import SubstitutionModel
from ..system.limits import require_memory
from ..system.progress import Progress
from ._search import SITES_A_BLOCK, Search
from .distances import SATURATED
from .joining import FEW_LEAVES, fewest_in_a_column, rounded_if_large
from .rooting import Neighbours, parents_from, rooted, unrooted

_MOST_SWEEPS = 12
# A branch that gains this, in log likelihood, has its neighbours looked at again.
_UNSETTLING = {False: 0.1, True: 1.0}  # in a small family, and in a large one
_MOST_IN_FULL = 4e7  # numbers in all messages. Past that, a site has its likeliest class alone
_RAREST = 1e-6  # frequency


def revised_tree(
    observed: Observed, model: SubstitutionModel, progress: Progress | None = None
) -> Tree:
    """From `observed`'s binary tree. Gaps count as missing data, and the root is placed anew."""
    tree = observed.tree
    if len(tree) == 1:
        return tree
    shortest = least_resolved(observed.mean_length)
    search, least = search_on(observed, model, shortest), _UNSETTLING[len(tree) > 2 * FEW_LEAVES]
    unsettled: Container[int] = range(len(tree))
    for done in range(1, _MOST_SWEEPS + 1):
        if not (unsettled := sweep(search, unsettled, least)):
            break
        if progress:
            progress(1 - 0.6**done)
    names = [str(tree.names[n]) for n in tree.leaves]
    return rounded_if_large(rooted(neighbours_of(search), names, shortest))


def sweep(search: Search, nodes: Container[int], least: float) -> set[int]:
    """Improves each branch at those nodes. Returns the ends of those that gained over `least`.

    In postorder, a branch is near the last, so that few messages turn.
    """
    above, unsettled = parents_from(neighbours_of(search), 0), set()
    for node in list(above)[:0:-1]:
        parent = above[node]
        if node in nodes or parent in nodes:
            gain, risen, sunk = search.improve(node, parent, above[parent])
            if gain > least:
                unsettled |= {node, parent}
            if risen >= 0:
                above[risen], above[sunk] = parent, node
    return unsettled


def neighbours_of(search: Search) -> Neighbours:
    rows = np.asarray(search.neighbours).tolist(), np.asarray(search.lengths).tolist()
    return [
        {near: length for near, length in zip(*own, strict=True) if near >= 0}
        for own in zip(*rows, strict=True)
    ]


def search_on(observed: Observed, model: SubstitutionModel, shortest: float) -> Search:
    """Nodes are numbered as `unrooted` does."""
    leaves, size = observed.tree.leaves, len(model.alphabet)
    columns = np.flatnonzero(observed.known.occupancy(leaves) >= fewest_in_a_column(len(leaves)))
    numbers = len(leaves) * len(columns) * size
    (frequencies, decays, vectors), weights = _classes(model), model.weights
    if len(leaves) > FEW_LEAVES or numbers * len(weights) > _MOST_IN_FULL:
        posteriors = Residues(observed, model).sites().posteriors
        assert posteriors is not None
        places, classes = _by_class(posteriors[columns].argmax(axis=1))
    else:
        places, blocks = np.arange(len(columns)), -(-len(columns) // SITES_A_BLOCK)
        classes = np.tile(np.arange(len(weights)), (blocks, 1))
    require_memory(
        4 * len(leaves) * classes.size * SITES_A_BLOCK * size,
        f"Revising a tree of {len(observed.tree):,} nodes",
        "Give a tree with --tree",
    )
    near = unrooted(observed.tree, observed.lengths)
    letters, profiles = _letters(observed, columns, places, len(classes))
    return Search(
        neighbours=np.array([[*own, -1, -1][:3] for own in near], np.intp),
        lengths=np.array([[*own.values(), 0, 0][:3] for own in near], float),
        letters=letters,
        profiles=profiles,
        classes=classes,
        weights=weights,
        frequencies=frequencies,
        decays=decays,
        vectors=vectors,
        shortest=shortest,
        longest=SATURATED,
    )


def _by_class(classes: Integers) -> tuple[Integers, Integers]:
    """Each site's place, so that a block has one class, and each block's."""
    counts = np.bincount(classes)
    blocks, order = -(-counts // SITES_A_BLOCK), classes.argsort(kind="stable")
    spare, places = blocks * SITES_A_BLOCK - counts, np.empty_like(order)
    places[order] = np.arange(len(order)) + (spare.cumsum() - spare).repeat(counts)
    return places, np.arange(len(counts)).repeat(blocks)[:, None]


def _letters(
    observed: Observed, columns: Integers, places: Integers, blocks: int
) -> tuple[Bytes, Floats]:
    """As `Search` takes them, with their profiles."""
    profiles, leaves = observed.spelling.profiles, observed.tree.leaves
    telling = np.flatnonzero(~profiles.all(axis=1))
    rows, by_column = np.zeros(len(profiles), np.uint8), np.full(observed.width, -1)
    rows[telling], by_column[columns] = np.arange(1, len(telling) + 1), places
    letters = np.zeros((len(leaves), blocks * SITES_A_BLOCK + 1), np.uint8)
    for row, (own, spelt) in zip(letters, map(observed.known.row, leaves), strict=True):
        row[by_column[own]] = rows[spelt]
    return (
        np.ascontiguousarray(letters[:, :-1]).reshape(len(leaves), blocks, SITES_A_BLOCK),
        np.vstack([np.ones(profiles.shape[1]), profiles[telling]]),
    )


def _classes(model: SubstitutionModel) -> tuple[Floats, Floats, Floats]:
    """Their frequencies, decays and modes.

    An unrooted tree has no direction, so a flow is the mean of itself and its opposite.
    """
    found = []
    for each in model.components:
        frequencies = each.frequencies.clip(_RAREST)
        flows = frequencies[:, None] * each.rate_matrix
        np.fill_diagonal(flows, 0)
        flows = (flows + flows.T) / 2
        flows -= np.diag(flows.sum(axis=1))
        values, vectors = np.linalg.eigh(flows / np.sqrt(np.outer(frequencies, frequencies)))
        found += [(frequencies, rate * values.clip(max=0), vectors) for rate in each.rates]
    frequencies, decays, vectors = map(np.array, zip(*found, strict=True))
    return frequencies, decays, vectors
