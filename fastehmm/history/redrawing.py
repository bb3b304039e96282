"""Posterior samples of one ancestor, from a finished reconstruction."""

import numpy as np

from ..ehmm.arrays import Booleans, Bytes
from ..system.limits import require_memory
from ._cells import Cells
from ._draw import draw_from_rows
from .branches import terms_of
from .gaps import DEFAULT_BEAM, Gaps
from .node_cells import cells_by_node
from .observed import Observed
from .results import Reconstruction
from .spelling import GAP, MISSING, STOP


def drawn_letters(result: Reconstruction, n: int, count: int, seed: int) -> list[Bytes]:
    """Node n's, ungapped. The result's own samples serve if there are enough of them.

    Otherwise the gaps are drawn for the whole tree at once. Given those, columns are independent,
    so each residue can be drawn from its own posterior.
    """
    spelling = result.history.spelling
    if count <= len(result.samples):
        spaced = (result.samples[k * len(result.samples) // count] for k in range(count))
        return [rows.cells.row(n)[1] for rows in spaced]
    cells = next(cells_by_node(result, n))
    assert cells is not None
    require_memory(count * (4 * len(cells.columns) + 300), f"{count:,} samples", "Draw fewer")
    observed = _with_doubts(result)
    terms = terms_of(result.model.indel_model(result.alphabet), observed.lengths[1:])
    trace = Gaps(observed, terms, DEFAULT_BEAM).tracer(terms.logs, best=False)
    letters = np.frombuffer(spelling.letters_of(result.symbols), np.uint8)
    table, samples = cells.residues[cells.places].astype(float), []
    seeds = np.random.SeedSequence(seed).generate_state(2 * count, "u8").reshape(-1, 2)
    for for_gaps, for_residues in seeds.tolist():
        columns = np.union1d(observed.known.row(n)[0], trace(for_gaps).row(n)[0])
        held = np.flatnonzero(np.isin(cells.columns, columns))
        samples.append(letters[draw_from_rows(table, held, for_residues)])
    return samples


def _with_doubts(result: Reconstruction) -> Observed:
    """The history with a `?` at each cell that may be a gap or not. Given rows so stay given."""
    history, (_, places, presence, _) = result.history, result.posteriors
    cells, width = history.cells, history.width
    is_inner = np.repeat(list(map(bool, history.tree.children)), cells.sizes)
    letters = cells.letters.copy()
    letters[is_inner] = np.where(presence[places] < 1, MISSING, letters[is_inner])
    is_mark = (letters == MISSING) | (letters == GAP)
    if history.spelling.codes[STOP] < 0:
        is_mark |= letters == STOP

    def only(kept: Booleans) -> Cells:
        starts = np.append(0, kept.cumsum())[cells.starts]
        return Cells(starts, cells.columns[kept], letters[kept], width)

    has_row = np.ones(len(history), bool)
    observed = Observed(history.tree, history.spelling, only(~is_mark), has_row, only(is_mark))
    missing, core = np.zeros((2, len(history)), np.intp), result.core or range(width)
    for name, extent in result.extents.items():
        missing[:, history.nodes[name]] = extent.start, width - extent.stop
    observed.leave_out(missing, (core.start, width - core.stop))
    return observed
