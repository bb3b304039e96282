"""Files that appear whole or not at all."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .text import FilePath

type Writer = Callable[[BinaryIO], object]


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Write beside `path`, and move the file into place only if all goes well."""
    target = Path(path).resolve()
    partial = _partial_in(target.parent)
    try:
        with _blaming(path, partial):
            with open(partial, "xb") as file:
                yield file
            os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def replace_files(
    directory: Path, writers: Mapping[str, Writer], stale: Iterable[str] = ()
) -> None:
    """Write several files and remove the stale ones, or else change nothing.

    Names are relative to `directory`. The last file is there only while the set is whole.
    """
    import shutil

    check_writable(directory, writers)
    targets = [directory / name for name in writers]
    doomed = [directory / name for name in stale if name not in writers]
    folders = dict.fromkeys(target.parent for target in targets)
    missing = {p for folder in folders for p in (folder, *folder.parents) if not p.exists()}
    # Inside the directory, which may be a mount point or have a parent that is read-only.
    staging = _partial_in(directory)
    moves = [
        (path, staging / f"old-{n}")
        for n, path in enumerate([*reversed(targets), *doomed])
        if os.path.lexists(path)
    ]
    arrivals = [(staging / f"new-{n}", target) for n, target in enumerate(targets)]
    begun: list[tuple[Path, Path]] = []
    try:
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        with _blaming(directory, staging):
            staging.mkdir()
        for (partial, target), write in zip(arrivals, writers.values(), strict=True):
            with _blaming(target, partial), open(partial, "xb") as file:
                write(file)
        for move in moves + arrivals:
            begun.append(move)
            with _blaming(directory, move[0]):
                os.replace(*move)
    except BaseException:
        # If undoing fails as well, the staging folder stays: it has the earlier files.
        _undo(begun)
        shutil.rmtree(staging, ignore_errors=True)
        _remove_if_empty(missing)
        raise
    try:
        _remove_if_empty({path.parent for path in doomed})
        shutil.rmtree(staging)
    except BaseException:  # Ctrl-C while large files are being deleted
        shutil.rmtree(staging, ignore_errors=True)
        raise


def check_writable(directory: Path, names: Iterable[str]) -> None:
    """Raise the `OSError` that writing these files would meet. Nothing is left behind."""
    nearest = next(path for path in (directory, *directory.parents) if _exists(path))
    probe = _partial_in(nearest)
    with _blaming(directory, probe):
        try:
            probe.mkdir()
        finally:
            _remove_if_empty([probe])
    for name in names:
        if (directory / name).is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(directory / name))


def _exists(path: Path) -> bool:
    """Unlike `Path.exists`, counts a broken link and hides no error."""
    try:
        path.lstat()
    except FileNotFoundError:
        return False
    return True


def _partial_in(folder: Path) -> Path:
    return folder / f".{os.urandom(6).hex()}.partial"


@contextmanager
def _blaming(path: FilePath, partial: Path) -> Iterator[None]:
    """Name the user's path in errors, not the temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(partial)):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise


def _undo(moves: Sequence[tuple[Path, Path]]) -> None:
    for source, destination in reversed(moves):
        if not os.path.lexists(source) and os.path.lexists(destination):
            os.replace(destination, source)


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
