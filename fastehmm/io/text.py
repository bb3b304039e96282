"""A file's text."""

import os

from ..errors import InputError

type FilePath = str | os.PathLike[str]
BOTH_FROM_STANDARD_INPUT = "the sequences and the tree cannot both come from standard input"


def read_text(path: FilePath) -> str:
    """Read UTF-8 text, compressed or not, with any line ends. `-` is standard input."""
    from xopen import xopen

    try:
        with xopen(os.fspath(path), encoding="utf-8-sig", threads=0) as stream:
            return stream.read()
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        cause = f"line {line} is not UTF-8 text; save the file as plain UTF-8"
    except Exception as error:  # Each decompressor has exception types of its own.
        cause = getattr(error, "strerror", None) or str(error)
    raise InputError(f"cannot read {describe_path(path)}: {cause}")


def describe_path(path: FilePath) -> str:
    """Name a file for a message."""
    name = os.fspath(path)
    return "standard input" if name == "-" else name
