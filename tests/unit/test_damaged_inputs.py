"""Seeded random files: a reader gives the right rows, or refuses in one short line."""

from random import Random

import pytest

from fastehmm.errors import EHMMError, InputError
from fastehmm.io.family import family_of, star_tree
from fastehmm.io.sequences import read_sequences
from fastehmm.io.trees import parse_tree, without_marks
from support.saved import ALIGNMENTS, ROWS, TREES, WITH_TREES

STRAYS = [*"()[]{}'\";:,=#$>.!*-?\n\t \0\x85²ßδ", "//\n", "0", "1e999", "9" * 5000]


def damaged(text, rng):
    for _ in range(rng.randint(1, 3)):
        parts = rng.choice([list(text), text.splitlines(True)]) or [""]
        at = rng.randrange(len(parts))
        new = rng.choice(["", parts[at] * 2, rng.choice(parts), rng.choice(STRAYS)])
        text = "".join([*parts[:at], new, *parts[at + 1 :] * (rng.random() < 0.9)])
    return text


@pytest.mark.parametrize("kind", ["sequences", "trees"])
def test_damage_gives_a_result_or_one_short_line(tmp_path, kind):
    def read_rows(text):
        (tmp_path / "x.a3m").write_bytes(text.encode())
        contents = read_sequences(tmp_path / "x.a3m")
        family = family_of(
            contents, star_tree(contents), "x", alphabet=None, prune=False, aligned=True
        )
        assert len(set(map(len, family.sequences.values()))) == 1

    def read_tree(text):
        without_marks(parse_tree(text), set())

    read, texts = {
        "sequences": (read_rows, [*ALIGNMENTS.values(), *WITH_TREES.values()]),
        "trees": (read_tree, list(TREES.values())),
    }[kind]
    rng, messages, trials = Random(0), [], 1500
    for _ in range(trials):
        try:
            read(damaged(rng.choice(texts), rng))
        except EHMMError as error:
            messages.append(str(error))
    assert [each for each in messages if len(each) > 600 or "\n" in each] == []
    assert 0.3 * trials < len(messages) < 0.97 * trials


@pytest.mark.parametrize(
    "layout", [name for name in ALIGNMENTS if name.startswith(("phylip", "paml", "nexus", "msf"))]
)
def test_a_file_that_states_its_size_is_never_read_cut_short(tmp_path, layout):
    text, read = ALIGNMENTS[layout], 0
    for end in range(len(text) // 2, len(text) + 1):
        (tmp_path / "cut").write_text(text[:end])
        try:
            records = read_sequences(tmp_path / "cut").records
        except InputError:
            continue
        assert [(each.id, len(each.row)) for each in records] == [(name, 24) for name in ROWS]
        assert records[-1].row[-1] == "T"
        read += 1
    assert read


def random_phylip(rng):
    """Names made of residues, and lines as long as names, are what could mislead the reader."""
    letters = rng.choice(["ACGT-", "acgt-", "ACDEFGHIKLMNPQRSTVWY-"])
    is_strict, width = rng.random() < 0.5, rng.choice([8, 20, 30, 40, 60, rng.randint(1, 90)])
    line = rng.choice([10, 20, 30, 50, 100])
    spelling, size = rng.choice(["ACGT", "Aabcdefgh", "abc_123"]), rng.choice([0, 9, 10])
    names = ("".join(rng.choices(spelling, k=size or rng.randint(1, 10))) for _ in range(6))
    rows = {name: "".join(rng.choices(letters, k=width)) for name in names}
    rows = dict(list(rows.items())[: rng.randint(2, 6)])
    indent = rng.choice(["", " " * 10])
    lines = [
        [
            (indent if at else name.ljust(10) if is_strict else f"{name} ") + row[at : at + line]
            for at in range(0, width, line)
        ]
        for name, row in rows.items()
    ]
    blocks = rng.choice([lines, list(zip(*lines, strict=True))])
    between = rng.choice(["\n", "\n\n"])
    return f" {len(rows)} {width}\n" + between.join(map("\n".join, blocks)), rows


def test_phylip_is_read_rightly_or_called_ambiguous(tmp_path):
    rng, messages, trials = Random(0), [], 1000
    for _ in range(trials):
        text, rows = random_phylip(rng)
        (tmp_path / "x").write_text(text)
        try:
            records = read_sequences(tmp_path / "x").records
        except InputError as error:
            messages.append(str(error))
        else:
            assert {each.header: each.row for each in records} == rows, text
    assert all("reads as both" in each for each in messages)
    assert len(messages) < 0.02 * trials
