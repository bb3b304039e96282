"""A residue's profile for the pair model, from its symbols and from those of its neighbours."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ...ehmm.arrays import Floats
from ...models.alphabets import PROTEIN
from ...models.substitution import SubstitutionModel
from .relatives import Sites
from .runs import Runs

# By amino acid, in the alphabet's order.
# fmt: off
HYDROPATHY = (  # Kyte and Doolittle (1982), J Mol Biol 157:105-132
    1.8, -4.5, -3.5, -3.5, 2.5, -3.5, -3.5, -0.4, -3.2, 4.5,
    3.8, -3.9, 1.9, 2.8, -1.6, -0.8, -0.7, -0.9, -1.3, 4.2,
)
_PARTITION = (  # Fauchère and Pliska (1983), Eur J Med Chem 18:369-375
    0.31, -1.01, -0.60, -0.77, 1.54, -0.22, -0.64, 0.0, 0.13, 1.80,
    1.70, -0.99, 1.23, 1.79, 0.72, -0.04, 0.26, 2.25, 0.96, 1.22,
)
HELIX = (  # this and the next: Chou and Fasman (1978), Adv Enzymol 47:45-148
    1.42, 0.98, 0.67, 1.01, 0.70, 1.11, 1.51, 0.57, 1.00, 1.08,
    1.21, 1.16, 1.45, 1.13, 0.57, 0.77, 0.83, 1.08, 0.69, 1.06,
)
_TURN = (
    0.66, 0.95, 1.56, 1.46, 1.19, 0.98, 0.74, 1.56, 0.95, 0.47,
    0.59, 1.01, 0.60, 0.60, 1.52, 1.43, 0.96, 0.96, 1.14, 0.50,
)
# fmt: on

_NEAR = np.array([1, 2, 3, 4, 3, 2, 1]) / 16
_AROUND = np.array([1, 2, 3, 4, 4, 0, 4, 4, 3, 2, 1]) / 28
_SAME_FACE = np.array([1.0, 1, 0, 0, 0, 0, 0, 1, 1])  # of a helix
_NEAR_AN_END = 8  # residues


class Features:
    """Feature k is the odds that the ancestor of two residues, halfway between them, was k."""

    def __init__(self, constants: Mapping[str, float], substitution: SubstitutionModel) -> None:
        self._constants, self._frequencies = constants, substitution.frequencies
        changes = substitution.transition_probabilities(math.exp(constants["distance"]) / 2)
        odds = changes.mean(axis=0).T / self._frequencies[:, None]
        odds *= np.exp(constants["same"] * np.eye(len(odds)))
        self._odds = (odds / (self._frequencies @ odds)).astype(np.float32)
        self._roots = np.sqrt(self._frequencies, dtype=np.float32)
        self._scales = np.zeros((3, len(odds)), np.float32)
        if substitution.alphabet == PROTEIN:
            water = self._standard(self._standard(HYDROPATHY) + self._standard(_PARTITION))
            self._scales[:] = water, self._standard(HELIX), self._standard(_TURN)

    def _standard(self, scale: tuple[float, ...] | Floats) -> Floats:
        centred: Floats = np.subtract(scale, self._frequencies @ scale)
        return centred / math.sqrt(self._frequencies @ centred**2)

    def profiles(self, sequences: Sequence[Sites]) -> list[Floats]:
        runs = Runs([len(each.gaps) for each in sequences])
        return runs.split(
            self.of_runs(Sites(*map(np.concatenate, zip(*sequences, strict=True))), runs)
        )

    def of_runs(self, sites: Sites, runs: Runs) -> Floats:
        """Residues x (the features, the odds in a short gap, and 1), for sequences end to end."""
        c, (shares, gaps, breaks), window = self._constants, sites, runs.window
        shares = shares.astype(np.float32)  # whose logarithms are several times quicker
        oily, helical, turning = self._scales @ shares.T
        contexts = c["face"] * window(oily, _SAME_FACE), c["helix"] * window(helical, _AROUND)
        # Averaging over relatives flattens the odds, the more so the more they vary.
        variety = runs.means(-np.einsum("ia,ia->i", shares, np.log(shares + 1e-9)))
        logs = (
            np.log(shares @ self._odds) * (1 + c["sharpen"] * variety).astype(np.float32)[:, None]
        )
        odds = np.exp(logs + np.array(contexts, np.float32).T @ self._scales[:2])
        in_match = c["match"] + c["match_oily"] * oily + c["match_turn"] * turning
        in_match += c["match_gaps"] * gaps
        in_match += c["match_end"] * np.exp(-runs.from_the_ends() / _NEAR_AN_END).sum(axis=0)
        in_short = window(c["short_oily"] * oily + c["short_turn"] * turning, _NEAR)
        in_short += c["short_breaks"] * np.sqrt(window(breaks, _NEAR))
        found = np.ones((len(shares), len(self._odds) + 2))
        factors = np.exp(in_match) / (odds @ self._frequencies.astype(np.float32))
        found[:, :-2], found[:, -2] = odds * self._roots * factors[:, None], np.exp(in_short)
        return found
