"""`align`, as a sequence of stages."""

from dataclasses import replace

from ..errors import TooLargeError
from ..fitting.ancestors import fit_and_reconstruct
from ..fitting.start import with_gamma_if_plain
from ..history.ends import read_ends
from ..history.kinship import kinship_notes
from ..history.observed import check_alphabet
from ..history.options import Options
from ..history.results import Reconstruction
from ..models.parameters import Parameters
from ..system.limits import require_memory
from .consensus import Consensus
from .leaves import Leaves
from .sampled import confidence_of, rows_of
from .schedule import CHAINS, DRAWS, Schedule, draws_by_chain
from .start import first_alignment

LONGEST_SEQUENCE = 200_000


def align(user: Leaves, given: Parameters, options: Options) -> Reconstruction:
    check_size(user, options.samples)
    # In tours, the first alignment takes about 20 and the reconstruction 10.
    starting, sampling, ending = _stages(options, 20, Schedule.of(user, options.samples).tours, 10)

    start = first_alignment(user, given, starting)
    user = user._replace(tree=start.family.observed.tree)

    working, places = user.on_working_tree()
    first = working.observed({places[n]: own for n, own in start.columns.items()}, start.width)
    given = with_gamma_if_plain([first], given)
    chains = draws_by_chain(working, first, given, sampling)

    draws = [draw for chain in chains for draw in chain]
    consensus = Consensus(working.tree, draws)
    columns = {n: consensus.columns[places[n]] for n in user.letters}

    observed = user.observed(columns, consensus.width)
    notes = read_ends(observed, options.missing_ends) + kinship_notes(observed, aligned=True)
    family = start.family._replace(observed=observed)
    result = fit_and_reconstruct(family, given, replace(ending, samples=0))
    result = replace(result, notes=[*notes, *result.notes])
    if not options.samples:
        return result
    rows = rows_of(draws, user, places, result)
    return replace(result, samples=rows, confidence=confidence_of(consensus, chains))


def _stages(options: Options, *sizes: float) -> list[Options]:
    """The options of each stage, whose progress is its share of the whole."""

    def stage(before: float, size: float) -> Options:
        return replace(
            options, progress=lambda done: options.report((before + size * done) / sum(sizes))
        )

    return [stage(sum(sizes[:k]), size) for k, size in enumerate(sizes)]


def check_size(leaves: Leaves, samples: int) -> None:
    check_alphabet(leaves.alphabet)
    for n, letters in leaves.letters.items():
        if len(letters) > LONGEST_SEQUENCE:
            raise TooLargeError(
                f"{leaves.tree.names[n]!r} has {len(letters):,} residues, and align takes up to "
                f"{LONGEST_SEQUENCE:,}. Split the sequences into homologous pieces."
            )
    residues = leaves.residues + 20 * len(leaves.letters)
    each = (200 + 16 * len(leaves.alphabet)) * (CHAINS if samples else 1) + 30 * (samples or DRAWS)
    work = f"Aligning {residues:,} residues" + f" with {samples:,} samples" * bool(samples)
    require_memory(residues * each, work, "Draw fewer samples" if samples else "Split the family")
