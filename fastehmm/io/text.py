"""A file's text."""

import codecs
import io
import os
from collections.abc import Iterator

from ..errors import InputError, brief

type FilePath = str | os.PathLike[str]
_LONGEST_NAME = 250
_PIECE = 1 << 18  # bytes
BOTH_FROM_STANDARD_INPUT = "the sequences and the tree cannot both come from standard input"


class UnreadableError(InputError):
    """The file gives no text. The message names it."""


def read_text(path: FilePath) -> str:
    """Read UTF-8 text, compressed or not, with any line ends. `-` is standard input.

    What joining files leaves between them is dropped: a byte-order mark, or the NUL that ends an
    entry of an HH-suite or MMseqs2 database.
    """
    return "".join(text_pieces(path))


def text_pieces(path: FilePath) -> Iterator[str]:
    """The text of `read_text`, a piece at a time."""
    from xopen import xopen

    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")(), True)
    lines, last = 0, ""
    try:
        with xopen(os.fspath(path), "rb", threads=0) as stream:
            while data := stream.read(_PIECE):
                piece = decoder.decode(data).replace("\ufeff", "")
                before, last = last, piece[-1:] or last
                if "\0" in piece:
                    piece = (before + piece).replace("\n\0", "\n")[len(before) :]
                    if "\0" in piece:
                        break
                yield piece
                lines += piece.count("\n")
            else:
                yield decoder.decode(b"", final=True)
                return
        line = lines + piece.count("\n", 0, piece.index("\0")) + 1
        cause = f"line {line} holds a NUL byte: the file is damaged, or is not plain UTF-8 text"
    except UnicodeDecodeError as error:
        held_back = b"\r" * (decoder.getstate()[1] & 1)
        line = lines + len((held_back + error.object[: error.start + 1]).splitlines())
        cause = f"line {line} is not UTF-8 text; save the file as plain UTF-8"
    except Exception as error:  # Each decompressor has exception types of its own.
        cause = getattr(error, "strerror", None) or str(error)
    raise UnreadableError(f"cannot read {describe_path(path)}: {cause}")


def describe_path(path: FilePath) -> str:
    """Name a file for a message. A very long name, which is likely a file's text, is cut."""
    name = os.fspath(path)
    if len(name) > _LONGEST_NAME:
        return brief(name)
    return "standard input" if name == "-" else name
