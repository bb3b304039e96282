"""The matrix of a Nexus file.

DendroPy splits the text into words. The rows are assembled here because its matrix reader takes
`gap=.` for a match, lets short rows pass, and looks up each name among all the others.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from ...errors import InputError, TreeError, brief
from ...models.alphabets import DNA, PROTEIN, Alphabet
from ..tokens import Token, statements
from .records import (
    SEVERAL_ALIGNMENTS,
    TREE_FOR_SEQUENCES,
    Record,
    SequenceFile,
    check_promise,
    declared_records,
    joined,
)

_MOLECULES = ("dna", "rna", "nucleotide", "nucleotides", "protein")
_STATE_SET = re.compile(r"[({]([^(){}]*)[)}]")


def read_nexus(text: str) -> SequenceFile:
    settings: dict[str, str] = {}
    taxa: list[str] = []
    block, records, has_tree = "", None, False
    for command, *rest in _commands(text):
        keyword = command.text.lower()
        if keyword == "begin":
            block = "".join(token.text.lower() for token in rest)
        elif keyword in ("tree", "utree"):
            has_tree = True
        elif keyword == "taxlabels":
            taxa = [token.text for token in rest]
        elif block not in ("taxa", "data", "characters", "unaligned"):
            continue
        elif keyword in ("dimensions", "format"):
            settings |= _settings(rest)
        elif keyword == "matrix":
            if records is not None:
                raise InputError(SEVERAL_ALIGNMENTS)
            records = _matrix(rest, settings, taxa, is_aligned=block != "unaligned")
    if records is None:
        raise InputError(TREE_FOR_SEQUENCES if has_tree else "the Nexus file holds no matrix")
    return SequenceFile(records, text if has_tree else None)


def _commands(text: str) -> Iterator[list[Token]]:
    try:
        yield from statements(re.sub("(?i)#nexus", " " * 6, text, count=1), ";=,", "Nexus file")
    except TreeError as error:
        raise InputError(str(error)) from None


def _settings(tokens: list[Token]) -> dict[str, str]:
    """The value of each `key=value`, and "yes" for a key alone."""
    settings, words = {}, iter(tokens)
    key = ""
    for token in words:
        if token.mark == "=":
            settings[key] = next(words, token).text
        else:
            settings[key := token.text.lower()] = "yes"
    return settings


def _matrix(
    tokens: list[Token], settings: dict[str, str], taxa: list[str], is_aligned: bool
) -> tuple[Record, ...]:
    def is_on(key: str) -> bool:
        return settings.get(key, "no").lower() not in ("no", "false")

    kind = settings.get("datatype", "dna").partition("(")[0]
    if kind.lower() not in _MOLECULES:
        raise InputError(f"the Nexus matrix holds {brief(kind)} data, not DNA, RNA or protein")
    for key in ("transpose", "nolabels", "tokens"):
        if is_on(key):
            raise InputError(f"a Nexus matrix with {key.upper()} is not read; save it as FASTA")
    alphabet = PROTEIN if kind.lower() == "protein" else DNA
    if not is_aligned:
        rows = [_named(list(own)) for is_comma, own in groupby(tokens, _mark) if not is_comma]
    elif is_on("interleave"):
        lines = (_named(list(own)) for _, own in groupby(tokens, lambda token: token.line))
        rows = list(joined(lines).items())
    else:
        rows = list(_sequential(tokens, _count(settings, "nchar")))
    # A row may be given by its taxon's number, unless that is some taxon's name.
    names = {str(n): name for n, name in enumerate(taxa, 1)} | {name: name for name in taxa}
    macros = re.findall(r"(\S)\s*=\s*([({][^(){}]*[)}]|\S)", settings.get("equate", ""))
    meanings = {ord(symbol): "".join(meaning.split()) for symbol, meaning in macros}
    rows = [(names.get(n, n), _with_codes(row.translate(meanings), alphabet)) for n, row in rows]
    symbols = settings.get("gap", "-"), settings.get("missing", "?"), settings.get("matchchar", "")
    records = declared_records(rows, *symbols)
    if is_aligned:
        count = _count(settings, "ntax") if "ntax" in settings else len(records)
        check_promise("the Nexus file", count, _count(settings, "nchar"), records)
    return records


def _mark(token: Token) -> str:
    return token.mark


def _count(settings: dict[str, str], key: str) -> int:
    if not re.fullmatch(r"\d{1,18}", settings.get(key, "")):
        raise InputError(f"the Nexus file gives no count as {key.upper()} before its matrix")
    return int(settings[key])


def _named(tokens: list[Token]) -> tuple[str, str]:
    return tokens[0].text, "".join(token.text for token in tokens[1:])


def _sequential(tokens: list[Token], width: int) -> Iterator[tuple[str, str]]:
    """A row runs on, over any lines, until it has its width."""
    words = iter(tokens)
    for name in words:
        pieces: list[str] = []
        filled, is_in_set, line = 0, False, name.line
        while (filled < width or is_in_set) and (word := next(words, None)):
            before = filled
            for part in re.split(r"([(){}])", word.text):
                if part in ("(", "{", ")", "}"):
                    is_in_set = part in "({"
                    filled += is_in_set
                elif not is_in_set:
                    filled += len(part)
            if filled > width and word.line > line and pieces:
                # More likely the next row's name than more of this one, so say where it stopped.
                raise InputError(
                    f"the Nexus file promises {width} columns, but {brief(name.text)} has "
                    f"{before} before line {word.line}, and too many with that line"
                )
            pieces.append(word.text)
            line = word.line
        yield name.text, "".join(pieces)


def _with_codes(row: str, alphabet: Alphabet) -> str:
    """Each set of states, such as `{AG}`, as the narrowest code that allows them all."""

    def code_of(states: re.Match[str]) -> str:
        members = states[1].replace(",", "")
        if not members or not all(member in alphabet for member in members):
            return "?"  # a gap is among them
        wanted = alphabet.profiles[alphabet.encode(members)].max(axis=0)
        allowing = (alphabet.profiles >= wanted).all(axis=1).nonzero()[0]
        return alphabet.codes[allowing[alphabet.profiles[allowing].sum(axis=1).argmin()]]

    return _STATE_SET.sub(code_of, row)
