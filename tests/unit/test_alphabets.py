import pickle

import numpy as np
import pytest
from Bio.Data.IUPACData import ambiguous_dna_values, extended_protein_values

from fastehmm.errors import InputError, ModelError
from fastehmm.models.alphabets import DNA, PROTEIN, Alphabet, guess_alphabet

CODONS = Alphabet(["AAA", "AAG", "TGG"], {"AAR": ["AAA", "AAG"]})


def allowed(alphabet, code):
    (profile,) = alphabet.profiles[alphabet.encode(code)]
    return {symbol for symbol, weight in zip(alphabet.symbols, profile, strict=True) if weight}


def test_dna_codes():
    assert (len(DNA), DNA.symbols) == (4, tuple("ACGT"))
    assert DNA.encode("ACGTUacgtu").tolist() == [0, 1, 2, 3, 3] * 2
    for code in "RYSWKMBDHVN":
        assert allowed(DNA, code) == allowed(DNA, code.lower()) == set(ambiguous_dna_values[code])
    assert allowed(DNA, "?") == set("ACGT")


def test_protein_codes():
    assert len(PROTEIN) == 20
    for code in [*PROTEIN.symbols, *"BZJX"]:
        assert allowed(PROTEIN, code.lower()) == set(extended_protein_values[code])
    assert PROTEIN.encode("UO?").tolist() == PROTEIN.encode("CKX").tolist()


def test_tokens_of_several_characters():
    assert CODONS.encode(["TGG", "AAR"]).tolist() == [2, 3]
    assert CODONS.profiles.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]]
    with pytest.raises(InputError, match="list of tokens"):
        CODONS.encode("AAA")


def test_own_alphabets_tell_case_apart():
    assert Alphabet("aAδ").encode("δAa").tolist() == [2, 1, 0]


@pytest.mark.parametrize("sequence", ["", [], "gA", ["g", "A"]])
def test_rows_are_int32(sequence):
    rows = DNA.encode(sequence)
    assert (rows.dtype, rows.tolist()) == (np.int32, [2, 0][: len(sequence)])


@pytest.mark.parametrize("stranger", ["E", "-", "\0", "é", "😀", "\ud800"], ids=ascii)
@pytest.mark.parametrize("kind", [str, list])
def test_first_stranger_is_named(stranger, kind):
    with pytest.raises(InputError) as caught:
        DNA.encode(kind(f"AC{stranger}G!"), "x")
    assert str(caught.value) == f"sequence 'x', position 3: {stranger!r} is not in the DNA alphabet"


@pytest.mark.parametrize("alphabet", [DNA, PROTEIN, CODONS])
def test_alphabets_are_values(alphabet):
    copy = pickle.loads(pickle.dumps(alphabet))
    assert (copy, hash(copy), copy.name) == (alphabet, hash(alphabet), alphabet.name)
    assert copy != Alphabet(alphabet.symbols)
    np.testing.assert_array_equal(copy.profiles, alphabet.profiles)
    assert not copy.profiles.flags.writeable
    with pytest.raises(AttributeError):
        copy.name = "other"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([""], "at least one"),
        (["ABA"], "'A' appears twice"),
        (["AB", {"A": "B"}], "'A' appears twice"),
        (["Aa", {}, {}, False], "'a' appears twice"),
        ([[0, 1]], "non-empty strings"),
        (["AB", {"N": "AC"}], "'N' must stand for"),
        (["AB", {"N": ""}], "'N' must stand for"),
        (["AB", {}, {"U": "T"}], "alias 'U'"),
    ],
)
def test_bad_alphabets(arguments, message):
    with pytest.raises(ModelError, match=message):
        Alphabet(*arguments)


@pytest.mark.parametrize(
    ("sequences", "alphabet"),
    [
        (["acgu", "AC-GT"], DNA),
        (["RYKSCGTAAGCT", "WTGMCGBDHVNA"], DNA),
        (["NNNN", ""], DNA),
        ([], DNA),
        (["ACGT" * 10 + "E"], DNA),
        (["GAGTNGACLGATEG"], PROTEIN),
        (["MKVHDRWA"], PROTEIN),
        (["XX"], PROTEIN),
    ],
)
def test_guess(sequences, alphabet):
    assert guess_alphabet(iter(sequences)) is alphabet
