"""Fast, exact evolutionary HMMs: transducers composed on a phylogeny."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .ehmm import EHMM, Factors, Transducer, Tree
from .errors import (
    EHMMError,
    InputError,
    ModelError,
    StateError,
    TooLargeError,
    TransducerError,
    TreeError,
)

if TYPE_CHECKING:
    from .build import compose
    from .io.export import export
    from .io.npz import load
    from .io.trees import parse_tree, read_tree
    from .models.geometric import H20, Affine
    from .models.indels import IndelModel
    from .models.presets import indel_model
    from .models.tkf import TKF91, TKF92

__version__ = "0.1.0"

__all__ = [
    "EHMM",
    "H20",
    "TKF91",
    "TKF92",
    "Affine",
    "EHMMError",
    "Factors",
    "IndelModel",
    "InputError",
    "ModelError",
    "StateError",
    "TooLargeError",
    "Transducer",
    "TransducerError",
    "Tree",
    "TreeError",
    "compose",
    "export",
    "indel_model",
    "load",
    "parse_tree",
    "read_tree",
]

# Imported on first use, so that `import fastehmm` costs little more than NumPy.
_LAZY = {
    ".build": ("compose",),
    ".io.export": ("export",),
    ".io.npz": ("load",),
    ".io.trees": ("parse_tree", "read_tree"),
    ".models.geometric": ("H20", "Affine"),
    ".models.indels": ("IndelModel",),
    ".models.presets": ("indel_model",),
    ".models.tkf": ("TKF91", "TKF92"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("reference", "testing"):
            return import_module(f".{name}", __name__)
        for module, names in _LAZY.items():
            if name in names:
                value = globals()[name] = getattr(import_module(module, __name__), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
