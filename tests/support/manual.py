"""Runs the `python` and `console` blocks of a page of the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Block(NamedTuple):
    language: str
    code: str

    @property
    def needs(self):
        """The library, if any, that only the `callers` environment has."""
        return next((name for name in ("jax", "numba") if f"import {name}" in self.code), None)


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    found = re.findall(r"^```(python|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [Block(*each) for each in found]


def run_blocks(blocks, examples, folder):
    """The Python as one program, then each command, beside `examples`. Returns what they print."""
    shutil.copytree(examples, folder / "examples")
    commands = []
    if program := "\n".join(code for language, code in blocks if language == "python"):
        (folder / "page.py").write_text(program, encoding="utf-8")
        commands.append("python page.py")
    for session in (code.replace("\\\n", "") for language, code in blocks if language == "console"):
        commands += re.findall(r"^\$ (.*)", session, re.MULTILINE)
    return "".join(_run(command, folder) for command in commands)


def _run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    # In a finalizer or a thread, a warning that is raised leaves the exit status at 0.
    assert "Warning:" not in done.stderr, f"{command}\n{done.stderr}"
    return done.stdout
