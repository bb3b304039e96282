import numpy as np
import pytest

from fastehmm import DNA, H20, PROTEIN, TKF91, ModelError, hky
from fastehmm.models.catalogue import INDEL_MODELS
from fastehmm.models.parameters import Parameters


@pytest.mark.parametrize("indel", INDEL_MODELS)
def test_a_completed_model_no_longer_depends_on_the_data(indel):
    given = Parameters(indel=indel, extension=0.3)
    completed = given.completed(DNA, 50)
    assert completed.indel_model(DNA, 999) == given.indel_model(DNA, 50)
    assert completed.completed(DNA, 999) == completed
    assert (completed.subst, completed.implied_alphabet()) == ("jc69", DNA)


def test_completing_keeps_rna_and_an_open_gamma():
    completed = Parameters(alphabet="rna", gamma="fit").completed(DNA)
    assert (completed.is_rna, completed.gamma) == (True, "fit")


def test_one_extension_goes_before_both():
    model = Parameters(indel="h20", extension=0.3, del_extension=0.5).indel_model(PROTEIN)
    assert model == H20(0.01, 0.01, 0.3, 0.5)


def test_spelling_does_not_matter():
    spelt = Parameters(indel="H20", subst="HKY", frequencies=np.full(4, 0.25))
    assert {spelt} == {Parameters(indel="h20", subst="hky", frequencies=[0.25] * 4)}
    assert spelt.implied_alphabet() == DNA


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"ins_extension": 0.5}, "tkf92 takes no --ins-extension"),
        ({"kappa": 2}, "jc69 takes no --kappa"),
        ({"indel": TKF91(1, 2), "ins_rate": 1}, "object takes no --ins-rate"),
        ({"subst": hky(), "kappa": 1}, "object takes no --kappa"),
        ({"subst": "lg"}, "is for protein"),
        ({"subst": "k99"}, "no substitution model is called 'k99'"),
        ({"indel": ""}, "no indel model is called ''"),
    ],
)
def test_values_that_do_not_fit_together(values, message):
    with pytest.raises(ModelError, match=message):
        Parameters(**values).completed(DNA)
