"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .text import FilePath


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Write beside `path`, and move the file into place only if all goes well."""
    target = Path(path).resolve()
    partial = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
        os.replace(partial, target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(partial)):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)
