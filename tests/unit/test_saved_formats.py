"""Each way of saving an alignment or a tree gives the right rows, or an error with the cause."""

import random
import re
import shutil
import subprocess
import sys

import pytest
from Bio import AlignIO, SeqIO

import fastehmm
from fastehmm import Alphabet
from fastehmm.errors import InputError, TreeError
from fastehmm.io.family import family_of, read_family, star_tree
from fastehmm.io.sequences import read_sequences
from fastehmm.io.trees import parse_tree
from support.saved import (
    ALIGNMENTS,
    FASTA,
    GENBANK,
    NEWICK,
    ROWS,
    TREES,
    WITH_TREES,
    WREN,
    each,
    msf,
    nexus,
)

PROTEIN = "MKTAYIAKQRQISFVKSHFSRQ"


@pytest.fixture
def save(tmp_path):
    def save(text, name="input"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def family_in(path, aligned=True, alphabet=None):
    contents = read_sequences(path)
    return family_of(
        contents, star_tree(contents), "input", alphabet=alphabet, prune=False, aligned=aligned
    )


def rows_of(family):
    return {family.tree.names[n]: row for n, row in family.sequences.items()}


@pytest.mark.parametrize("layout", ALIGNMENTS)
@pytest.mark.parametrize("line_end", ["\n", " \r\n"])
def test_ways_to_save_one_alignment(save, layout, line_end):
    path = save(ALIGNMENTS[layout].replace("\n", line_end))
    assert list(rows_of(family_in(path)).items()) == list(ROWS.items())
    unaligned = {name: row.replace("-", "") for name, row in ROWS.items()}
    assert rows_of(family_in(path, aligned=False)) == unaligned


@pytest.mark.parametrize(
    ("layout", "note"),
    [
        ("annotated", "skipped HH-suite's annotations 'ss_pred', 'ss_conf'"),
        ("dots as matches", "read each '.' as the residue of 'wren' in its column"),
        ("frameshifts", "read MACSE's frameshift mark '!' as '-' in 'newt_2', 'vole'"),
        ("paml, positions", "ignored the text after the last row, from 'From the lab book.'"),
        ("dots as gaps", None),
        ("comments", None),
    ],
)
def test_what_is_not_read_as_written_is_noted(save, layout, note):
    assert family_in(save(ALIGNMENTS[layout])).notes == [note] * bool(note)


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize("layout", ["comments", "joined with marks", "database entries", "pir"])
def test_the_stream_may_break_anywhere(save, monkeypatch, layout, size):
    monkeypatch.setattr("fastehmm.io.text._PIECE", size)
    monkeypatch.setattr("fastehmm.io.sequences._ENOUGH", size)
    assert rows_of(family_in(save(ALIGNMENTS[layout]))) == ROWS


@pytest.mark.parametrize(
    "kind",
    [
        *("clustal", "stockholm", "nexus", "phylip", "phylip-sequential", "phylip-relaxed"),
        *("pir", "genbank", "embl"),
    ],
)
def test_what_biopython_writes(save, tmp_path, kind):
    rows = {"Troglodyte": WREN * 6} | {name: row * 6 for name, row in ROWS.items()}
    alignment = AlignIO.read(save(each(">{name}\n{row}\n", rows)), "fasta")
    for record in alignment:
        record.annotations["molecule_type"] = "DNA"
    SeqIO.write(alignment, tmp_path / "written", kind)
    assert rows_of(family_in(tmp_path / "written")) == rows


@pytest.mark.skipif(not shutil.which("mafft"), reason="needs MAFFT")
def test_what_mafft_writes(save):
    path = save(each(">{name}\n{row}\n", {n: row.replace("-", "") * 4 for n, row in ROWS.items()}))
    fasta, *others = (
        rows_of(family_in(save(subprocess.check_output(command, text=True), "written")))
        for options in ([], ["--clustalout"], ["--phylipout"])
        for command in [["mafft", "--quiet", *options, path]]
    )
    assert list(fasta) == list(ROWS)
    assert others == [fasta, fasta]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("2 4\nHomo sapieACGT\nP. paniscuAC-T", {"Homo sapie": "ACGT", "P. paniscu": "AC-T"}),
        (
            "2 4\nHomo sapiens  ACGT\nHomo erectus\nAC-T",
            {"Homo sapiens": "ACGT", "Homo erectus": "AC-T"},
        ),
        ("2 4\n1 AC\nGT\n2 AC\n-T", {"1": "ACGT", "2": "AC-T"}),
        ("2 4 S\nA AC\nC T\nG T\nA AC", {"A": "ACCT", "G": "TAAC"}),
        ("2 4 I\nA AC\nC T\nG T\nA AC", {"A": "ACGT", "C": "TAAC"}),
        (">F1;size=3\nACGT\n>P1;size=9\nACGA", {"F1;size=3": "ACGT", "P1;size=9": "ACGA"}),
        (">a\nA.GT\n>b\nACG.\n", {"a": "A-GT", "b": "ACG-"}),
        (">a\n..C.\n>b\nACGT\n>c\n....", {"a": "ACCT", "b": "ACGT", "c": "ACGT"}),
        (
            '#nexus begin data; dimensions nchar=3; format equate="1={A G} 2=C"; matrix a 12T;',
            {"a": "RCT"},
        ),
        (">a\nMKLE\n>b\nM!LE", {"a": "MKLE", "b": "MXLE"}),
        (">a\nMKl.E\n>b\nM-..E\n>c\nMKlqE", {"a": "MKl-E", "b": "M---E", "c": "MKlqE"}),
        (
            "#nexus begin data; dimensions ntax=2 nchar=4; format missing=0 gap=.;\n"
            "matrix 'a b' {AG}(C T)0. c A{A,C,G}N{A-};end;",
            {"a b": "RY?-", "c": "AVN?"},
        ),
        (
            "#nexus begin data; dimensions ntax=2 nchar=3;\n"
            "format datatype=protein missing=X; matrix a {DN}(KR)E A XJE;",
            {"a": "BXE", "A": "XJE"},
        ),
        (
            "MSF: 4 Type: N ..\nName: a Len: 4\nName: b Len: 2\nName: c Len: 3\n//\n"
            "a ACGT\nb ~C\nc A.GT",
            {"a": "ACGT", "b": "-C--", "c": "A-GT"},
        ),
    ],
)
def test_particular_rows(save, text, rows):
    assert rows_of(family_in(save(text))) == rows


def test_unaligned_nexus(save):
    path = save("#nexus begin unaligned; matrix a AC GT,\nb ACT; end;")
    assert rows_of(family_in(path, aligned=False)) == {"a": "ACGT", "b": "ACT"}


def test_entries_are_named_as_in_their_databases_fasta(save):
    text = GENBANK.replace("ACCESSION   wren\n", "ACCESSION   AB12\nVERSION     AB12.3\n")
    assert read_sequences(save(text)).records[0].header == "AB12.3 a gene"


A3M = ">q\nMKLE\n>a\nsMK-gdE\n>b\nMKLaEw\n"


@pytest.mark.parametrize(
    ("text", "name"),
    [(A3M, "x.a3m"), (A3M, "x.A2M"), ("#4\t1\n" + A3M, "x"), (">ss_pred\nCHHC\n" + A3M, "x")],
)
def test_insertions_of_a3m_get_columns(save, text, name):
    family = family_in(save(text, name))
    assert rows_of(family) == {"q": "-MKL--E-", "a": "sMK-gdE-", "b": "-MKLa-Ew"}
    assert "A3M does not align its insertions" in family.notes[-1]
    unaligned = rows_of(family_in(save(text, name), aligned=False))
    assert unaligned == {"q": "MKLE", "a": "sMKgdE", "b": "MKLaEw"}


def test_a_stated_alphabet_keeps_its_symbols(save):
    family = family_in(save(">a\nAB>!\n>b\n..A."), aligned=False, alphabet=Alphabet("AB.!>"))
    assert rows_of(family) == {"a": "AB>!", "b": "..A."}


def test_dots_are_matches_in_a_mapping_too():
    def likelihood(row):
        return fastehmm.score({"a": "ACGTAC", "b": row}, "(a:0.1,b:0.1);").log_likelihood

    assert likelihood("..A-..") == likelihood("ACA-AC")


def test_x_in_dna_is_n(save):
    def likelihood(code):
        return fastehmm.score(save(FASTA.replace("GGA", code * 3)), NEWICK).log_likelihood

    assert likelihood("X") == likelihood("x") == likelihood("N")


def test_a_final_dot_is_dropped(save):
    path = save(f">a\n{PROTEIN}.\n>b\n{PROTEIN[2:]}")
    assert rows_of(family_in(path, aligned=False)) == {"a": PROTEIN, "b": PROTEIN[2:]}


@pytest.mark.parametrize("letters", ["ACGT", "ACDEFGHIKLMNPQRSTVWY"])
def test_sequences_of_one_length_are_not_taken_for_aligned(save, letters):
    rng = random.Random(0)
    gene = rng.choices(letters, k=130)

    def family(*starts):
        rows = (
            "".join(rng.choice(letters) if rng.random() < 0.1 else x for x in gene[at : at + 100])
            for at in starts
        )
        return family_in(save("".join(f">s{n}\n{row}\n" for n, row in enumerate(rows))))

    assert family(5, 5, 5, 5).notes == []
    assert "'s2' would match 's0' far better if shifted" in family(5, 5, 0, 5).notes[0]
    with pytest.raises(InputError, match="the sequences are not aligned"):
        family(5, 0, 8, 30)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (A3M, "If it marks insertions, as in A3M, name the file *.a3m"),
        (f">a\n{PROTEIN}\n>b\nMKT.YIAK", "sequence 'b', position 4: the rows are not aligned"),
        (f">a\n{WREN}\n>b\n..G..C...A..C...T.A....T", "may be a gap, or a match to 'a'"),
        (">a\nMK-LE\n>b\nMKQ.E\n>c\nMKQLE", "position 4: the file's gaps are '-', so this '.' is"),
        (ALIGNMENTS["stockholm"].rstrip() * 2, "several alignments"),
        (">a\nACG\n>b\n.T....", "stands for the residue of 'a', which has none"),
        (">a\nACGT>b gene\nACGT", "'a' runs into '>bgeneACGT' at position 5: a line break"),
        (">a\nAC\n>b\nA\0C", "line 4 holds a NUL byte"),
        (">a\nAC\n\0\0\0", "line 3 holds a NUL byte"),
        (">P1;a\ntitle\nMKLE\n", "the PIR record 'a' does not end with '*'"),
        (">P1;a\nMKLE*\n", "the PIR record 'a' lacks its line of description"),
        (f">a\nAC\n{NEWICK}\n>b\nAC", "a Newick tree follows 'a', and more records"),
        ("; nothing\n", "holds only comments"),
        (NEWICK, "holds a tree and no sequences; are the arguments swapped?"),
        (TREES["consensus"], "are the arguments swapped?"),
        (TREES["paml's counts"], "are the arguments swapped?"),
        ("@read\nACGT\n+\nIIII\n", "the file is FASTQ, which is not read"),
        ("<!DOCTYPE html>\n<title>Not found", "the file is a web page"),
        ("{\\rtf1\\ansi >a", "the file is rich text"),
        (f"4 24\n{FASTA}", "promises 4 sequences of 24 columns, but the file holds 3"),
        (f"3 25\n{FASTA}", "but 'wren' has 24"),
        ("2 24\n" + each("{name}\n{row}\n"), "but more follow, from 'vole'"),
        ("3 12\n" + each("{name} {a}\n") + each("{b}\n"), "but more follow"),
        ("3 24\n" + each("{name}\n{row}\n").replace("---", "--"), "lines of 'newt_2' do not add"),
        ("2 2 P\na AC\nb AC\n5 7", "site patterns"),
        (ALIGNMENTS["paml, sites"] * 2, "several alignments"),
        (ALIGNMENTS["nexus"] + ALIGNMENTS["nexus"][7:], "several alignments"),
        (ALIGNMENTS["msf"] * 2, "several alignments"),
        (ALIGNMENTS["mega"] * 2, "several alignments"),
        (
            ALIGNMENTS["nexus"].replace("=3", "=4"),
            "4 sequences of 24 columns, but the file holds 3",
        ),
        (ALIGNMENTS["nexus"].replace("---", "--"), "'newt_2' has 23 before line 9"),
        (ALIGNMENTS["nexus, interleaved"].replace("---", "--"), "but 'newt_2' has 23"),
        (ALIGNMENTS["nexus"].replace("=DNA", "=standard"), "holds 'standard' data"),
        (ALIGNMENTS["nexus"].replace("nchar", "n"), "no count as NCHAR"),
        (ALIGNMENTS["nexus"].replace("]", ""), "line 2, column 1: this '[' opens a comment"),
        (nexus("", "transpose"), "with TRANSPOSE is not read"),
        (nexus("", "gap=ab"), "declares the symbol 'ab'"),
        ("#NEXUS\nbegin taxa; end;", "holds no matrix"),
        (msf("", each("{name} {row}\n"), 30), "promises 30 columns for 'wren', which has 24"),
        (msf("", "carp ACGT"), "does not name the row 'carp'"),
        ("PileUp\n", "cut short"),
        ("#mega\n!Format DataType=Distance;\n#a\n#b\n0.1", "holds 'Distance' data"),
        (GENBANK[:-4], "the GenBank file is cut short"),
        (GENBANK.replace("//\n", "", 1), "entry 1 needs one LOCUS line"),
        (GENBANK.replace(" 24 bp", " 30 bp"), "'wren' promises 30 residues, but holds 24"),
        (re.sub("ORIGIN\n.*", "CONTIG      join(A1.1:1..24)", GENBANK), "but holds none"),
        ("ID   a\n//", "EMBL entry 1 is malformed"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_cause(save, text, message):
    with pytest.raises(InputError, match=f"input: .*{re.escape(message)}"):
        family_in(save(text))


@pytest.mark.parametrize("layout", WITH_TREES)
def test_a_tree_beside_the_sequences(save, layout):
    family = read_family(save(WITH_TREES[layout]), None, aligned=True)
    assert (family.tree, rows_of(family), family.notes) == (parse_tree(NEWICK), ROWS, [])


@pytest.mark.parametrize("layout", TREES)
def test_ways_to_save_one_tree(save, layout):
    assert read_family(save(FASTA), save(TREES[layout], "tree")).tree == parse_tree(NEWICK)


def test_what_looks_like_a_mark_stays_in_a_records_name(save):
    sequences = save(">lane#1\nA\n>lane#2\nC\n>a_{x}\nG\n>#3\nT")
    family = read_family(sequences, save("((lane#1,lane#2#1)#3,a_{x}{Test})top{Test};", "tree"))
    assert family.tree.names == ("top", "#3", "lane#1", "lane#2", "a_{x}")


def test_mrbayes_supports_are_kept():
    tree = parse_tree(TREES["consensus"].replace("[&prob=0.9]", "0.90"))
    assert tree.names == (None, "0.90", "wren", "newt_2", "vole")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((a[x]:1,'b[':1)[&y={1,2}:1,\nc:1);", "line 1, column 17: this '[' opens a comment"),
        ("(a,\n b[x:1,c[y]:1);", "line 2, column 3: this '[' opens a comment"),
        ("(a,b); [the end", "column 8: this '[' opens"),
        (f"3 2\n{NEWICK}\n{NEWICK}", "a second tree starts here"),
        (TREES["consensus"].replace("0.4", "0.5", 1), "a second tree starts here"),
        (ALIGNMENTS["phylip"], "holds PHYLIP sequences, not a tree; are the arguments swapped?"),
        (ALIGNMENTS["nexus"], "holds no tree, only a matrix; are the arguments swapped?"),
        ('<?xml version="1.0"?>\n<phyloxml>', "is XML, which is not read; give the tree as Newick"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_of_trees(text, message):
    with pytest.raises(TreeError, match=re.escape(message)):
        parse_tree(text)


def test_plain_fasta_imports_no_reader(save):
    script = (
        "import sys; from fastehmm.io.sequences import read_sequences;"
        "read_sequences(sys.argv[1]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, save(FASTA)], text=True)
    assert {"Bio", "dendropy", "fastehmm.io.sequences.phylip"}.isdisjoint(modules.split())
