"""`align`, as a sequence of stages."""

from dataclasses import replace
from typing import NamedTuple

from ..ehmm.arrays import Floats
from ..errors import TooLargeError
from ..fitting.ancestors import fit_and_reconstruct
from ..history.ends import read_ends
from ..history.kinship import kinship_notes
from ..history.options import Options
from ..history.results import Confidence, Reconstruction
from ..models.parameters import Parameters
from ..system.limits import require_memory
from .chain_stage import Drawn, check_chain_takes, run_chain
from .evenness import chance_of_evenness
from .leaves import Columns, Leaves
from .pairwise.rounds import Aligned, Rounds, is_affordable
from .sampled import confidence_of, rows_of
from .schedule import CHAINS, DRAWS, Schedule
from .start import Start, on_a_revised_tree, on_a_tree, progressive_start
from .uncertainty import grounds_of, with_uncertainty

LONGEST_SEQUENCE = 200_000
_LEAST_SHARE, _MOST_SHARE = 0.15, 0.7  # of the chain in a blend; beyond them, one stage decides


class Found(NamedTuple):
    start: Start
    """With the tree to reconstruct on."""
    columns: Columns
    confidence: Confidence
    drawn: Drawn | None
    reliabilities: Floats | None = None
    """Of the residues in `columns`, if the pairs' evidence had a say."""


def align(
    user: Leaves, own: Columns | None, given: Parameters, options: Options, estimate: bool
) -> Reconstruction:
    """`own` is the user's alignment, if any. With `estimate`, the tree is a star to replace."""
    check_size(user, options.samples)
    check_chain_takes(given)
    # In tours, the first alignment takes about 20 and the reconstruction 10.
    *stages, ending = _stages(options, 20, Schedule.of(user, options).tours, 10)
    plain = given.coarse()
    start, columns, confidence, drawn, reliabilities = _found(user, own, plain, estimate, *stages)
    if estimate and not options.samples:  # which keep the tree that they were drawn on
        start = on_a_revised_tree(start, columns, plain, options)

    observed = start.leaves.aligned(columns)
    notes = read_ends(observed, options.missing_ends) + kinship_notes(observed, aligned=True)
    family = start.family._replace(observed=observed)
    result = fit_and_reconstruct(family, given, replace(ending, samples=0))
    grounds = grounds_of(result, start.leaves, columns, drawn, reliabilities)
    result = with_uncertainty(grounds, given, drawn)
    result = replace(result, notes=[*notes, *result.notes], confidence=confidence)
    if drawn and options.samples:
        return replace(result, samples=rows_of(drawn, start.leaves, result))
    return result


def _found(
    user: Leaves,
    own: Columns | None,
    given: Parameters,
    estimate: bool,
    starting: Options,
    sampling: Options,
) -> Found:
    """The chain counts as far as the family is likely to be as even as its model says."""
    seen = user.for_pairs()
    order, alphabet = user.in_order(), seen.alphabet
    codes = list(map(seen.codes, order))
    share, rounds = 1.0, Rounds(codes, alphabet, starting.threads, starting.effort)
    if own:
        rounds.start_from([own[user.key(n)] for n in order])
    if is_affordable(list(map(len, codes)), alphabet):
        share = chance_of_evenness(rounds.glance())
    if share > _MOST_SHARE:
        if own:
            start = on_a_tree(user, own, given, starting, estimate)
        else:
            start = progressive_start(user, given, starting, estimate)
        chain = run_chain(start, given, sampling)
        return Found(start, columns := chain.consensus(), confidence_of(columns, chain), chain)

    def by_key(aligned: Aligned) -> Columns:
        return dict(zip(map(user.key, order), aligned.columns, strict=True))

    first, is_structural = rounds.first(starting.report), rounds.kind == "protein" and share < 0.5
    if share < _LEAST_SHARE and not sampling.samples:
        columns = by_key(second := rounds.second(first, [], 0, sampling.report))
        start = on_a_tree(user, columns, given, starting, estimate)
        return Found(start, columns, second.confidence(is_structural), None, second.reliabilities)
    start = on_a_tree(user, by_key(first), given, starting, estimate)
    chain = run_chain(start, given, sampling)
    draws = [[each[user.key(n)] for n in order] for each in chain.alignments()[-DRAWS:]]
    columns = by_key(second := rounds.second(first, draws, share))
    confidence = (
        confidence_of(columns, chain) if sampling.samples else second.confidence(is_structural)
    )
    return Found(start, columns, confidence, chain, second.reliabilities)


def _stages(options: Options, *sizes: float) -> list[Options]:
    """The options of each stage, whose progress is its share of the whole."""

    def stage(before: float, size: float) -> Options:
        return replace(
            options, progress=lambda done: options.report((before + size * done) / sum(sizes))
        )

    return [stage(sum(sizes[:k]), size) for k, size in enumerate(sizes)]


def check_size(leaves: Leaves, samples: int) -> None:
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
