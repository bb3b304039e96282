"""Whether a gene's amino acids replace each other as the codon models say.

Those know only the genetic code. Between distant real genes, chemistry matters more.
"""

import numpy as np

from ..ehmm.arrays import Floats
from ..models.alphabets import PROTEIN
from ..models.codon_matrices import gy94
from ..models.codons import Codons
from ..models.matrices import lg
from ..models.substitution import SubstitutionModel

_DISTANCES = 0.1, 0.4, 1.2, 3.0
# What aligning under LG takes off the log odds: for each unequal pair, and at the most.
_FROM_ALIGNING, _MOST_FROM_ALIGNING = 0.03, 2.0
_MOST = 8.0


def log_odds_of_the_code(shares: Floats, code: Codons) -> float:
    """Of GY94 against LG, by the unequal pairs. `shares` are columns x amino acids."""
    pairs = shares.T @ shares
    np.fill_diagonal(pairs, 0)
    if not pairs.any():
        return 0.0
    meanings = PROTEIN.profiles[PROTEIN.encode(code.amino_acids)]
    by_code = _log_likelihood(pairs, gy94(genetic_code=code.genetic_code), meanings)
    by_chemistry = _log_likelihood(pairs, lg(), np.eye(len(PROTEIN)))
    bias = min(_FROM_ALIGNING * pairs.sum(), _MOST_FROM_ALIGNING)
    return float(np.clip(by_code - by_chemistry + bias, -_MOST, _MOST))


def _log_likelihood(pairs: Floats, model: SubstitutionModel, meanings: Floats) -> float:
    """At the best distance, and with the family's own composition."""
    weights = pairs.sum(axis=0) / (model.frequencies @ meanings)
    tables = model.frequencies[:, None] * model.transition_tables(np.array(_DISTANCES))[:, 0]
    expected = (meanings * weights).T @ tables @ (meanings * weights) * (1 - np.eye(len(pairs)))
    expected /= expected.sum(axis=(1, 2), keepdims=True)
    return float((np.log(expected[:, pairs > 0]) @ pairs[pairs > 0]).max())
