"""Makes phylocomposer files, and compares outputs by meaning."""

import math
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import fastehmm

from .command import refusal_of, run

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "cherry.sxpr"
DART = shutil.which("phylocomposer")
needs_dart = pytest.mark.skipif(DART is None, reason="no phylocomposer on the PATH")

_TEXT = EXAMPLE.read_text()
DEFINITIONS = "(token (R Y))\n" + _TEXT[_TEXT.index("(transducer (name") :]
"""The example without its tree."""


def branch(*fields, transducer="mutate"):
    return f"(branch (transducer {transducer}) {' '.join(fields)})"


def rooted(*fields):
    """A whole file, whose root branch has these fields."""
    return DEFINITIONS + branch(*fields, transducer="geometric")


@contextmanager
def saved(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.sxpr")
        path.write_text(text, encoding="utf-8", newline="")
        yield path


def ours(text, *flags):
    with saved(text) as path:
        done = run("phylocomposer", *flags, path)
    assert done.exit_code == 0, done.stderr
    return done.stdout


def refusal(text, *flags):
    with saved(text) as path:
        return refusal_of("phylocomposer", *flags, path)


def darts(text, *flags):
    command = [DART, *map(str, flags)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def forms(text):
    """Nested tuples of words, read independently of the product."""
    stack = [[]]
    for word in re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", text)):
        if word == "(":
            stack.append([])
        else:
            item = tuple(stack.pop()) if word == ")" else word
            stack[-1].append(item)
    (top,) = stack
    return top


def tagged(items, tag):
    return [item[1:] for item in items if item[:1] == (tag,)]


def field(items, tag):
    """The x of the one `(tag x)`."""
    ((value,),) = tagged(items, tag)
    return value


def number(word):
    return math.inf if word == "infinite" else float(word)


def bits(text, tag):
    return number(field(forms(text), tag))


def transitions(text, tag="composite-transducer"):
    """The bits and the label of each (from, to)."""
    (composite,) = tagged(forms(text), tag)
    return {
        (field(each, "from"), field(each, "to")): (
            sum(number(value) for (value,) in tagged(each, "bit-value")),
            tagged(each, "label"),
        )
        for each in tagged(composite, "transition")
    }


def assert_same(got, wanted, tolerance, place=()):
    """Numbers may differ by `tolerance`, and states, transitions and labels come in any order."""
    if isinstance(got, str) or isinstance(wanted, str):
        close = got == wanted or number(got) == pytest.approx(number(wanted), abs=tolerance)
        assert close, (place, got, wanted)
        return
    tag = got[0] if got and isinstance(got[0], str) else ""
    if tag in ("bit-value", "expected-count") or tag.endswith("composite-transducer"):
        got, wanted = (sorted(each, key=_without_numbers) for each in (got, wanted))
    if tag == "transition":  # DART may round a weight to 1, which is then left out
        got, wanted = (
            each if tagged(each, "bit-value") else (*each, ("bit-value", "0"))
            for each in (got, wanted)
        )
    assert len(got) == len(wanted), (place, str(got)[:500], str(wanted)[:500])
    for pair in zip(got, wanted, strict=True):
        assert_same(*pair, tolerance, (*place, tag))


def _without_numbers(item):
    return repr(item[:3] if item[0] in ("state", "transition") else item[:1])


def tkf91_file(tree, sequences=()):
    """TKF91 and Jukes-Cantor on a `Tree` with lengths, with `sequences` at its leaves."""
    ehmm = fastehmm.compose(tree, fastehmm.TKF91(0.049, 0.05))
    words = {"S": "start", "E": "end", "W": "wait", "M": "match", "D": "delete", "I": "insert"}
    lines = ["(token (A C G T))", *(f"(value ((pi {a}) 0.25))" for a in "ACGT")]
    for n, transducer in enumerate(ehmm.transducers):
        labels = {"M": f"(label Q{n})", "I": "(label pi)"}
        lines.append(f"(transducer (name T{n})")
        lines += [
            f"(state (name {t}) (type {words[t]}) {labels.get(t, '')})" for t in transducer.types
        ]
        values = []
        for i, j in zip(*transducer.matrix.nonzero(), strict=True):
            a, b = transducer.types[i], transducer.types[j]
            lines.append(f"(transition (from {a}) (to {b}) (label {a}{b}{n}))")
            values.append(f"({a}{b}{n} {transducer.weights[i][j]!r})")
        if n:
            table = fastehmm.jc69().transition_probabilities(tree.labels[n]).reshape(4, 4).tolist()
            pairs = [(i, a, j, b) for i, a in enumerate("ACGT") for j, b in enumerate("ACGT")]
            values += [f"((Q{n} {a} {b}) {table[i][j]!r})" for i, a, j, b in pairs]
        lines.append(f") (value {' '.join(values)})")
    observed = dict(zip(tree.leaves, sequences, strict=False))
    texts = {}
    for n in reversed(range(len(tree))):
        own = [f"(sequence ({' '.join(observed[n])}))"] if n in observed else []
        texts[n] = branch(*own, *(texts[child] for child in tree.children[n]), transducer=f"T{n}")
    return "\n".join([*lines, texts[0], ""])
