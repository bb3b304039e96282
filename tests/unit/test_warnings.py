"""A warning fails its test, in whichever process it is given."""

import subprocess
import sys
import warnings

import pytest

from fastehmm.executors import Processes
from support.manual import Block, run_blocks

WARN = "import warnings; warnings.warn('planted', DeprecationWarning)"


def test_in_a_command():
    done = subprocess.run([sys.executable, "-c", WARN], capture_output=True, text=True)
    assert done.returncode == 1
    assert "DeprecationWarning: planted" in done.stderr


def test_in_a_worker():
    with Processes(1) as executor, pytest.raises(FutureWarning, match="planted"):
        executor.submit(warnings.warn, "planted", FutureWarning).result()


@pytest.mark.parametrize(
    "block",
    [
        Block("python", WARN),
        Block("python", "open('page.py')"),
        Block("console", f'$ python -c "{WARN}" | cat'),
    ],
    ids=["plain", "in a finalizer", "in a pipe"],
)
def test_in_an_example(block, tmp_path):
    (tmp_path / "none").mkdir()
    with pytest.raises(AssertionError, match="Warning"):
        run_blocks([block], tmp_path / "none", tmp_path)
