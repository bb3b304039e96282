"""Every example in the README, the manual and the docstrings runs, and no link is broken."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import fastehmm
from support.manual import Block, blocks_of, run_blocks

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for names, target in re.findall(r"\[(`\w+`[^]]*)\]\(([^)]+\.(?:py|pyx|pxd))\)", text):
        words = re.findall(r"\w+", (page.parent / target).read_text(encoding="utf-8"))
        assert set(re.findall(r"`(\w+)`", names)) <= set(words), target
    run_blocks([block for block in blocks_of(page) if not block.needs], EXAMPLES, tmp_path)


@pytest.mark.parametrize("library", ["jax", "numba"])
def test_the_example_of_a_caller(library, tmp_path):
    pytest.importorskip(library)
    (blocks,) = (b for b in map(blocks_of, PAGES) if any(block.needs == library for block in b))
    run_blocks([block for block in blocks if block.language == "python"], EXAMPLES, tmp_path)


def test_the_first_command(tmp_path):
    command = re.search(r"&& \.venv/bin/(fastehmm .*)", PAGES[0].read_text(encoding="utf-8"))[1]
    assert "log_likelihood\t-" in run_blocks([Block("console", f"$ {command}")], EXAMPLES, tmp_path)


def test_the_api_page_has_every_public_name():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.M)
    names = set(re.findall(r"\w+", " ".join(rows)))
    assert names >= set(fastehmm.__all__)
    assert all(hasattr(fastehmm, name) for name in names)


def test_docstrings():
    modules = [m.name for m in pkgutil.walk_packages(fastehmm.__path__, "fastehmm.")]
    plain = [name for name in modules if "._" not in name]
    results = [doctest.testmod(importlib.import_module(name)) for name in plain]
    assert sum(result.attempted for result in results) > 5
    assert sum(result.failed for result in results) == 0
