"""Chooses the build of the vector loops. Every build gives the same bits."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import CapsuleType

from ..errors import EHMMError
from ._cpu import supported

OVERRIDE_VARIABLE = "FASTEHMM_INSTRUCTIONS"


@cache
def available() -> tuple[str, ...]:
    """The instruction sets that both this build and this processor have, the best first."""
    return tuple(name for name in supported() if find_spec(f"._steps_{name}", __package__))


def chosen() -> str:
    name = os.environ.get(OVERRIDE_VARIABLE) or available()[0]
    if name not in available():
        raise EHMMError(f"{OVERRIDE_VARIABLE}={name}: this machine has {', '.join(available())}")
    return name


@cache
def kernels(loops: str, name: str) -> CapsuleType:
    """One build of the module `loops`."""
    capsule: CapsuleType = import_module(f"{loops}_{name}", __package__).KERNELS
    return capsule
