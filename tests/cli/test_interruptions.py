"""A full disk, a closed pipe or a signal ends any command cleanly, and spoils no file."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import refusal_of
from support.phylocomposer import EXAMPLE

resource = pytest.importorskip("resource")

TREE, SEQUENCES = EXAMPLE.with_name("tree.nwk"), EXAMPLE.with_name("seqs.fa")
PRINTING = {
    "help": ["--help"],
    "likelihood": ["likelihood", SEQUENCES, "--tree", TREE, "--indel", "tkf91"],
    "phylocomposer": ["phylocomposer", "-noc", EXAMPLE],
    "vectors": ["vectors", "write", "--size", "0"],
}
COMPOSE = ["compose", "--indel", "tkf91", "--tree", TREE]
WRITING = {
    "a.npz": [*COMPOSE, "-o"],
    "a.tsv": [*COMPOSE, "-o"],
    "a.json": [*COMPOSE, "--observe", "0", "-o"],
    "a.stk": ["phylocomposer", EXAMPLE, "-al"],
    "a.dot": ["phylocomposer", EXAMPLE, "-cd"],
    "a.jsonl": ["vectors", "write", "-o"],
}


def started(arguments, **options):
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-m", "fastehmm", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment, **options)


def ending(process):
    errors = process.communicate(timeout=120)[1].splitlines()
    return process.returncode, [line for line in errors if line and not line.startswith("note:")]


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.skipif(not Path("/dev/full").is_char_device(), reason="needs /dev/full")
@pytest.mark.parametrize("name", PRINTING)
def test_printing_to_a_full_disk(name):
    with open("/dev/full", "w") as full:
        status, (message,) = ending(started(PRINTING[name], stdout=full))
    assert status == 1
    assert message in [f"Error: {at}No space left on device" for at in ("", "standard output: ")]


@pytest.mark.parametrize("name", ["phylocomposer", "vectors"])
def test_a_closed_pipe_ends_quietly(name):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        assert ending(started(PRINTING[name], stdout=pipe)) == (1, [])


@pytest.mark.parametrize("name", WRITING)
def test_a_file_that_does_not_fit_leaves_the_earlier_one(name, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # the limit would cut a .pyc short
    (tmp_path / name).write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40, limits[1]))
    try:
        message = refusal_of(*WRITING[name], tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message == f"Error: {tmp_path / name}: File too large\n"
    assert contents(tmp_path) == {name: "earlier"}


INTERRUPTED_IMPORT = """
import sys

def audit(event, details, name=sys.argv.pop(1)):
    if event == "import" and details[0] == name:
        raise KeyboardInterrupt

sys.addaudithook(audit)
from fastehmm.__main__ import run
run()
"""


@pytest.mark.parametrize("module", ["fastehmm.system", "click", "numpy"])
def test_ctrl_c_during_start_up(module):
    command = [sys.executable, "-c", INTERRUPTED_IMPORT, module, "score", "--help"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert ending(process) == (1, ["Aborted!"])


@pytest.mark.parametrize(
    ("number", "expected"),
    [(signal.SIGINT, (1, ["Aborted!"])), (signal.SIGTERM, (143, ["Error: stopped by SIGTERM"]))],
    ids=["Ctrl-C", "SIGTERM"],
)
def test_a_signal_leaves_the_earlier_file(number, expected, tmp_path):
    (path := tmp_path / "a.jsonl").write_text("earlier")
    with started(
        ["vectors", "write", "--size", "3000", "-o", path],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(os.listdir(tmp_path)) < 2:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.02)
        process.send_signal(number)
        assert ending(process) == expected
    assert contents(tmp_path) == {path.name: "earlier"}
