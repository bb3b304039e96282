"""Built copies of a project, kept by commit.

A build holds the project alone. Both sides take every other library from the running Python,
so a newer NumPy cannot pass for a change in the project.
"""

import hashlib
import os
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

from .repository import Repository, output_of
from .session import Build

BUILDS_KEPT = 12
_COMPILER_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "FASTEHMM_CHECKED_BUILD")


def build(
    repository: Repository,
    commit: str | None,
    cache: Path,
    isolated: bool,
    note: Callable[[str], None],
) -> Build:
    """A commit's build, or for None the working tree's."""
    title = commit[:10] if commit else "the working tree"
    source = commit or f"working-{repository.working_digest()}"
    folder = cache.resolve() / f"{source}-{_setting(repository)}"
    if not folder.is_dir():
        note(f"building {title}")
        cache.mkdir(parents=True, exist_ok=True)
        (cache / ".gitignore").write_text("*\n")
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            sources, built = Path(scratch, "sources"), Path(scratch, "built")
            repository.copy(commit, sources)
            pip = [sys.executable, "-Pm", "pip", "install", "-q", "--disable-pip-version-check"]
            pip += ["--no-deps"] if isolated else ["--no-deps", "--no-build-isolation"]
            project = sources / repository.prefix
            output_of(f"build {title}", *pip, "--target", built, project, folder=sources)
            built.rename(folder)
    os.utime(folder)
    _drop_least_used(cache)
    return Build(title, folder)


def _setting(repository: Repository) -> str:
    """What else decides a build's content."""
    python = sys.version, sysconfig.get_platform(), sysconfig.get_config_var("EXT_SUFFIX")
    facts = *python, repository.prefix.as_posix(), *map(os.environ.get, _COMPILER_VARIABLES)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]


def _drop_least_used(cache: Path) -> None:
    folders = cache.glob("*" + "[0-9a-f]" * 40 + "-" + "[0-9a-f]" * 8)
    for folder in sorted(folders, key=os.path.getmtime)[:-BUILDS_KEPT]:
        shutil.rmtree(folder)
