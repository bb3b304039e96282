"""A file's text."""

import os

from ..errors import InputError, brief

type FilePath = str | os.PathLike[str]
_LONGEST_NAME = 250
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
    """Name a file for a message. A very long name, which is likely a file's text, is cut."""
    name = os.fspath(path)
    if len(name) > _LONGEST_NAME:
        return brief(name)
    return "standard input" if name == "-" else name
