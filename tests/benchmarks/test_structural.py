"""`align` beside other aligners, on real proteins whose structures say what is right.

With `--large`, this runs every set in ../shared/structural through each aligner on the PATH, as
whole commands on one thread. That takes an hour with MAFFT, and some more with MUSCLE.
"""

import shutil
import sys
import tarfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from support.accuracy import residue_mask, rows_in
from support.measure import FASTEHMM, measured

FOLDER = Path(__file__).resolve().parents[3] / "shared/structural"
pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="needs ../shared/structural")
FAMSA = """
import pyfamsa
lines = open("in.fa", "rb").read().split()
records = [pyfamsa.Sequence(name[1:], text) for name, text in zip(lines[::2], lines[1::2])]
for row in pyfamsa.Aligner(threads=1).align(records):
    print(f">{row.id.decode()}", row.sequence.decode(), sep="\\n")
"""
# Each one's command, and the file that it leaves its alignment in.
ALIGNERS = {
    "fastehmm": ([*FASTEHMM, "align", "in.fa", "--threads", 1, "-o", "out"], "out/alignment.fa"),
    "MAFFT L-INS-i": (["mafft", "--localpair", "--maxiterate", 1000, "--anysymbol", "in.fa"], ""),
    "MAFFT FFT-NS-2": (["mafft", "--retree", 2, "--maxiterate", 0, "--anysymbol", "in.fa"], ""),
    "MUSCLE 5": (["muscle", "-align", "in.fa", "-output", "out.fa", "-threads", 1], "out.fa"),
    "FAMSA": ([sys.executable if find_spec("pyfamsa") else "pyfamsa", "-c", FAMSA], ""),
}
ARCHIVES = {
    "balibase": ["fastehmm", "MAFFT L-INS-i", "MUSCLE 5", "FAMSA"],
    "balifam1000": ["fastehmm", "MAFFT FFT-NS-2", "FAMSA"],
    "balifam10000": ["fastehmm", "FAMSA"],
}


def accuracy(reference, rows):
    """The shares of the core's pairs and whole columns, and the width over the reference's."""
    true = {name: row.replace(".", "-") for name, row in reference.items()}
    found = np.full((len(true), len(next(iter(true.values())))), -1)
    found[residue_mask(true, true)] = np.nonzero(present := residue_mask(rows, true))[1]
    is_core = np.strings.isupper(np.array(list(map(list, true.values())))).any(axis=0)
    core = found[:, is_core & ((found >= 0).sum(axis=0) > 1)]
    sizes = (core >= 0).sum(axis=0)
    right = sum(((core == row) & (row >= 0)).sum(axis=0) for row in core) - sizes
    wanted = sizes * (sizes - 1)
    return right.sum() / wanted.sum(), (right == wanted).mean(), present.shape[1] / found.shape[1]


def test_the_measure():
    reference = {"a": "mKV.L", "b": ".KVwL", "c": ".K..L"}
    assert accuracy(reference, {"a": "MKV-L", "b": "-KVWL", "c": "-K-L-"}) == (5 / 7, 2 / 3, 1)


@pytest.mark.parametrize(
    ("archive", "aligner"), [(archive, each) for archive in ARCHIVES for each in ARCHIVES[archive]]
)
def test_accuracy(archive, aligner, figure, request, tmp_path, monkeypatch):
    (command, output), is_large = ALIGNERS[aligner], request.config.getoption("--large")
    if not shutil.which(command[0]):
        pytest.skip(f"no {aligner}")
    if archive != "balibase" and not is_large:
        pytest.skip("needs --large")
    monkeypatch.chdir(tmp_path)
    with tarfile.open(FOLDER / f"{archive}.tar.xz") as sets:
        sets.extractall(filter="data")
    runs = []
    for path in sorted(tmp_path.glob("*.ref"))[: None if is_large else 3]:
        reference = rows_in(path)
        whole = rows_in(path.with_suffix(".fa")) if archive != "balibase" else reference
        texts = {n: "".join(filter(str.isalpha, row)).upper() for n, row in whole.items()}
        Path("in.fa").write_text("".join(f">{name}\n{text}\n" for name, text in texts.items()))
        cost = measured(command, Path("printed"))
        rows = rows_in(output or "printed")
        assert {name: row.replace("-", "").upper() for name, row in rows.items()} == texts
        runs.append((*accuracy(reference, rows), *cost))
    layout = "SP {:.3f}  TC {:.3f}  width {:.2f}  {:5.2f} s  at most {:4.0f} MB"
    figures = *np.mean(runs, axis=0)[:-1], np.max(runs, axis=0)[-1]
    figure(f"{len(runs)} sets of {archive}, {aligner:15}" + layout.format(*figures))
