from decimal import Decimal
from typing import TypeVar

from ._rule import Rule

_Number = TypeVar("_Number", int, Decimal)

def count_states(rule: Rule, one: _Number) -> _Number: ...
def count_transitions(rule: Rule) -> int: ...
