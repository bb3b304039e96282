"""Many families' files: finding them, naming them and matching their trees."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from .summary import SUMMARY

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_FASTA = (".fa", ".fasta", ".fas", ".faa", ".fna", ".ffn", ".afa", ".mfa")
_SEQUENCES = (*_FASTA, ".sto", ".stk", ".stock", ".aln", ".clustal", ".phy", ".phylip")
_TREES = (".nwk", ".newick", ".nh", ".nhx", ".tre", ".tree", ".treefile", ".nex", ".nexus")
_FIELDS = ("{dir}", "{stem}")


def sequence_files(path: Path) -> list[Path]:
    """The sequence files directly in a directory. Any other path is taken for one."""
    if not os.path.isdir(path):
        return [path]
    if not (files := _files_in(path, _SEQUENCES)):
        raise InputError(f"no file in {path} ends in one of {' '.join(_SEQUENCES)}")
    return files


def result_folders(path: Path) -> list[Path]:
    """An output directory itself, or else those directly in it."""
    folders = [path] if (path / SUMMARY).exists() else sorted(path.iterdir())
    return [
        own for own in folders if (own is path or own.name[0] != ".") and (own / SUMMARY).is_file()
    ]


def family_name(given: object) -> str:
    """Empty for rows in memory, standard input and pipes."""
    if not isinstance(given, str | os.PathLike) or not os.path.isfile(given):
        return ""
    path = Path(os.fsdecode(given))
    return "" if str(path) == "-" or path.parent == Path("/dev") else _stem(path)


def family_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem, with as much more of its path as tells it from the others.

    >>> family_names([Path("x.fa.gz"), Path("a/seqs.fa"), Path("b/seqs.fa")])
    ['x', 'a_seqs', 'b_seqs']
    """
    paths = [Path(os.path.abspath(path)) for path in paths]
    places = [(path.parent.parts[1:], _stem(path)) for path in paths]
    sharing = Counter(places)
    names = [p.name if sharing[at] > 1 else at[1] for p, at in zip(paths, places, strict=True)]
    unused = [list(folders) for folders, _ in places]
    while True:
        # Some file systems would take names that differ in case for one directory.
        alike = defaultdict(list)
        for n, name in enumerate(names):
            alike[name.casefold()].append(n)
        clashes = (group for group in alike.values() if len({places[n][0] for n in group}) > 1)
        if not (longer := [n for group in clashes for n in group if unused[n]]):
            break
        for n in longer:
            names[n] = f"{unused[n].pop()}_{names[n]}"
    first: dict[str, int] = {}
    for n, name in enumerate(names):
        if (earlier := first.setdefault(name, n)) != n:
            if paths[earlier] == paths[n]:
                raise InputError(f"{paths[n]} is given twice")
            raise InputError(f"{paths[earlier]} and {paths[n]} are both named {name!r}: rename one")
    return names


def is_tree_rule(tree: object) -> bool:
    """Whether this is a directory or a pattern, which has a tree for each family."""
    if not isinstance(tree, str | os.PathLike):
        return False
    text = os.fspath(tree)
    is_pattern = any(field in text for field in _FIELDS) and not text.rstrip().endswith(";")
    return os.path.isdir(text) or (is_pattern and not os.path.exists(text))


class TreeFinder:
    """Applies such rules, and lists each directory once."""

    def __init__(self, sequences: Sequence[Path]) -> None:
        self._sharing = Counter(map(_stem, sequences))
        self._listed: dict[str, dict[str, list[Path]]] = {}

    def find(self, rule: str, sequences: Path, name: str) -> Path:
        stem = _stem(sequences)
        if not os.path.isdir(rule):
            pieces = (piece.replace("{stem}", stem) for piece in rule.split("{dir}"))
            return Path(str(sequences.parent).join(pieces))
        if rule not in self._listed:
            trees = defaultdict(list)
            for path in _files_in(Path(rule), _TREES):
                trees[_stem(path)].append(path)
            self._listed[rule] = trees
        found = self._listed[rule].get(name)
        if not found and self._sharing[stem] == 1:
            found = self._listed[rule].get(stem)
        if not found:
            raise InputError(f"{rule} has no tree named {name}.nwk, {name}.tree or the like")
        if len(found) > 1:
            raise InputError(f"several trees match: {', '.join(map(str, found))}")
        return found[0]


def _files_in(folder: Path, endings: Sequence[str]) -> list[Path]:
    shown = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(p for p in shown if _uncompressed(p).suffix.lower() in endings and not p.is_dir())


def _uncompressed(path: Path) -> Path:
    return Path(path.stem) if path.suffix.lower() in _COMPRESSED else path


def _stem(path: Path) -> str:
    stem = _uncompressed(path).stem
    return stem if stem.strip(".") else path.name
