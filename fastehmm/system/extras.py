"""Libraries that come with an extra."""

from importlib.util import find_spec

from ..errors import MissingExtraError


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(f"{module} is missing: pip install 'fastehmm[{extra}]'")
