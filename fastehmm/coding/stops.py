"""Gives genes their final stops back, which take no part in aligning."""

from dataclasses import replace

import numpy as np

from ..history._cells import Cells
from ..history.results import Reconstruction
from ..history.rows import Rows
from ..history.sites import Sites
from ..history.spelling import STOP


def with_final_stops(result: Reconstruction) -> Reconstruction:
    """In a last column, where only leaves have cells."""
    history = with_stops(result.history)
    if not (added := history.width - result.history.width):
        return result
    if (confidence := result.confidence) is not None:
        columns, pairs = (np.append(each, np.ones(added)) for each in confidence[:2])
        confidence = confidence._replace(columns=columns, pairs=pairs)
    if (sites := result.sites) is not None and sites.posteriors is not None:
        model = result.model.substitution_model(result.alphabet)
        posteriors = np.vstack([sites.posteriors, *[model.weights] * added])
        sites = Sites.of(model, posteriors, np.pad(sites.log_likelihoods, (0, added)))

    def extended(columns: range) -> range:
        return range(columns.start, columns.stop + added * (columns.stop == result.history.width))

    return replace(
        result,
        history=history,
        samples=list(map(with_stops, result.samples)),
        confidence=confidence,
        sites=sites,
        core=result.core and extended(result.core),
        extents={name: extended(own) for name, own in result.extents.items()},
    )


def with_stops(rows: Rows) -> Rows:
    cells, counts = rows.cells, np.zeros(len(rows), np.intp)
    for name, tokens in rows.spelling.written.items():
        counts[rows.nodes[name]] = len(tokens) - len(cells.row(rows.nodes[name])[0])
    if not counts.any():
        return rows
    width, starts = cells.width + int(counts.max()), np.append(0, counts.cumsum())
    columns = cells.width + np.arange(starts[-1]) - starts[:-1].repeat(counts)
    stops = Cells(starts, columns, np.full(len(columns), STOP, np.uint8), width)
    wider = Cells(cells.starts, cells.columns, cells.letters, width)
    return Rows(rows.tree, wider.with_cells(stops), rows.spelling)
