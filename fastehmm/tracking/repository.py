"""A project's sources in git: a commit's, and the working tree's."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from ..errors import InputError


def output_of(work: str, *command: str | Path, folder: Path) -> str:
    """Run a program. `work` names the step in a failure's message."""
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace").strip()[-3000:]
        raise InputError(f"cannot {work}: {output or f'status {done.returncode}'}")
    return os.fsdecode(done.stdout).removesuffix("\n")


class Repository:
    """`project` is the folder to build. Files under `store` are no part of the sources."""

    def __init__(self, project: Path, store: Path) -> None:
        found = output_of(
            f"find a git repository at {project}",
            *("git", "rev-parse", "--show-toplevel"),
            folder=project,
        )
        self.root, self._store = Path(found).resolve(), store.resolve()
        self.prefix = project.resolve().relative_to(self.root)

    def _git(self, work: str, *arguments: str | Path) -> str:
        return output_of(work, "git", *arguments, folder=self.root)

    def commit(self, revision: str) -> str:
        name = f"{revision}^{{commit}}"
        work = f"find the revision {revision!r}"
        return self._git(work, "rev-parse", "--verify", "--end-of-options", name)

    def has_changes(self) -> bool:
        changed = self._git("list changes", "diff", "--name-only", "-z", "HEAD")
        return bool(changed or self._files("--others"))

    def _files(self, *kinds: str) -> list[Path]:
        ignoring = "--exclude-standard", "--exclude=__pycache__"  # timing makes those
        listed = self._git("list files", "ls-files", "-z", *ignoring, *kinds)
        paths = [self.root / name for name in sorted(set(listed.split("\0")))]
        present = [path for path in paths if path.is_file() or path.is_symlink()]
        return [path for path in present if not path.is_relative_to(self._store)]

    def working_digest(self) -> str:
        """A name for the content of every file that git does not ignore."""
        digest = hashlib.sha256()
        for file in self._files("--cached", "--others"):
            content = os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()
            digest.update(os.fsencode(file.relative_to(self.root)) + b"\0")
            digest.update(hashlib.sha256(content).digest())
        return digest.hexdigest()[:40]

    def copy(self, commit: str | None, target: Path) -> None:
        """Copy a commit, or for None the working tree. A clone lets a build ask git its version."""
        self._git("clone the repository", "clone", "--shared", "--no-checkout", self.root, target)
        if commit is not None:
            self._git(f"check out {commit}", "-C", target, "checkout", "--detach", commit)
            return
        for file in self._files("--cached", "--others"):
            copy = target / file.relative_to(self.root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy, follow_symlinks=False)
