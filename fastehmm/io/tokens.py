"""The statements of Newick and Nexus text, as DendroPy splits them into words."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import TreeError

_END = "\0"  # a last word, which is lost only inside a comment or a quotation
_SPACES = " \t\n\r\f\v\N{NO-BREAK SPACE}"
_SPECIAL = re.compile(r"""[\['"\r\0]""")


class Token(NamedTuple):
    text: str
    mark: str
    """The text of a punctuation mark; empty for a word."""
    line: int
    column: int

    def error(self, cause: str, branch: int | None = None) -> TreeError:
        return TreeError(f"line {self.line}, column {self.column}: {cause}", branch)


def statements(text: str, marks: str, whole: str = "tree") -> Iterator[list[Token]]:
    """What lies between semicolons, less comments. `whole` names the text in messages."""
    statement: list[Token] = []
    is_plain = not _SPECIAL.search(text)
    for token in _plain_tokens(text, marks) if is_plain else _tokens(text, marks, whole):
        if token.mark != ";":
            statement.append(token)
        elif statement:
            yield statement
            statement = []
    if statement:
        yield statement


def _plain_tokens(text: str, marks: str) -> Iterator[Token]:
    """Without comments or quotes. Importing DendroPy would take a fifth of a small family's run."""
    word = re.compile(f"([{re.escape(marks)}])|[^{re.escape(marks)}{_SPACES}]+")
    for number, line in enumerate(text.split("\n"), 1):
        for found in word.finditer(line):
            yield Token(found[0], found[1] or "", number, found.start() + 1)


def _tokens(text: str, marks: str, whole: str) -> Iterator[Token]:
    from dendropy.dataio.nexusprocessing import NexusTokenizer

    stream = io.StringIO(f"{text}\n{_END}", newline=None)
    reader = NexusTokenizer(stream, preserve_unquoted_underscores=True)
    reader.captured_delimiters = delimiters = set(marks)
    reader.uncaptured_delimiters = set(_SPACES)
    reader.quote_chars = set("'\"")
    reader.capture_comments = False

    def here(word: str, mark: str) -> Token:
        # After the first line, DendroPy counts the line end as a column.
        line = reader.token_line_num
        return Token(word, mark, line, reader.token_column_num - (line > 1))

    try:
        for word in reader:
            if word == _END and reader.is_eof():
                return
            yield here(word, word if word in delimiters and not reader.is_token_quoted else "")
    except reader.UnterminatedQuoteError:
        cause = f"the {whole} ends inside the quotation that opens here"
        raise here("", "").error(cause) from None
    except RecursionError:
        raise here("", "").error("too many comments in a row") from None
    raise _open_comment(stream.getvalue()).error("this '[' opens a comment that no ']' closes")


def _open_comment(text: str) -> Token:
    start = depth = at = 0
    while found := re.compile(r"[\[\]]" if depth else r"\[|(?<![^\s(,=])'[^']*'").search(text, at):
        if found[0] == "[" and not depth:
            start = found.start()
        depth += {"[": 1, "]": -1}.get(found[0], 0)
        at = found.end()
    return Token("[", "", text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start))
