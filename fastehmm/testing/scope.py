"""What the checks cover, by the names that `only` takes."""

from collections.abc import Iterable

from ..errors import EHMMError, brief

STATE_QUESTIONS = ("is_state", "emitter", "first_eclipsed")
PAIR_QUESTIONS = ("factors", "allowed", "probability", "log_probability")
METHODS = (*STATE_QUESTIONS, *PAIR_QUESTIONS, "count_states", "states", "successors")
REFUSALS = "refusals"
EXTREME_WEIGHTS = "extreme_weights"
EVERYTHING = (*METHODS, REFUSALS, EXTREME_WEIGHTS)

type Scope = tuple[str, ...]


def checked_scope(only: Iterable[str] | None) -> Scope:
    if only is None:
        return EVERYTHING
    names = [only] if isinstance(only, str) else list(only)
    for name in names:
        if name not in EVERYTHING:
            raise EHMMError(
                f"only: nothing is called {brief(name)}: choose {', '.join(EVERYTHING)}"
            )
    if not any(name in METHODS for name in names):
        raise EHMMError(f"only must name at least one method: {', '.join(METHODS)}")
    return tuple(name for name in EVERYTHING if name in names)
