"""Which families count as large, and which are refused."""

from ..errors import TooLargeError
from ..history.options import Options
from ..system.limits import require_memory
from .leaves import Leaves
from .schedule import CHAINS, DRAWS

LONGEST_SEQUENCE = 200_000
_MANY_SEQUENCES, _MOST_FOR_PAIRS = 200, 3000  # at an effort of 1; at any
_MANY_RESIDUES, _FEW_LONG_SEQUENCES = 1_000_000, 32
_OVERHEAD = 20  # residues' worth of memory, for a sequence


def is_large(leaves: Leaves, effort: float) -> bool:
    count = len(leaves.letters)
    if count > _FEW_LONG_SEQUENCES and leaves.residues > _MANY_RESIDUES * effort:
        return True
    return count > min(_MANY_SEQUENCES * effort, _MOST_FOR_PAIRS)


def check_size(leaves: Leaves, options: Options) -> None:
    for n, letters in leaves.letters.items():
        if len(letters) > LONGEST_SEQUENCE:
            raise TooLargeError(
                f"{leaves.tree.names[n]!r} has {len(letters):,} residues, and align takes up to "
                f"{LONGEST_SEQUENCE:,}. Split the sequences into homologous pieces."
            )
    samples, size = options.samples, len(leaves.alphabet)
    if is_large(leaves, options.effort) and not samples:
        each = 40 + 8 * size
    else:
        each = (200 + 16 * size) * (CHAINS if samples else 1) + 30 * (samples or DRAWS)
    work = f"Aligning {leaves.residues:,} residues" + f" with {samples:,} samples" * bool(samples)
    needed = (leaves.residues + _OVERHEAD * len(leaves.letters)) * each
    require_memory(needed, work, "Draw fewer samples" if samples else "Split the family")
