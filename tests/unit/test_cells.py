"""The sparse history, against arrays of nodes x columns."""

import itertools
import pickle
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm.history import reconstruction
from fastehmm.history._cells import Cells
from fastehmm.history.gapped import Gapped
from fastehmm.history.rows import GAP, MISSING
from support.alignments import cells_of, matrix_of, random_alignment, random_tree


def random_row(rng, width, letters="AC--?"):
    runs = (rng.choice(letters) * rng.choice([1, 1, 2, 9, 130, 300]) for _ in range(width))
    return "".join(runs)[:width]


def random_letters(seed, width):
    rng = Random(seed)
    text = "".join(random_row(rng, width) for _ in range(4))
    return np.frombuffer(text.encode(), np.uint8).reshape(4, width)


@pytest.mark.parametrize("width", [0, 1, 7, 40, 3000])
def test_cells_behave_as_their_matrix(width):
    first, second = random_letters(1, width), random_letters(2, width)
    cells, kept = pickle.loads(pickle.dumps(cells_of(first))), second[0] != GAP
    assert np.array_equal(matrix_of(cells), first)
    for more in second, np.where(first == GAP, first, ord("G")):
        both = cells.with_cells(cells_of(more))
        assert np.array_equal(matrix_of(both), np.where(first == GAP, more, first))
    assert np.array_equal(matrix_of(cells.in_columns(kept)), first[:, kept])
    assert np.array_equal(cells.occupancy([1, 3]), (first[[1, 3]] != GAP).sum(axis=0))
    assert cells.identities(0, 2) == ((first[0] == first[2]) & (first[0] != GAP)).sum()
    assert cells.between(1, 3, 900) == first[1, 3:900].tobytes().replace(b"-", b"")
    found = cells.find(*np.indices(first.shape).reshape(2, -1))
    assert np.array_equal(np.array([*cells.letters, GAP])[found], first.ravel())


@pytest.mark.parametrize(
    ("starts", "columns"),
    [
        ([0, 2], [1, 1]),
        ([0, 2], [-1, 1]),
        ([0, 2], [1, 3]),
        ([0, 1], [0, 1]),
        ([1, 2], [0, 1]),
        ([0, 9, 2], [0, 1]),
        ([0, 3], [0, 1, 2]),
        ([], [0, 1]),
    ],
)
def test_cells_that_a_kernel_could_not_trust_are_refused(starts, columns):
    with pytest.raises(ValueError, match="cells"):
        Cells(np.array(starts), np.array(columns), np.zeros(2, np.uint8), 3)


@pytest.mark.parametrize("letters", ["A-", "AC-.~? \n", "é-", "δ-\u2003", "𝛅.\ud800"])
def test_runs_of_gaps_are_cut_short_and_spelt_again(letters):
    row = random_row(Random(0), 5000, letters)
    assert (str(Gapped.of(row)), Gapped.of(row).width) == (row, len(row))
    assert str(Gapped.of(row, drops_spaces=True)) == "".join(row.split())
    assert Gapped.of("A" + "---\n" * 100, drops_spaces=True).text == "A--"


@pytest.mark.parametrize("seed", range(60))
def test_known_and_open_cells_are_as_defined(seed):
    case, rng = random_alignment(seed, nodes=12, columns=14), Random(seed)
    seen, ends = case.observed, case.tree.subtree_ends
    nodes, width = seen.known.shape
    missing = np.array([rng.choices(range(width + 1), k=nodes) for _ in "lr"]) * seen.is_leaf
    seen.leave_out(missing, (rng.randrange(width // 2 + 1), rng.randrange(width // 2 + 1)))
    given = np.array([list(case.rows.get(n, "?" * width).encode()) for n in range(nodes)])
    holds = (given != GAP) & (given != MISSING)
    below = np.array([holds[n : ends[n]].sum(axis=0) for n in range(nodes)])
    # A node is between residues unless they all lie beyond one of its branches.
    sides = [[below[0] - below[n], *below[list(case.tree.children[n])]] for n in range(nodes)]
    known = np.array([np.max(each, axis=0) < below[0] for each in sides])
    assert np.array_equal(np.nonzero(known), (seen.known.owners, seen.known.columns))

    columns = np.arange(width)
    is_cut = (columns < missing[0, :, None]) | (columns >= width - missing[1, :, None])
    is_open = ((given == MISSING) | is_cut) & ~known & (below[0] > 0)
    assert np.array_equal(seen.open_counts, is_open[:, seen.core].sum(axis=1))
    hidden = np.zeros_like(known)
    for n, parent in enumerate(case.tree.parents[1:], 1):
        hidden[n] = is_open[n : ends[n]].all(axis=0) & (known | hidden)[parent]
    assert np.array_equal(seen.hidden_sites, hidden[:, seen.core].sum(axis=1))


def test_a_huge_result_lists_only_the_cells_in_doubt(tmp_path, monkeypatch):
    truth = fastehmm.simulate(random_tree(30, mean=0.03), length=150)
    family, results = (truth.history.leaves(), truth.history.tree, truth.model), []
    for name in "full", "huge":
        results.append(fastehmm.reconstruct(*family))
        fastehmm.save(results[-1], tmp_path / name)
        monkeypatch.setattr(reconstruction, "MOST_IN_FULL", 0)
    for file in "history.fa", "events.tsv":
        assert (tmp_path / "full" / file).read_bytes() == (tmp_path / "huge" / file).read_bytes()
    every, some = (
        (tmp_path / name / "posteriors.tsv").read_text().splitlines() for name in ("full", "huge")
    )
    doubtful = [
        line
        for line in every[1:]
        for _, _, present, residue, *chances in [line.split("\t")]
        if residue == "-" or min(float(present), max(map(float, chances))) < 0.99
    ]
    assert some == [every[0], *doubtful]
    assert 1 < len(some) < len(every) / 5
    (full, huge), read = results, fastehmm.read_result(tmp_path / "huge")
    assert (full.certainty, huge.certainty, read.certainty) == (1, 0.99, 0.99)
    assert len(huge.posteriors.residues) < len(full.posteriors.residues) / 2
    for name, other in itertools.product(["n0", "n1"], [huge, read]):
        assert other.presence(name) == pytest.approx(full.presence(name), abs=0.01)
        assert other.residues(name) == pytest.approx(full.residues(name), abs=0.01)
    saved, whole = (fastehmm.ancestor(each, "n1") for each in (tmp_path / "huge", full))
    assert saved.altall() == whole.altall()


def test_a_family_is_sized_by_its_residues_and_not_its_gaps(monkeypatch):
    tree = random_tree(200)
    rows = {tree.names[n]: "ACGT" * 25 + "-" * 20_000 for n in tree.leaves}
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "4M")  # half a byte for each node and column
    assert fastehmm.reconstruct(rows, tree).history.leaves() == rows
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "2M")
    with pytest.raises(fastehmm.TooLargeError, match="An alignment of 39,900 residues"):
        fastehmm.score(rows, tree)
