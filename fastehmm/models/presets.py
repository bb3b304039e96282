"""Indel models by name, with published values for whatever is not given."""

from typing import NamedTuple

from ..errors import ModelError
from .geometric import H20, Affine
from .indels import IndelModel, check_range
from .tkf import TKF91, TKF92

INDEL_MODELS = ("tkf91", "tkf92", "h20", "affine")


class _Preset(NamedTuple):
    tkf_rate: float
    site_rate: float
    extension: float


_PROTEIN = _Preset(tkf_rate=0.03, site_rate=0.01, extension=0.65)
_DNA = _Preset(tkf_rate=0.15, site_rate=0.05, extension=0.66)


def indel_model(
    name: str = "tkf92",
    *,
    dna: bool = False,
    mean_length: float = 300.0,
    ins_rate: float | None = None,
    del_rate: float | None = None,
    extension: float | None = None,
    root_length: float | None = None,
) -> IndelModel:
    """A model for protein or DNA sequences of about `mean_length` residues.

    A missing rate follows the other: equal to it or, in a TKF model, such that the
    equilibrium has the mean length.
    """
    if name not in INDEL_MODELS:
        raise ModelError(f"no indel model is called {name!r}: choose {', '.join(INDEL_MODELS)}")
    preset = _DNA if dna else _PROTEIN
    if extension is None:
        extension = preset.extension
    check_range("the extension probability", extension, below=1)
    length = max(mean_length, 1.0) if root_length is None else root_length
    check_range("the root's mean length", length)

    rate, ratio = preset.site_rate, 1.0
    if name.startswith("tkf"):
        fragments = max(length, 1.0) * (1 - extension if name == "tkf92" else 1)
        rate, ratio = preset.tkf_rate, fragments / (1 + fragments)
    if del_rate is None:
        if ins_rate is not None:
            check_range("the insertion rate", ins_rate, positive=name != "affine")
        del_rate = rate if ins_rate is None else ins_rate / ratio
    if ins_rate is None:
        check_range("the deletion rate", del_rate, positive=name != "affine")
        ins_rate = del_rate * ratio

    if name == "tkf91":
        return TKF91(ins_rate, del_rate, root_length)
    if name == "tkf92":
        return TKF92(ins_rate, del_rate, extension, root_length)
    return (H20 if name == "h20" else Affine)(ins_rate, del_rate, extension, extension, length)
