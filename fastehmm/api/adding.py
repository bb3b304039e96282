"""More sequences for a saved result."""

from dataclasses import replace

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Floats, Integers
from ..errors import InputError, listed
from ..history.gaps import DEFAULT_BEAM
from ..history.options import Options
from ..history.results import Reconstruction
from ..io.family import Family, star_tree
from ..io.saved import Saved
from ..io.sequences import SequenceFile
from ..io.text import FilePath
from ..models.alphabets import DNA
from ..models.parameters import Parameters
from ..system.blas import one_blas_thread
from ..system.progress import Progress
from .families import checked_model
from .reading import Sequences, contents_of, matched_family


@one_blas_thread()
def add(
    directory: FilePath,
    sequences: Sequences,
    model: Parameters | None = None,
    *,
    beam: int = DEFAULT_BEAM,
    missing_ends: bool | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> Reconstruction:
    """A saved result with more leaves. Its columns, branches and model are kept.

    `model` stands in for one that was made of Python objects, which are not saved.
    """
    from ..aligning.adding import added
    from ..aligning.aligner import reconstructed
    from ..aligning.leaves import Leaves
    from ..aligning.routes import unsampled
    from ..aligning.start import on_a_tree
    from ..coding.stops import with_final_stops

    options = Options(
        beam=beam, missing_ends=missing_ends, keep_lengths=True, threads=threads, progress=progress
    )
    saved = Saved(directory, None if model is None else checked_model(model))
    history, model = saved.history, saved.model
    family, is_new = _whole_family(saved, *contents_of(sequences, model))
    leaves = Leaves.of(family.tree, family.alphabet, family.sequences)
    new = leaves._replace(letters={n: own for n, own in leaves.letters.items() if is_new[n]})
    substitution = model.coarse().substitution_model(family.alphabet)
    tree, ranks, rows = added(history, new, substitution, options.stage("placing", 0, 0.3).report)
    rows |= _old_rows(saved, {leaves.key(n): len(own) for n, own in leaves.letters.items()})
    is_used = np.zeros(len(ranks), bool)  # a simulation has columns that reached no leaf
    for numbers, _ in rows.values():
        is_used[ranks[numbers]] = True
    ranks = (is_used.cumsum(dtype=np.int32) - 1)[ranks]
    columns = {key: ranks[numbers] for key, (numbers, _) in rows.items()}
    start = on_a_tree(leaves.on(tree), columns, model, options, estimate=False)
    # The chain's confidences in its columns are the reliabilities of its pieces.
    route = "pieces" if saved.summary.get("confidence_samples") else "scaffold"
    found = unsampled(start, [sure for _, sure in rows.values()], route)
    result = with_final_stops(reconstructed(found, model, options.stage("ancestors", 0.3, 1)))
    notes = [*family.notes, f"added {len(new.letters):,} sequences, and kept the saved model"]
    notes += [f"reverse-complemented {listed(family.reversed)}"] * bool(family.reversed)
    facts = {
        "tree_estimated": bool(saved.summary.get("tree_estimated")),
        "reversed": [*saved.summary.get("reversed", ()), *family.reversed],
        "added": list(map(new.key, new.letters)),
    }
    return replace(
        result,
        notes=[*notes, *result.notes],
        facts=facts,
        headers=family.headers,
        name=saved.folder.resolve().name,
    )


def _whole_family(saved: Saved, more: SequenceFile, source: str) -> tuple[Family, list[bool]]:
    """On a star, and which of its nodes are new. Strands and frames are judged among all."""
    history, headers, star = saved.history, saved.leaves.headers, star_tree(more)
    if taken := [name for name in star.names if name in history]:
        raise InputError(f"{source}: {saved.folder} already has {listed(taken)}")
    texts = {name: history.between(history.nodes[name], 0, history.width) for name in headers}
    rows = (
        {name: text.split() for name, text in texts.items()}
        if history.spelling.separator
        else texts
    )
    old = contents_of(rows, saved.model)[0].records
    records = [*(each._replace(header=headers[each.id]) for each in old), *more.records]
    names = [None, *headers, *star.names[1:]]
    whole = Tree([-1] + [0] * len(records), names=names)
    contents = more._replace(records=tuple(records), tree_text=None)
    family = matched_family(contents, source, whole, saved.model, Options(), aligned=False)
    if turned := [name for name in family.reversed if name in history]:
        if family.alphabet != DNA or 2 * len(turned) > len(headers):
            raise InputError(
                f"{source}: most records are on the other strand from the saved {listed(turned)}: "
                "reverse-complement them, or align the whole family afresh"
            )
        as_saved = {n: texts[name] for n, name in enumerate(headers, 1)}
        others = [name for name in family.reversed if name not in history]
        family = replace(family, sequences={**family.sequences, **as_saved}, reversed=others)
    return family, [name is not None and name not in history for name in names]


def _old_rows(saved: Saved, sizes: dict[str, int]) -> dict[str, tuple[Integers, Floats]]:
    """As `Added.rows`. An alignment that was given counts as known."""
    history, confidence, rows = saved.history, saved.confidence, {}
    chances = (confidence.pairs if confidence else np.ones(history.width)).astype(np.float32)
    for n in history.tree.leaves:
        columns, letters = history.cells.row(n)
        columns, name = columns[history.spelling.is_residue[letters]], history.names[n]
        if len(columns) != sizes[name]:
            raise InputError(
                f"the saved {name!r} reads differently among the new sequences, as in another "
                "frame: align the whole family afresh"
            )
        rows[name] = columns, chances[columns]
    return rows  # type: ignore[return-value]
