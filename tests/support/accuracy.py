"""How near an alignment is to the true one."""

import numpy as np

from fastehmm.io.sequences import read_sequences


def rows_in(path):
    return {record.header: record.row for record in read_sequences(path).records}


def residue_mask(rows, names):
    return np.array([np.frombuffer(rows[name].encode(), np.uint8) != ord("-") for name in names])


def f1(truth, rows):
    """Over the pairs of residues that share a column, among the rows of `truth`."""
    true, found = residue_mask(truth, truth), residue_mask(rows, truth)
    both = np.nonzero(true)[1] * found.shape[1] + np.nonzero(found)[1]
    sizes = np.unique(both, return_counts=True)[1], true.sum(axis=0), found.sum(axis=0)
    shared, wanted, offered = ((size * (size - 1)).sum() for size in sizes)
    return 2 * shared / (wanted + offered)


def unaligned(rows):
    return {name: row.replace("-", "") for name, row in rows.items()}


def ancestor_edits(truth, rows):
    """The mean edit distance from the true ancestors, which have no gaps."""
    from Bio.Align import PairwiseAligner

    aligner, found = (
        PairwiseAligner(match_score=0, mismatch_score=-1, gap_score=-1),
        unaligned(rows),
    )
    return -np.mean(
        [aligner.score(sequence, found[name].upper()) for name, sequence in truth.items()]
    )
