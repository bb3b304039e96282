"""Fast, exact evolutionary HMMs: transducers composed on a phylogeny."""

from importlib import import_module

from lazy_loader import attach_stub

from .version import __version__ as __version__

# The stub lists the public names. Each is imported on first use, so that a command loads only what
# it needs, and can set NumPy up first.
_public, __dir__, __all__ = attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in ("executors", "reference", "testing"):  # which `import *` leaves alone
        return import_module(f".{name}", __name__)
    return _public(name)
