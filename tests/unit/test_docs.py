"""Every example in the README, the manual and the docstrings runs, and no link is broken."""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastehmm

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_beside_examples(command, folder, **options):
    shutil.copytree(ROOT / "examples", folder / "examples", dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for names, target in re.findall(r"\[(`\w+`[^]]*)\]\(([^)]+\.(?:py|pyx|pxd))\)", text):
        words = re.findall(r"\w+", (page.parent / target).read_text(encoding="utf-8"))
        assert set(re.findall(r"`(\w+)`", names)) <= set(words), target
    blocks = re.findall(r"^```(python|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    if program := "\n".join(code for language, code in blocks if language == "python"):
        (tmp_path / "page.py").write_text(program, encoding="utf-8")
        run_beside_examples([sys.executable, "page.py"], tmp_path)
    for session in (code.replace("\\\n", "") for language, code in blocks if language == "console"):
        for command in re.findall(r"^\$ (.*)", session, re.MULTILINE):
            run_beside_examples(command, tmp_path, shell=True)


def test_the_first_command(tmp_path):
    command = re.search(r"&& \.venv/bin/(fastehmm .*)", PAGES[0].read_text(encoding="utf-8"))[1]
    assert "log_likelihood\t-" in run_beside_examples(command, tmp_path, shell=True)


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
