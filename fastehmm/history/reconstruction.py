"""Ancestors, events and their probabilities for a fixed alignment."""

import numpy as np

from ..ehmm.arrays import Bytes, Floats, Integers
from ..models.alphabets import DNA
from ..models.parameters import Parameters
from ..models.substitution import SubstitutionModel
from ..system.limits import require_memory
from . import _cells
from .branches import terms_of
from .gaps import Doubts, Gaps
from .observed import STAR, Observed
from .options import Options
from .residues import Residues, checked_total
from .results import Cells, Event, Reconstruction
from .rows import MISSING, Rows, with_unique_names

LEAST_PRESENCE = 5e-5  # below which a cell is not listed


def reconstruct(observed: Observed, model: Parameters, options: Options) -> Reconstruction:
    """`model` has every value, and the alignment is possible under it."""
    samples, seed, report = options.samples, options.seed, options.report
    require_memory(samples * (observed.letters.size + 1000), f"{samples:,} samples", "Draw fewer")
    with_rows = [n for n, row in enumerate(observed.letters) if (row != MISSING).any()]
    labels, tree = observed.tree.names, with_unique_names(observed.tree, set(with_rows))
    report(0.4)

    terms = terms_of(model.indel_model(observed.alphabet), observed.lengths[1:])
    gaps = Gaps(observed, terms, options.beam)
    report(0.7)
    total, doubts = gaps.log_likelihood(terms.logs), gaps.doubts(terms.logs)
    present = gaps.tracer(terms.logs, best=True)(0)
    events = _events(observed, tree.names, present, doubts)

    substitution, symbols = model.substitution_model(observed.alphabet), _symbols(observed)
    # Cells that the best history leaves empty have residue posteriors too.
    extra = doubts.keys[(doubts.present >= LEAST_PRESENCE) & (present.take(doubts.keys) == 0)]
    present.put(extra, 1)
    cells = _cells_of(observed, present, doubts)
    logs = (
        Residues(observed)
        .pruner(substitution, present)
        .choose(posteriors=cells.residues, starts=cells.starts)
    )
    total += checked_total(logs)
    present.put(extra, 0)
    history = Rows(tree, _spelt(observed, present, symbols))
    report(0.9)

    drawn: list[Rows] = []
    if samples:
        draw = gaps.tracer(terms.logs, best=False)
        seeds = np.random.SeedSequence(seed).generate_state(2 * samples, "u8")
        for for_gaps, for_residues in seeds.reshape(-1, 2).tolist():
            letters = drawn_letters(observed, draw(for_gaps), substitution, symbols, for_residues)
            drawn.append(Rows(tree, letters))
            report(0.9 + 0.1 * len(drawn) / samples)
    return Reconstruction(
        history=history,
        alphabet=observed.alphabet,
        symbols=symbols,
        model=model,
        estimates={},
        log_likelihood=total,
        exact=gaps.exact,
        events=events,
        cells=cells,
        seed=seed,
        labels=labels,
        samples=drawn,
        core=range(observed.core.start, observed.core.stop),
        extents={
            history.names[n]: range(before, max(before, present.shape[1] - after))
            for n, (before, after) in enumerate(observed.missing.T.tolist())
            if before or after
        },
    )


def drawn_letters(
    observed: Observed, present: Bytes, substitution: SubstitutionModel, symbols: str, seed: int
) -> Bytes:
    """A history with these gaps, and the ancestors' residues drawn jointly. Reuses `present`."""
    Residues(observed).pruner(substitution, present).draw(seed)
    return _spelt(observed, present, symbols)


def _symbols(observed: Observed) -> str:
    symbols = "".join(observed.alphabet.symbols)
    if observed.alphabet == DNA:
        rows = [observed.letters[n] | 32 for n in observed.tree.leaves[:100]]
        uracils, thymines = (sum(np.count_nonzero(row == b) for row in rows) for b in b"ut")
        return symbols.replace("T", "U") if uracils > thymines else symbols
    return symbols


def _spelt(observed: Observed, choices: Bytes, symbols: str) -> Bytes:
    """The user's letters, and the chosen symbols where an ancestor had none. Reuses `choices`."""
    spelling = "".join(f"-{symbol}" for symbol in symbols).ljust(256, "-").encode()
    for n, given in enumerate(observed.letters):
        if observed.tree.children[n]:
            chosen = np.frombuffer(choices[n].tobytes().translate(spelling), np.uint8)
            given = np.where((given == MISSING) | (given == STAR), chosen, given)
        choices[n] = given
    return choices


def _cells_of(observed: Observed, listed: Bytes, doubts: Doubts) -> Cells:
    """The ancestors' listed cells, with their presence filled in."""
    columns = [
        np.flatnonzero(row.view(bool)).astype(np.int32) if children else np.empty(0, np.int32)
        for row, children in zip(listed, observed.tree.children, strict=True)
    ]
    sizes = list(map(len, columns))
    symbols = len(observed.alphabet)
    needed = sum(sizes) * (24 + 4 * symbols)
    require_memory(needed, f"Posteriors for {sum(sizes):,} residues", "Split the alignment")
    starts, flat = np.cumsum([0, *sizes], dtype=np.intp), np.concatenate(columns)
    keys = np.repeat(np.arange(len(sizes)) * listed.shape[1], sizes) + flat
    presence = _looked_up(doubts.keys, doubts.present, keys).astype(np.float32)
    return Cells(starts, flat, presence, np.empty((len(flat), symbols), np.float32))


def _looked_up(keys: Integers, values: Floats, wanted: Integers) -> Floats:
    """The value at each wanted key, or 1 if it is not in doubt. Both lists are in order."""
    found = np.ones(len(wanted))
    if len(wanted):
        places = np.searchsorted(wanted, keys).clip(max=len(wanted) - 1)
        hits = wanted[places] == keys
        found[places[hits]] = values[hits]
    return found


def _events(
    observed: Observed, names: tuple[str | None, ...], present: Bytes, doubts: Doubts
) -> list[Event]:
    core = np.ascontiguousarray(present[:, observed.core])
    steps, columns, starts = _cells.branch_steps(observed.parents, core, matches=False)
    columns += observed.core.start
    nodes = np.repeat(np.arange(len(names)), np.diff(starts))
    keys = nodes * present.shape[1] + columns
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
