"""Other programs read our trees, alignments and tables."""

import re
import shutil
import subprocess
from pathlib import Path

import dendropy
import pytest
from Bio import AlignIO, Phylo

import fastehmm
from fastehmm import InputError, Parameters, Tree, newick, read_result, read_tree, save
from fastehmm.io.sequences import read_sequences
from support.command import refusal_of, run
from support.manual import blocks_of
from support.reconstructions import small
from support.tables import table

FASTA = """\
>sp|P1|Z_HUMAN/1-20 a kinase [Homo sapiens]
MKVLAAGNAIWDERT
>007
MKVLSAG--IWDEKT
>NA neuraminidase
MRVLAAG--LWDERS
>x-1.2
MEILAAG--LWNERS
>a_b
MEILTCG--LFNQRS
"""
RECORDS = {title[1:]: row for title, row in zip(*[iter(FASTA.splitlines())] * 2, strict=True)}
ROWS = {title.split()[0]: row for title, row in RECORDS.items()}
TREE = "(((a_b:.2,x-1.2:1e-8)95:.1,NA:.1)80.5/99:.1,(007:.1,sp|P1|Z_HUMAN/1-20:.1)clade_1:.1);"
ENDINGS = {"fasta": "fa", "phylip": "phy", "nexus": "nex", "stockholm": "sto"}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    (folder / "input.fa").write_text(FASTA)
    result = fastehmm.reconstruct(folder / "input.fa", TREE, Parameters(gamma=1), keep_lengths=True)
    save(result, folder)
    for format, ending in ENDINGS.items():
        fastehmm.write_alignment(result, folder / f"leaves.{ending}", format)
    return folder


def by_dendropy(path, schema="newick", **options):
    nodes = dendropy.Tree.get(path=path, schema=schema, **options)
    return [(n.taxon.label if n.taxon else n.label, n.edge.length) for n in nodes]


def by_scikit_bio(path, **options):
    tree = pytest.importorskip("skbio").TreeNode.read(str(path), **options)
    return [(node.name, node.length) for node in tree.preorder()]


def by_biopython(path):
    return [(node.name, node.branch_length) for node in Phylo.read(path, "newick").find_clades()]


def by_ete(path, module, **options):
    tree = pytest.importorskip(module).Tree(path.read_text(), **options)
    return [(node.name, node.dist or None) for node in tree.traverse("preorder")]


@pytest.mark.parametrize(
    ("name", "reader", "options"),
    [
        ("tree.nwk", by_biopython, {}),
        ("tree.nwk", by_ete, {"module": "ete3", "format": 1}),
        ("tree.nwk", by_ete, {"module": "ete4", "parser": 1}),
        ("tree.nwk", by_dendropy, {"preserve_underscores": True}),
        ("tree.nwk", by_scikit_bio, {"convert_underscores": False}),
        ("tree_quoted.nwk", by_dendropy, {}),
        ("tree_quoted.nwk", by_scikit_bio, {}),
        ("tree_quoted.nwk", by_biopython, {}),
        ("tree.nex", by_dendropy, {"schema": "nexus"}),
    ],
)
@pytest.mark.filterwarnings("ignore:::ete3", "ignore::SyntaxWarning", "ignore:.*cgi")
def test_trees(out, name, reader, options):
    given = fastehmm.parse_tree(TREE)
    names = ["node1", "node2", "node3", *given.names[3:]]
    assert reader(out / name, **options) == list(zip(names, given.labels, strict=True))
    assert list(read_tree(out / name).names) == names


def test_punctuation_in_names_and_labels(tmp_path):
    names = ["it's", "x,y]=1\n", "c d", "e(1):2,3", "q[1]_δ"]
    save(result := small(names), tmp_path)
    expected = list(zip(result.history, result.history.tree.labels, strict=True))
    assert by_dendropy(tmp_path / "tree.nex", "nexus") == expected
    for reader in by_dendropy, by_scikit_bio, by_biopython:
        assert reader(tmp_path / "tree_quoted.nwk") == expected
    assert table(tmp_path / "nodes.tsv")[1]["label"] == read_result(tmp_path).labels[1] == names[1]
    assert 'support="x%2Cy%5D%3D1%0A"' in (tmp_path / "tree.nex").read_text(encoding="utf-8")


def test_the_annotated_tree_has_the_table_of_nodes(out):
    nodes = dendropy.Tree.get(path=out / "tree.nex", schema="nexus")
    for node, line in zip(nodes, table(out / "nodes.tsv"), strict=True):
        line |= {"support": line["label"], "residues": line["length"]}
        expected = {
            key: value for key, value in list(line.items())[4:] if value and key != "length"
        }
        assert node.annotations.values_as_dict() == expected
    assert [line["label"] for line in table(out / "nodes.tsv")][:4] == ["", "80.5/99", "95", ""]


@pytest.mark.skipif(not shutil.which("iqtree2"), reason="needs iqtree2")
@pytest.mark.parametrize("name", ["alignment.fa", "leaves.phy", "leaves.nex"])
def test_iq_tree_takes_the_alignment_and_the_tree(out, name, tmp_path):
    given = "-s", out / name, "-te", out / "tree.nwk", "-m", "LG+G4{1}", "-blfix", "-nt", "1"
    subprocess.run(["iqtree2", *given, "-pre", tmp_path / "iq"], check=True, capture_output=True)
    theirs = read_tree(tmp_path / "iq.treefile")
    assert {theirs.names[n] for n in theirs.leaves} == set(ROWS)


@pytest.mark.parametrize("format", ENDINGS)
def test_alignments(out, format):
    path = out / f"leaves.{ENDINGS[format]}"
    theirs = AlignIO.read(path, format.replace("phylip", "phylip-relaxed"))
    assert [(own.id, str(own.seq)) for own in theirs] == list(ROWS.items())
    assert [(own.id, own.row) for own in read_sequences(path).records] == list(ROWS.items())
    if format != "stockholm":
        matrix = dendropy.ProteinCharacterMatrix.get(path=path, schema=format)
        assert [str(row) for row in matrix.values()] == list(ROWS.values())


def test_descriptions_and_order_are_kept(out):
    assert (out / "alignment.fa").read_text() == FASTA
    assert AlignIO.read(out / "leaves.sto", "stockholm")[0].description == "a kinase [Homo sapiens]"
    assert fastehmm.read_family(out / "leaves.sto", None).tree == read_tree(out / "tree.nwk")
    protein = pytest.importorskip("skbio").Protein
    theirs = pytest.importorskip("skbio").TabularMSA.read(
        str(out / "leaves.sto"), constructor=protein
    )
    assert list(map(str, theirs)) == list(ROWS.values())


def test_a_header_is_spelt_as_the_tree_spells_it(tmp_path):
    tree = newick(Tree([-1, 0, 0], [None, 0.1, 0.1], [None, "Pan_paniscus", "Homo sapiens"]))
    save(
        fastehmm.reconstruct({"Homo_sapiens": "ACGU", "Pan paniscus": "ACGU"}, tree),
        tmp_path,
        "nexus",
    )
    assert (tmp_path / "alignment.fa").read_text() == ">Homo sapiens\nACGU\n>Pan_paniscus\nACGU\n"
    matrix = dendropy.RnaCharacterMatrix.get(path=tmp_path / "alignment.nex", schema="nexus")
    assert [taxon.label for taxon in matrix] == ["Homo sapiens", "Pan_paniscus"]
    for format in "phylip", "stockholm":
        with pytest.raises(InputError, match="cannot hold the name 'Homo sapiens'"):
            save(read_result(tmp_path), tmp_path, format)
    save(read_result(tmp_path), tmp_path)
    assert not (tmp_path / "alignment.nex").exists()


def test_the_manual_s_call_of_pandas_keeps_every_word(out, monkeypatch):
    pytest.importorskip("pandas")
    page = Path(__file__).resolve().parents[2] / "docs" / "outputs.md"
    (code,) = (block.code for block in blocks_of(page) if "pandas" in block.code)
    monkeypatch.chdir(out)
    found = {}
    for name in "events", "nodes", "substitutions", "posteriors":
        exec(code.replace("out/events", name), scope := {})
        found[name] = frame = scope["events"]
        assert list(frame["node"]) == [line["node"] for line in table(f"{name}.tsv")]
    assert list(found["events"]["residues"]) == ["NA"]
    assert found["nodes"]["mean_posterior"].count() == 4


@pytest.mark.parametrize("format", ENDINGS)
def test_align_prints_what_it_would_save(out, format, tmp_path):
    given = "align", out / "input.fa", "--effort", 0.1, "--format", format.upper()
    printed = run(*given).stdout
    assert run(*given, "-o", tmp_path).exit_code == 0
    assert printed == (tmp_path / f"alignment.{ENDINGS[format]}").read_text()
    assert re.findall(r"^>(.*)", (tmp_path / "alignment.fa").read_text(), re.M) == list(RECORDS)


def test_printed_genes_keep_their_stops_and_need_no_ancestors(tmp_path, monkeypatch):
    (path := tmp_path / "genes.fa").write_text(
        ">b x\nATGAAACTTGATTAA\n>a\natgaaggattga\n>c\nATGAAAGAT\n"
    )
    given = "align", path, "--alphabet", "codon", "--effort", 0.1
    assert run(*given, "-o", tmp_path).exit_code == 0
    monkeypatch.delattr("fastehmm.aligning.aligner.reconstructed")
    assert run(*given).stdout == (tmp_path / "alignment.fa").read_text()


def test_align_refuses_before_it_starts(out, tmp_path, monkeypatch):
    monkeypatch.delattr("fastehmm.aligning.aligner.searched")
    (path := tmp_path / "spaces.fa").write_text(">Homo sapiens\nACGT\n>Homo erectus\nACT\n")
    assert "cannot hold the name 'Homo sapiens'" in refusal_of("align", path, "--format", "phylip")
    for more in ["--samples", 2], ["--json"], [out / "input.fa"]:
        assert "give -o DIR" in refusal_of("align", path, *more)
