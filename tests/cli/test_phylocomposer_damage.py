"""Whatever a phylocomposer file holds, the command gives a result or one line of error."""

import re
from random import Random

import pytest

from support.command import run
from support.phylocomposer import DEFINITIONS, EXAMPLE, branch, forms, ours, refusal, rooted, saved

LEAVES = branch("(state (M D)) (sequence (R))"), branch("(old-state (M M I)) (sequence (Y R R))")
ALIGNING = ["-c", "-a", "-cp", "-ml", "-s", "-e", "-o"]
FILES = [
    (EXAMPLE.read_text(), ALIGNING),
    (rooted("(state (I I))", *LEAVES), ALIGNING),
    (
        rooted(
            "(state (I)) (reconstruct)", branch("(state (M I)) (bit-profile (R ((R 1) (Y 2))))")
        ),
        ["-cp"],
    ),
    (rooted(branch()), ["-sim", "-a"]),
]
WORDS = ["0", "-1", "1e300", "1e-300", "nan", "infinite", "$0", "-", "λ", "\0", (), ((),)]


def written(item):
    return item if isinstance(item, str) else f"({' '.join(map(written, item))})"


def parts(item, path=()):
    for i, inner in enumerate(() if isinstance(item, str) else item):
        yield (*path, i), inner
        yield from parts(inner, (*path, i))


def spliced(item, path, new):
    i, *rest = path
    return (*item[:i], *([spliced(item[i], rest, new)] if rest else new), *item[i + 1 :])


def damaged(text, rng):
    """Most changes keep the syntax, so that they reach the model and the algorithms."""
    top = tuple(forms(text))
    for _ in range(rng.choice([1, 1, 1, 3])):
        found = list(parts(top))
        path, old = rng.choice(found)
        alike = [(p, new) for p, new in found if len(p) == len(path) and p[-1] == path[-1]]
        choices = [[], [old, old], [rng.choice(WORDS)], [rng.choice(found)[1]]]
        top = spliced(top, path, rng.choice(choices + [[rng.choice(alike)[1]]] * 4))
    text = "\n".join(map(written, top))
    place = rng.randrange(len(text))
    return rng.choice([text] * 8 + [text[:place], text[:place] + rng.choice("();") + text[place:]])


def outcome(seed):
    rng = Random(seed)
    text, flags = rng.choice(FILES)
    with saved(damaged(text, rng)) as path:
        done = run("phylocomposer", "-q", "-al", path.with_name("a"), rng.choice(flags), path)
    if done.exit_code:
        assert re.fullmatch(r"Error: .*\n", done.stderr), seed
        assert done.stdout == "", seed
    else:
        assert forms(done.stdout), seed
    return done.exit_code


def test_damaged_files():
    statuses = [outcome(seed) for seed in range(200)]
    assert min(statuses.count(0), statuses.count(1)) > 15


def random_branch(rng, room):
    sequence = f"(sequence ({' '.join(rng.choices('RY', k=rng.randrange(4)))}))"
    extras = [sequence, f"(name n{rng.random()})", f"(banding-coefficient {rng.random()})"]
    below = (random_branch(rng, room - 1) for _ in range(rng.randint(0, room)))
    return branch(*rng.sample(extras, rng.randint(0, 3)), *below)


@pytest.mark.parametrize("seed", range(10))
def test_the_echo_of_any_tree_reads_back(seed):
    text = rooted(random_branch(Random(seed), 4))
    echo = ours(text, "-noc")
    assert echo.count("(branch") == text.count("(branch")
    assert ours(echo, "-noc") == echo


MANY = range(3000)


@pytest.mark.parametrize(
    ("text", "work"),
    [
        (rooted().replace("(R Y)", f"(R Y {' '.join(map(str, MANY))})"), "over 3,002 tokens"),
        (rooted(f"(sequence ({'R ' * 200_000}))"), "200,000 positions"),
        (
            rooted().replace(
                "(state", "".join(f"(state (name {i}) (type wait))" for i in MANY) + "(state", 1
            ),
            "geometric of 3,004 states",
        ),
    ],
    ids=["tokens", "positions", "states"],
)
def test_a_small_file_cannot_fill_the_memory(text, work, monkeypatch):
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "20M")
    assert work in refusal(text)


def test_a_long_word_that_is_nearly_a_number():
    assert "expected a number" in refusal(rooted().replace("0.8", "1" * 300_000 + "x"))


def test_a_composite_too_deep_to_print():
    text = DEFINITIONS + "(branch (transducer mutate)" * 2000 + ")" * 2000
    assert "leave the composite out with -noc" in refusal(text)
