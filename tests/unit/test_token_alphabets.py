"""An alphabet's spelling changes no result."""

import string

import pytest

import fastehmm
from fastehmm import Alphabet, InputError, Parameters, jc69

TREE = "((a:0.1,b:0.2):0.1,(c:0.2,d:0.1):0.1);"
LETTERS = string.ascii_uppercase[:6]


def model_of(symbols, unknown):
    alphabet = Alphabet(symbols, {unknown: symbols[:2]})
    return Parameters(indel="tkf91", ins_rate=0.1, del_rate=0.102, subst=jc69(alphabet))


@pytest.mark.parametrize(
    "tokens", [["helix", "strand", "turn", "*", "a b", "é", "either"], "αβγδεζω"]
)
def test_tokens_give_what_letters_give(tokens, tmp_path):
    plain, spelt = model_of(LETTERS, "X"), model_of(tokens[:-1], tokens[-1])
    table = dict(zip(LETTERS + "X-?", [*tokens, "-", "?"], strict=True))

    def respelt(rows):
        join = "".join if isinstance(tokens, str) else list
        return {name: join(map(table.get, row)) for name, row in rows.items()}

    drawn = fastehmm.simulate(TREE, plain, length=40).history
    assert dict(fastehmm.simulate(TREE, spelt, length=40).history) == respelt(drawn)
    rows = drawn.leaves() | {"a": drawn["a"].replace("A", "X", 2).replace("C", "?", 1)}
    wanted, found = (
        fastehmm.reconstruct(*each, samples=1)
        for each in ((rows, TREE, plain), (respelt(rows), TREE, spelt))
    )
    assert found.log_likelihood == wanted.log_likelihood
    assert dict(found.history) == respelt(wanted.history)
    assert dict(found.samples[0]) == respelt(wanted.samples[0])
    assert fastehmm.fit(respelt(rows), TREE, spelt).log_likelihood == pytest.approx(
        found.log_likelihood
    )

    bare = {name: row.replace("-", "") for name, row in drawn.leaves().items()}
    aligned = fastehmm.align(respelt(bare), None, spelt, effort=0.2)
    assert {n: [t for t in row if t != "-"] for n, row in aligned.history.leaves().items()} == {
        name: list(row) for name, row in respelt(bare).items()
    }
    fastehmm.save(found, tmp_path)
    header, first, *_ = (tmp_path / "posteriors.tsv").read_text(encoding="utf-8").splitlines()
    assert header.split("\t")[4:] == list(tokens[:-1])
    assert first.split("\t")[3] == found.history["node1"][int(first.split("\t")[1]) - 1]


def test_an_alphabet_of_hundreds():
    model = model_of([f"s{k}" for k in range(250)], "any")
    drawn = fastehmm.simulate(TREE, model, length=300).history
    found = fastehmm.reconstruct(drawn.leaves(), TREE, model, keep_lengths=True).history
    assert found.leaves() == drawn.leaves()
    assert sum(map(str.__eq__, found["node2"], drawn["node2"], strict=True)) > 0.9 * drawn.width


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"a": ["on", "of"], "b": ["on", "on"]}, "'a', position 2: 'of' is not in"),
        ({"a": "onoff", "b": "on"}, "must be a list of tokens"),
        ({"a": ["on", 1], "b": ["on", "on"]}, "position 2"),
        ({"a": ["on"], "b": ["on", "-"]}, "columns"),
        ("rows.fa", "a mapping from names to lists"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(InputError, match=message):
        fastehmm.score(rows, "(a:1,b:1);", model_of(["on", "off"], "any"))
