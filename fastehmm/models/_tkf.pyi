from collections.abc import Sequence

from .rated import Weight

def fates(ins_rate: float, del_rate: float, length: Weight) -> Sequence[Weight]: ...
