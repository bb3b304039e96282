import gzip
import re

import pytest

from fastehmm.errors import InputError
from fastehmm.history.gapped import Gapped
from fastehmm.io.sequences import Record, read_sequences

ROWS = {"a_name_past_ten/1-7": "ACGT-CGA", "b": "AC--TTgA"}
A, B = ROWS
STOCKHOLM = f"""\
# STOCKHOLM 1.0
#=GF NH ({A}:0.
#=GF NH 1,b:2);
#=GS b DE some words

{A} ACGT-
b\tAC..T
#=GR b PP 99..9

{A} CGA
b TgA
//
"""
CLUSTAL = f"""\
CLUSTAL W (1.83) multiple sequence alignment

{A} ACGT- 4
b                   AC--T 3
                    **

{A} CGA 7
b                   TgA 6

"""
LAYOUTS = {
    "fasta": f"\n>{A}\nACGT -\n\nCG\tA \n> b\nAC--TTgA",
    "stockholm": STOCKHOLM,
    "clustal": CLUSTAL,
    "muscle": CLUSTAL.replace("CLUSTAL W", "MUSCLE"),
    "phylip": f" 2 8\n{A} ACGT-CGA\nb\tAC-- TTgA\n",
    "interleaved": f"2 8 I\n{A} ACGT-\nb AC--T\n\n  CGA\n  TgA\n",
    "sequential": f"2 8\n{A} ACGT-\nCGA\nb AC--T\nTgA\n",
    "names on their own lines": f"2 8\n\n{A}\nACGT-CGA\n\nb\nAC--TTgA\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, encode=str.encode):
        (tmp_path / "seqs").write_bytes(encode(text))
        return read_sequences(tmp_path / "seqs")

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "encode",
    [str.encode, lambda text: gzip.compress(text.replace("\n", " \r\n").encode("utf-8-sig"))],
    ids=["plain", "windows gzip"],
)
def test_layouts_of_one_alignment(read, layout, encode):
    expected = tuple(Record(name, name, Gapped.of(row)) for name, row in ROWS.items())
    assert read(LAYOUTS[layout], encode).records == expected


def test_fasta_keeps_headers_and_ragged_rows(read):
    assert read(">a one > two\nac.~*\n>a\tthree\n").records == (
        Record("a", "a one > two", Gapped.of("ac.~*")),
        Record("a", "a\tthree", Gapped.of("")),
    )


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_a_stream_may_break_anywhere(read, monkeypatch, size):
    monkeypatch.setattr("fastehmm.io.text._PIECE", size)
    records = read("\ufeff\r\n \r\n  >δ one > two\r\nA--\r--C >\n\t >b\n\n>c").records
    assert [(each.header, each.row) for each in records] == [
        ("δ one > two", "A----C>"),
        ("b", ""),
        ("c", ""),
    ]
    with pytest.raises(InputError, match="line 4 is not UTF-8"):
        read(">a\r\nAC\nGT\ré\n", lambda text: text.encode("latin-1"))


def test_embedded_tree(read):
    assert read(STOCKHOLM).tree_text == f"({A}:0.1,b:2);"
    assert read("# STOCKHOLM 1.0\na A\n//").tree_text is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n \n", "the file is empty"),
        ("\nACGT\n>a\nAC", "line 2 starts no FASTA"),
        (">a\nA\n>\nC", "record 2 has no name"),
        (">a\nA\n>b\nC\n>a\nG", "records 1 and 3 are both named 'a'"),
        (STOCKHOLM[:-3], "cut short"),
        (STOCKHOLM * 2, "several alignments"),
        (STOCKHOLM + "c ACGT", "'c ACGT' follows the closing"),
        ("# STOCKHOLM 1.0\n//", "no sequences"),
        ("# STOCKHOLM 1.0\na AC\nb AC\nc AC\na AC\n//", "'a' has 4 columns where others have 2"),
        ("CLUSTAL W\n\n", "no sequences"),
        (CLUSTAL * 2, "several alignments"),
        (CLUSTAL[:-8], "'b' has 5 columns where others have 8"),
        (CLUSTAL.replace("CGA 7", "CGA 9"), "invalid sequence number"),
        ("2 5\na ACGT\nb ACGT", "2 sequences of 5 columns, but 'a' has 4"),
        ("2 4\na ACGT\nb ACG", "but 'b' has 3"),
        ("3 4\na ACGT\nb ACGT", "3 sequences of 4 columns, and 2 lines follow"),
        ("2 4\na ACGT\nb ACGT\nc ACGT", "more follow, from 'c ACGT'"),
        ("2 4\na ACGT\na ACGT", "both named 'a'"),
        ("2 4\na ACGT\nb ACGT\n" * 2, "several alignments"),
        ("2 4\na AC\nC T\nG T\nA AC", "both interleaved and sequential"),
    ],
)
def test_refusals_name_file_and_cause(read, text, message):
    with pytest.raises(InputError, match=f"seqs: .*{re.escape(message)}"):
        read(text)


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "fasta"])
def test_a_cut_file_never_gives_rows_of_unequal_width(read, layout):
    text = LAYOUTS[layout]
    whole = []
    for end in range(len(text) + 1):
        try:
            records = read(text[:end]).records
        except InputError:
            continue
        assert len({len(record.row) for record in records}) == 1
        assert all(ROWS[record.id].startswith(record.row) for record in records)
        if {record.id: record.row for record in records} == ROWS:
            whole.append(end)
    assert set(range(len(text.rstrip()), len(text) + 1)) <= set(whole)
