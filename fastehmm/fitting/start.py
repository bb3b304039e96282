"""Where a fit starts: the default models, and a value for all that is open."""

import math
from collections.abc import Sequence

import numpy as np

from ..history.observed import Observed
from ..history.residues import Residues, checked_total
from ..history.scoring import counted
from ..models.alphabets import DNA, Alphabet
from ..models.catalogue import FITTED_INDEL_MODEL
from ..models.codons import Codons
from ..models.lengths import LONGEST_BRANCH
from ..models.notation import EQUAL
from ..models.parameters import Parameters
from ..models.rated import RATES

_PLAIN_GAIN = 10.0  # in log likelihood
_SOME_RATES = (0.14, 0.48, 1.0, 2.38)  # a gamma's would need SciPy, which is slow to import
RESIDUES_TRIED = 1e6  # of a family, in choosing how to fit it


def starting_model(
    given: Parameters, alphabet: Alphabet, mean_length: float, longest: float = 0.0
) -> Parameters:
    """`longest` is the longest branch. A rate with no model's name is the usual model's."""
    rates = {name: getattr(given, name) for name in RATES}
    start = given.with_values({"gamma": 1.0 if given.gamma == "fit" else given.gamma})
    if given.indel is None and set(rates.values()) == {None}:
        start = start.with_values({"indel": FITTED_INDEL_MODEL})
    if not given.subst and given.exchangeabilities is not None:
        start = start.with_values({"subst": "gtr"})
    elif not given.subst and alphabet == DNA:
        start = start.with_values({"subst": "hky"})
    sites = start.site_model(alphabet)
    uncounted = {"frequencies": sites.own_frequencies()} if sites.counting else {}
    start = start.with_values(sites.presets | uncounted | start.site_values())
    # An open rate would follow the other to zero, where no gap is possible.
    nonzero = {name: rate or None for name, rate in rates.items()}
    start = start.with_values(nonzero).completed(alphabet, mean_length)
    slowing = max(longest / LONGEST_BRANCH, 1) if set(rates.values()) == {None} else 1
    slowed = {name: rate / slowing for name, rate in start.indel_values().items() if name in RATES}
    return start.with_values(slowed | {name: 0 for name, rate in rates.items() if rate == 0})


def start_for(families: Sequence[Observed], given: Parameters) -> Parameters:
    mean_length = float(np.mean([family.mean_length for family in families]))
    longest = max(family.lengths.max() for family in families)
    return starting_model(
        counted(families, given), families[0].alphabet, mean_length, float(longest)
    )


def with_gamma_if_plain(families: Sequence[Observed], given: Parameters) -> Parameters:
    """Where nothing is said of the rates, they vary if that beats one rate.

    They are gamma rates or, for codons whose omega is open, classes of omega.
    """
    if not given.leaves_rates_open:
        return given
    alphabet = families[0].alphabet
    one = start_for(families, given).substitution_model(alphabet)
    gain = 0.0
    for family in families:
        # A rate at a time, as on a large tree the tables outweigh all else.
        sample = family.thinned(RESIDUES_TRIED)
        logs = [Residues(sample, one.with_rates([rate])).column_logs() for rate in _SOME_RATES]
        varied = np.asarray(np.logaddexp.reduce(logs)) - math.log(len(logs))
        gain += checked_total(varied) - checked_total(logs[_SOME_RATES.index(1)])
    if gain <= _PLAIN_GAIN:
        return given.with_values({"rate_model": EQUAL})
    has_omega = isinstance(alphabet, Codons) and given.omega is None
    return given.with_values({"rate_model": "w3"} if has_omega else {"gamma": "fit"})
