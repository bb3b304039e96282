"""Fast, exact evolutionary HMMs: transducers composed on a phylogeny."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import (
    EHMMError,
    InputError,
    ModelError,
    StateError,
    TooLargeError,
    TransducerError,
    TreeError,
)
from .version import __version__ as __version__

if TYPE_CHECKING:
    from .build import compose
    from .ehmm import EHMM, Factors, Transducer, Tree
    from .families import align, fit, reconstruct, score, simulate
    from .history.results import Estimate, Event, Fit, Reconstruction, Score, Simulation
    from .inference.alignment import Alignment
    from .inference.history import History
    from .inference.model import Counts, Model
    from .inference.observations import INPUT
    from .inference.posteriors import Posteriors
    from .io.export import export
    from .io.family import read_family
    from .io.model_file import read_model, write_model
    from .io.npz import load
    from .io.phylocomposer.reader import read_phylocomposer
    from .io.results import save
    from .io.trees import newick, parse_tree, read_tree
    from .many import Outcome, align_many
    from .models.alphabets import DNA, PROTEIN, Alphabet
    from .models.emissions import Emissions
    from .models.geometric import H20, Affine
    from .models.indels import IndelModel
    from .models.parameters import Parameters
    from .models.presets import indel_model
    from .models.substitution import SubstitutionModel, gtr, hky, jc69, jtt, lg, wag
    from .models.tkf import TKF91, TKF92

__all__ = [
    "DNA",
    "EHMM",
    "H20",
    "INPUT",
    "PROTEIN",
    "TKF91",
    "TKF92",
    "Affine",
    "Alignment",
    "Alphabet",
    "Counts",
    "EHMMError",
    "Emissions",
    "Estimate",
    "Event",
    "Factors",
    "Fit",
    "History",
    "IndelModel",
    "InputError",
    "Model",
    "ModelError",
    "Outcome",
    "Parameters",
    "Posteriors",
    "Reconstruction",
    "Score",
    "Simulation",
    "StateError",
    "SubstitutionModel",
    "TooLargeError",
    "Transducer",
    "TransducerError",
    "Tree",
    "TreeError",
    "align",
    "align_many",
    "compose",
    "export",
    "fit",
    "gtr",
    "hky",
    "indel_model",
    "jc69",
    "jtt",
    "lg",
    "load",
    "newick",
    "parse_tree",
    "read_family",
    "read_model",
    "read_phylocomposer",
    "read_tree",
    "reconstruct",
    "save",
    "score",
    "simulate",
    "wag",
    "write_model",
]

# Imported on first use, so that a command loads only what it needs, and can set NumPy up first.
_LAZY = {
    ".build": ("compose",),
    ".ehmm": ("EHMM", "Factors", "Transducer", "Tree"),
    ".families": ("align", "fit", "reconstruct", "score", "simulate"),
    ".history.results": ("Estimate", "Event", "Fit", "Reconstruction", "Score", "Simulation"),
    ".io.model_file": ("read_model", "write_model"),
    ".io.results": ("save",),
    ".many": ("Outcome", "align_many"),
    ".models.parameters": ("Parameters",),
    ".inference.history": ("History",),
    ".inference.alignment": ("Alignment",),
    ".inference.model": ("Counts", "Model"),
    ".inference.observations": ("INPUT",),
    ".inference.posteriors": ("Posteriors",),
    ".io.family": ("read_family",),
    ".models.alphabets": ("DNA", "PROTEIN", "Alphabet"),
    ".models.emissions": ("Emissions",),
    ".models.substitution": ("SubstitutionModel", "gtr", "hky", "jc69", "jtt", "lg", "wag"),
    ".io.export": ("export",),
    ".io.npz": ("load",),
    ".io.phylocomposer.reader": ("read_phylocomposer",),
    ".io.trees": ("newick", "parse_tree", "read_tree"),
    ".models.geometric": ("H20", "Affine"),
    ".models.indels": ("IndelModel",),
    ".models.presets": ("indel_model",),
    ".models.tkf": ("TKF91", "TKF92"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("executors", "reference", "testing"):
            return import_module(f".{name}", __name__)
        for module, names in _LAZY.items():
            if name in names:
                value = globals()[name] = getattr(import_module(module, __name__), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
