"""Ancestors, events and their probabilities for a fixed alignment."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..models.alphabets import DNA
from ..models.parameters import Parameters
from ..models.substitution import SubstitutionModel
from ..system.limits import require_memory
from ._cells import Cells
from ._paths import Paths
from .branches import terms_of
from .gaps import Doubts, Gaps
from .observed import BYTES_A_CELL, Observed
from .options import Options
from .residues import Residues, checked_total
from .results import CellPosteriors, Event, Reconstruction
from .rows import GAP, MISSING, Rows, with_unique_names
from .sites import Sites

LEAST_PRESENCE = 5e-5  # below which a cell is not listed
MOST_IN_FULL = 2**24  # probabilities of residues. Past this, one of `CERTAINTY` counts as 1
CERTAINTY = 0.99


def reconstruct(observed: Observed, model: Parameters, options: Options) -> Reconstruction:
    """`model` has every value, and the alignment is possible under it."""
    samples, seed, report = options.samples, options.seed, options.report
    each = BYTES_A_CELL * len(observed.known.letters) + 16 * len(observed.tree) + 1000
    require_memory(samples * each, f"{samples:,} samples", "Draw fewer")
    with_rows = set(np.flatnonzero(observed.has_row).tolist())
    labels, tree = observed.tree.names, with_unique_names(observed.tree, with_rows)
    report(0.4)

    seeds = np.random.SeedSequence(seed).generate_state(2 * samples, "u8").tolist()
    patterns = _patterns(observed, model, options, seeds[::2])
    events = _events(observed, tree.names, patterns.best, patterns.doubts)

    substitution, symbols = model.substitution_model(observed.alphabet), _symbols(observed)
    cells, posteriors, residues, sites = _chosen(observed, patterns, substitution, symbols)
    history = Rows(tree, cells, observed.spelling)
    report(0.9)

    drawn: list[Rows] = []
    for pattern, for_residues in zip(patterns.drawn, seeds[1::2], strict=True):
        cells = _filled(observed, _keys(pattern))
        draw_letters(observed, cells, substitution, symbols, for_residues)
        drawn.append(Rows(tree, cells, observed.spelling))
        report(0.9 + 0.1 * len(drawn) / samples)
    return Reconstruction(
        history=history,
        alphabet=observed.alphabet,
        symbols=symbols,
        model=model,
        estimates={},
        log_likelihood=patterns.log_likelihood + residues,
        exact=patterns.exact,
        events=events,
        posteriors=posteriors,
        seed=seed,
        labels=labels,
        samples=drawn,
        sites=sites,
        certainty=1.0 if len(posteriors.places) * len(symbols) <= MOST_IN_FULL else CERTAINTY,
        core=range(observed.core.start, observed.core.stop),
        extents={
            history.names[n]: range(before, max(before, observed.width - after))
            for n, (before, after) in enumerate(observed.missing.T.tolist())
            if before or after
        },
    )


class _Patterns(NamedTuple):
    """All that is wanted of the sum over gaps, whose room the residues then have."""

    log_likelihood: float
    exact: bool
    doubts: Doubts
    best: Cells
    drawn: list[Cells]


def _patterns(
    observed: Observed, model: Parameters, options: Options, seeds: list[int]
) -> _Patterns:
    terms = terms_of(model.indel_model(observed.alphabet), observed.lengths[1:])
    gaps = Gaps(observed, terms, options.beam)
    options.report(0.7)
    total, doubts = gaps.log_likelihood(terms.logs), gaps.doubts(terms.logs)
    best = gaps.tracer(terms.logs, best=True)(0)
    drawn = list(map(gaps.tracer(terms.logs, best=False), seeds)) if seeds else []
    return _Patterns(total, gaps.exact, doubts, best, drawn)


def draw_letters(
    observed: Observed,
    cells: Cells,
    substitution: SubstitutionModel,
    symbols: Sequence[str],
    seed: int,
) -> None:
    """Spells the ancestors' unknown residues in `cells`, from one joint draw."""
    letters = observed.spelling.letters_of(symbols)
    Residues(observed, substitution, present=cells).draw(letters, seed)


def _symbols(observed: Observed) -> Sequence[str]:
    if observed.alphabet == DNA:
        rows = [observed.known.row(n)[1] | 32 for n in observed.tree.leaves[:100]]
        uracils, thymines = (sum(np.count_nonzero(row == b) for row in rows) for b in b"ut")
        return observed.spelling.symbols(is_rna=bool(uracils > thymines))
    return observed.spelling.symbols()


def _keys(cells: Cells) -> Integers:
    """As in `Doubts`."""
    return np.asarray(cells.owners * cells.width + cells.columns)


def _filled(observed: Observed, keys: Integers) -> Cells:
    """The leaves as they were given, and the ancestors with a `?` at these open cells too."""
    nodes, columns = np.divmod(keys, observed.width)
    is_inner, marks = ~observed.is_leaf[nodes], observed.marks
    is_shown = observed.is_leaf[marks.owners]
    more = Cells.at(
        np.append(nodes[is_inner], marks.owners[is_shown]),
        np.append(columns[is_inner], marks.columns[is_shown]),
        np.append(np.full(np.count_nonzero(is_inner), MISSING, np.uint8), marks.letters[is_shown]),
        marks.shape,
    )
    return observed.known.with_cells(more)


def _chosen(
    observed: Observed, patterns: _Patterns, substitution: SubstitutionModel, symbols: Sequence[str]
) -> tuple[Cells, CellPosteriors, float, Sites]:
    """The best history's cells, their posteriors, the residues' log likelihood, and the sites."""
    # Cells that the best history leaves empty have residue posteriors too.
    held, doubts = _keys(patterns.best), patterns.doubts
    likely = doubts.keys[doubts.present >= LEAST_PRESENCE]
    likely = likely[observed.known.find(*np.divmod(likely, observed.width)) < 0]
    cells = _filled(observed, listed := np.union1d(held, likely))
    starts = np.append(0, np.cumsum(cells.sizes * ~observed.is_leaf))
    count, size = int(starts[-1]), len(symbols)

    def check_memory(rows: int) -> None:
        needed = 4 * count + 4 * (size + 1) * rows
        require_memory(needed, f"Posteriors for {count:,} residues", "Split the alignment")

    def ancestral(keys: Integers) -> tuple[Integers, Integers, Integers]:
        """Which keys are those of an ancestor's cells, and their indices there and in `places`."""
        nodes, columns = np.divmod(keys, cells.width)
        found = cells.find(nodes, columns)
        hits = np.flatnonzero((found >= 0) & ~observed.is_leaf[nodes])
        return hits, found[hits], found[hits] + (starts - cells.starts)[nodes[hits]]

    is_full = count * size <= MOST_IN_FULL
    check_memory(count * is_full)
    hits, _, doubted = ancestral(doubts.keys)
    places = np.zeros(count, np.int32)
    places[doubted] = 1
    pruner = Residues(observed, substitution, present=cells)
    logs, residues = pruner.choose(
        observed.spelling.letters_of(symbols),
        starts=starts,
        places=places,
        certainty=math.inf if is_full else CERTAINTY,
        check_memory=check_memory,
    )
    presence = np.ones(len(residues), np.float32)
    presence[places[doubted]] = doubts.present[hits]
    cells.letters[ancestral(np.setdiff1d(listed, held, assume_unique=True))[1]] = GAP
    posteriors = CellPosteriors(starts, places, presence, residues)
    return cells, posteriors, checked_total(logs), pruner.sites()


def _looked_up(keys: Integers, values: Floats, wanted: Integers) -> Floats:
    """The value at each wanted key, or 1 if it is not in doubt. Both lists are in order."""
    found = np.ones(len(wanted))
    if len(wanted):
        places = np.searchsorted(wanted, keys).clip(max=len(wanted) - 1)
        hits = wanted[places] == keys
        found[places[hits]] = values[hits]
    return found


def _events(
    observed: Observed, names: tuple[str | None, ...], best: Cells, doubts: Doubts
) -> list[Event]:
    found = Paths(observed, best).steps(matches=False)
    nodes, columns, steps, keys = found.owners, found.columns, found.letters, _keys(found)
    before, after = observed.missing[:, nodes]  # nothing is known of a leaf's missing ends
    steps = np.where((columns < before) | (columns >= observed.width - after), ord("M"), steps)
    inserts = steps == ord("I")
    probabilities = np.where(
        inserts,
        _looked_up(doubts.keys, doubts.inserted, keys),
        _looked_up(doubts.keys, doubts.deleted, keys),
    )
    firsts = np.flatnonzero(np.diff(nodes * 256 + steps, prepend=-1))
    lengths = np.diff(firsts, append=len(steps))
    least = np.minimum.reduceat(probabilities, firsts)
    is_event = (steps[firsts] != ord("M")) & (nodes[firsts] > 0)
    fields = nodes[firsts], inserts[firsts], columns[firsts], columns[firsts + lengths - 1]
    return [
        Event(str(names[n]), "insertion" if inserted else "deletion", *rest)
        for n, inserted, *rest in zip(
            *(field[is_event].tolist() for field in (*fields, lengths, least)), strict=True
        )
    ]
