"""A program that follows the manual of 0.1.0 keeps working.

`manual/` has that release's `python` and `console` blocks, `examples/` the files that they read,
and `names.json` its public names and options. They are frozen: a change to one is a change that
users must make too, and needs its upgrade step in the changelog.
"""

import json
import re
from pathlib import Path

import pytest

import fastehmm
from fastehmm.cli import main
from support.manual import blocks_of, run_blocks

RELEASED = Path(__file__).resolve().parent
ROOT = RELEASED.parents[1]
PAGES = sorted(RELEASED.glob("manual/*.md"))
NAMES = json.loads((RELEASED / "names.json").read_text(encoding="utf-8"))


def example_of(page, root):
    """The page's blocks, and the contents of the files that they name."""
    blocks = blocks_of(page) if page.exists() else []
    named = re.findall(r"examples/[\w./*]+", " ".join(block.code for block in blocks))
    paths = (path for pattern in named for path in root.glob(pattern))
    return blocks, {path.relative_to(root): path.read_bytes() for path in paths}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, tmp_path):
    """Unless it is the same as today's, which `test_docs.py` runs."""
    todays = ROOT / "README.md" if page.name == "README.md" else ROOT / "docs" / page.name
    blocks, files = example_of(page, RELEASED)
    assert blocks
    if (blocks, files) != example_of(todays, ROOT):
        run_blocks([b for b in blocks if not b.needs], RELEASED / "examples", tmp_path)


def test_the_numba_example(tmp_path):
    pytest.importorskip("numba")
    (block,) = (block for page in PAGES for block in blocks_of(page) if block.needs)
    run_blocks([block], RELEASED / "examples", tmp_path)


def test_public_names():
    assert {name for name in NAMES["python"].split() if not hasattr(fastehmm, name)} == set()


@pytest.mark.parametrize("command", NAMES["options"])
def test_options(command):
    found = main
    for word in command.split():
        found = found.get_command(None, word)
    known = {name for each in found.params for name in (*each.opts, *each.secondary_opts)}
    assert set(NAMES["options"][command].split()) <= known
