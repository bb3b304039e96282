"""Histories enumerated from the branches' own pairwise paths, with no composite at all.

A history gives each branch the M, D and I states that it passes through, in order.
"""

import itertools
import math


def pairwise_weight(transducer, path):
    """The weight of a branch's path from S to E, summed over the wait states on the way."""
    types, tau = transducer.types, transducer.weights
    waits = [w for w, letter in enumerate(types) if letter == "W"]
    stops = [types.index("S"), *path, types.index("E")]
    return math.prod(
        tau[a][b] + sum(tau[a][w] * tau[w][b] for w in waits) for a, b in itertools.pairwise(stops)
    )


def count(transducer, path, types):
    return sum(transducer.types[state] in types for state in path)


def histories(parents, transducers, columns):
    """Each history of at most this many columns, with its weight if that is above zero."""
    partial = [((), 0, 1.0)]
    for parent, transducer in zip(parents, transducers, strict=True):
        moves = [state for state, letter in enumerate(transducer.types) if letter in "MDI"]
        grown = []
        for paths, used, weight in partial:
            residues = 0 if parent < 0 else count(transducers[parent], paths[parent], "MI")
            for length in range(residues, residues + columns - used + 1):
                for path in itertools.product(moves, repeat=length):
                    if parent < 0 or count(transducer, path, "MD") == residues:
                        own = pairwise_weight(transducer, path)
                        grown += [((*paths, path), used + length - residues, weight * own)] * (
                            own > 0
                        )
        partial = grown
    return {paths: weight for paths, _, weight in partial}
