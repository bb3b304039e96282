import pickle
from itertools import product

import numpy as np
import pytest
from Bio.Seq import Seq

from fastehmm import InputError, ModelError
from fastehmm.models.codon_matrices import f3x4, gy94, mg94
from fastehmm.models.codons import codons

SKEWED = np.array([[0.1, 0.2, 0.3, 0.4], [0.4, 0.1, 0.3, 0.2], [0.05, 0.45, 0.35, 0.15]])


@pytest.mark.parametrize(("number", "size"), [(1, 61), (2, 60), (6, 63), (11, 61), (27, 64)])
def test_a_code_has_its_sense_codons(number, size):
    code = codons(number)
    assert len(code) == size
    assert pickle.loads(pickle.dumps(code)) is code
    assert (code == codons()) == (number == 1)
    if size < 64:
        assert Seq("".join(code.symbols)).translate(number) == code.amino_acids


@pytest.mark.parametrize("number", [0, 7, 1.0, True, "1", None, [1]])
def test_an_unknown_code_is_refused(number):
    with pytest.raises(ModelError, match="NCBI has no genetic code"):
        codons(number)


def test_an_ambiguous_codon_allows_only_sense_codons():
    code = codons()
    allowed = [
        [code.symbols[k] for k in np.flatnonzero(row)]
        for row in code.profiles[code.encode("uaNrtgTGR")]
    ]
    assert allowed == [["TAC", "TAT"], ["ATG", "GTG"], ["TGG"]]
    for sequence in "ATGTAR", "ATGAA", ["ATG", "TGA"]:
        with pytest.raises(InputError, match="position 2"):
            code.encode(sequence)


@pytest.mark.parametrize(("make", "number"), [(gy94, 1), (gy94, 2), (mg94, 1), (mg94, 5)])
def test_the_rates_follow_the_formulas(make, number):
    model, code = make(2.5, 0.2, SKEWED, number), codons(number)
    shares = [[SKEWED[k, "ACGT".index(b)] for k, b in enumerate(c)] for c in code.symbols]
    weights = np.prod(shares, axis=1) / np.prod(shares, axis=1).sum()
    rates = np.zeros((len(code), len(code)))
    for (i, old), (j, new) in product(enumerate(code.symbols), repeat=2):
        if len(places := [k for k in range(3) if old[k] != new[k]]) == 1:
            (k,) = places
            rates[i, j] = weights[j] if make is gy94 else shares[j][k]
            rates[i, j] *= 2.5 if {old[k], new[k]} in ({"A", "G"}, {"C", "T"}) else 1
            rates[i, j] *= 1 if Seq(old).translate(number) == Seq(new).translate(number) else 0.2
    rates *= 3 / (weights @ rates.sum(axis=1))
    np.testing.assert_allclose(model.frequencies, weights)
    np.testing.assert_allclose(model.rate_matrix, rates - np.diag(rates.sum(axis=1)))
    np.testing.assert_allclose(weights @ model.rate_matrix, 0, atol=1e-14)


def test_frequencies_are_of_bases_of_positions_or_of_codons():
    by_codon = gy94(frequencies=gy94(frequencies=SKEWED[0]).frequencies)
    by_position = gy94(frequencies=[*SKEWED[0]] * 3)
    np.testing.assert_allclose(by_codon.rate_matrix, by_position.rate_matrix)
    with pytest.raises(ModelError, match="of bases, not of codons"):
        mg94(frequencies=by_codon.frequencies)
    with pytest.raises(ModelError, match="12 for ACGT at each position"):
        gy94(frequencies=[0.5, 0.5])


def test_f3x4_counts_the_bases_at_each_position():
    code = codons()
    counts = np.bincount(code.encode("ATGATGACCTTG"), minlength=len(code))
    assert (4 * f3x4(code, counts)).tolist() == [[3, 0, 0, 1], [0, 1, 0, 3], [0, 1, 3, 0]]
