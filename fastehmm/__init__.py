"""Fast, exact evolutionary HMMs: transducers composed on a phylogeny."""

from .version import __version__ as __version__

# The stub lists the public names. Each is imported on first use, so that a command loads only what
# it needs, can set NumPy up first, and is ready for Ctrl-C at once.
_MODULES = ("executors", "reference", "testing")  # which `import *` leaves alone


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if "_public" not in (own := globals()):
        from lazy_loader import attach_stub

        own["_public"], _, own["__all__"] = attach_stub(__name__, __file__)
    return own[name] if name == "__all__" else own["_public"](name)


def __dir__() -> object:
    return __getattr__("__all__")
