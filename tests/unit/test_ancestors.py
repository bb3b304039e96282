"""An ancestor to order, and the substitutions on each branch."""

import itertools
from collections import Counter
from functools import cache

import numpy as np
import pytest
from Bio.Seq import Seq

import fastehmm
from fastehmm import Alphabet, InputError, Parameters, ancestor, reconstruct, save, substitutions
from fastehmm.history._differences import differences
from fastehmm.pruning.mixture import Mixture
from support.command import refusal_of, run
from support.tables import table

TREE = "(((a:0.3,b:0.5)ab:0.4,(c:0.6,d:0.2)cd:0.3)inner:0.5,e:0.7,f:0.4)top;"
ROWS = {
    "a": "ACGTTGCAAC--GTAC",
    "b": "ACGCTACAGC--GTRC",
    "c": "GCATCGTAATTTG?GC",
    "d": "GTATCGTCATTAGTGA",
    "e": "TCGA--CCGA--CTTA",
    "f": "TTGA--ACGATGCANA",
}
MODEL = Parameters(indel="affine", ins_rate=0.01, del_rate=0.3, extension=0.5, subst="hky")
MODEL = MODEL.with_values({"kappa": 3, "frequencies": [0.2, 0.3, 0.35, 0.15], "gamma": 0.6})
OPTIONS = {"keep_lengths": True, "missing_ends": False}


@cache
def result_with(samples=0, **given):
    return reconstruct(ROWS | given, TREE, MODEL, samples=samples, **OPTIONS)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    save(result_with(), folder := tmp_path_factory.mktemp("saved"))
    return folder


def joint_by_brute_force(result, rows, column, n):
    """Parent's symbol x node's, over every class and every assignment to the nodes."""
    tree, alphabet = result.history.tree, result.alphabet
    lengths = np.array([0, *tree.labels[1:]])
    classes = Mixture.of(result.model.substitution_model(alphabet), lengths)
    letters = [rows[name][column].strip("-?") if name in rows else "" for name in tree.names]
    allowed = [
        alphabet.profiles[alphabet.encode(own)[0]].nonzero()[0] if own else range(len(alphabet))
        for own in letters
    ]
    every = np.array(list(itertools.product(*allowed))).T
    weights = classes.priors[:, every[0]]
    for k, parent in enumerate(tree.parents[1:], 1):
        weights = weights * classes.tables[k][:, every[parent], every[k]]
    joint = np.zeros((len(alphabet), len(alphabet)))
    np.add.at(joint, (every[tree.parents[n]], every[n]), weights.sum(axis=0))
    return joint / joint.sum()


@pytest.mark.parametrize("subst", ["WAG+I{0.3}+R2{0.6,0.3,0.4,2}", "LG+C10+G2{0.7}"])
def test_joint_posteriors_under_mixtures(subst):
    rows = {"a": "MKVLDW", "b": "MKVIEW", "c": "MRAFGW", "d": "MSAYGF"}
    tree = "((a:0.3,b:0.5):0.4,(c:0.6,d:0.2):0.3);"
    result = reconstruct(rows, tree, Parameters(subst=subst, alphabet="protein"), **OPTIONS)
    inner = [own for own in substitutions(result) if own.node not in rows]
    assert len(inner) >= 3
    for own in inner:
        joint = joint_by_brute_force(result, rows, own.column, result.history.nodes[own.node])
        a, b = map(result.symbols.index, (own.parent_residue, own.residue))
        assert own[-2:] == pytest.approx((joint[a, b], 1 - joint.trace()), abs=1e-6)


@pytest.mark.parametrize("given", [{}, {"inner": "ACGTTRCA?T??GTGA"}], ids=["leaves", "ancestor"])
def test_substitutions_have_their_joint_posteriors(given):
    result = result_with(**given)
    history, found = result.history, substitutions(result)
    assert [(own.node, own.column, own.parent_residue + own.residue) for own in found] == [
        (name, column, a + b)
        for name, parent in zip(history.names[1:], history.tree.parents[1:], strict=True)
        for column, (a, b) in enumerate(
            zip(history[history.names[parent]], history[name], strict=True)
        )
        if a != b and {a, b} <= set("ACGT")
    ]
    dependent = 0
    for own in found:
        ends, n = (own.parent, own.node), history.nodes[own.node]
        joint = joint_by_brute_force(result, ROWS | given, own.column, n)
        a, b = map("ACGT".index, (own.parent_residue, own.residue))
        present = min(result.presence(name)[own.column] for name in ends if name not in ROWS)
        assert own.probability == pytest.approx(present * joint[a, b], abs=1e-6)
        assert own.changed == pytest.approx(present * (1 - joint.trace()), abs=1e-6)
        dependent += abs(joint[a, b] - joint[a].sum() * joint[:, b].sum()) > 0.01
        sequences = [history[name].replace("-", "").replace("?", "") for name in ends]
        assert sequences[0][own.parent_site] + sequences[1][own.site] == "ACGT"[a] + "ACGT"[b]
    assert dependent >= (0 if given else 3)


def test_substitutions_and_samples_match_whole_histories_gaps_and_all():
    histories = [dict(rows) for rows in result_with(samples=1500).samples]
    result = result_with()
    for own in substitutions(result):
        pairs = [rows[own.parent][own.column] + rows[own.node][own.column] for rows in histories]
        exact = pairs.count(own.parent_residue + own.residue) / len(pairs)
        assert own.probability == pytest.approx(exact, abs=0.052)  # four standard errors
    assert 0.2 < result.presence("top")[4] < 0.8
    theirs = [rows["top"].replace("-", "") for rows in histories]
    ours = ancestor(result, "top").samples(len(theirs), seed=1)
    for view in len, lambda row: row[:2], lambda row: row[-2:]:
        first, second = (Counter(map(view, rows)) for rows in (theirs, ours))
        assert len(first) > 1
        assert max(abs(first[key] - second[key]) for key in first | second) < 0.06 * len(ours)


def test_samples_follow_the_seed_and_what_was_given():
    found = ancestor(result_with(), "top")
    assert found.samples(5, seed=1) == found.samples(5, seed=1) != found.samples(5, seed=2)
    assert set(ancestor(result_with(ab="ACGTTGCAAC-TGTAC"), "ab").samples(20)) == {
        "ACGTTGCAACTGTAC"
    }
    result = result_with(samples=3)
    own = [rows["top"].replace("-", "") for rows in result.samples]
    assert ancestor(result, "top").samples(3) == own


@pytest.mark.parametrize("name", ["top", "inner", "ab"])
@pytest.mark.parametrize("threshold", [0.1, 0.2, 0.4])
def test_an_ancestor_is_its_row_and_its_posteriors(name, threshold, saved):
    result = result_with()
    row, residues, present = result.history[name], result.residues(name), result.presence(name)
    columns = [column for column, letter in enumerate(row) if letter != "-"]
    second, best = np.sort(residues)[:, -2:].T
    chosen = [residues[k].argsort()[-2 if second[k] > threshold else -1] for k in columns]
    is_held = np.isin(range(len(row)), columns)
    wrong = np.where(is_held, np.maximum(1 - best, 1 - present), present)
    for source in result, saved:
        found = ancestor(source, name)
        assert (found.sequence, list(found.columns)) == (row.replace("-", ""), columns)
        assert found.altall(threshold) == "".join("ACGT"[k] for k in chosen)
        assert found.mean_posterior == pytest.approx(best[columns].mean(), abs=1e-4)
        np.testing.assert_allclose(found.probabilities, residues[columns], atol=1e-4)
        sites = found.uncertain_sites(threshold)
        assert [own.column for own in sites] == list(np.flatnonzero(wrong > threshold))
        for own in sites:
            k, order = own.column, residues[own.column].argsort()
            assert (own.site, own.included) == (is_held[:k].sum(), is_held[k])
            assert (own.second, own.residue) == tuple("ACGT"[s] for s in order[-2:])
            chances = own.present, own.probability, own.second_probability
            assert chances == pytest.approx((present[k], best[k], second[k]), abs=1e-4)


def test_common_ancestors(saved):
    for leaves, name in ("a,b", "ab"), (["b", "c", "a"], "inner"), ("e,f", "top"):
        assert ancestor(saved, mrca=leaves).name == name
    assert ancestor(saved, "inner").leaves == tuple("abcd")


def test_the_directory_has_the_same(saved):
    result, nodes = result_with(), {row["node"]: row for row in table(saved / "nodes.tsv")}
    found, lines = substitutions(result), table(saved / "substitutions.tsv")
    assert list(lines[0]) == list(found[0]._fields)
    for own, again, line in zip(found, substitutions(saved), lines, strict=True):
        *words, probability, changed = line.values()
        assert words == [str(x + 1) if isinstance(x, int) else x for x in own[:-2]]
        assert (float(probability), float(changed)) == pytest.approx(own[-2:], abs=6e-5)
        assert again == pytest.approx(own, abs=2e-4)
    inner = [ancestor(result, name) for name in ("top", "inner", "ab", "cd")]
    assert (saved / "ancestors.fa").read_text() == "".join(
        f">{a.name}\n{a.sequence}\n" for a in inner
    )
    for own in inner:
        line = nodes[own.name]
        assert float(line["mean_posterior"]) == pytest.approx(own.mean_posterior, abs=6e-5)
        counts = [int(line[key]) for key in ("leaves", "length", "uncertain_sites")]
        assert counts == [len(own.leaves), len(own.sequence), len(own.uncertain_sites())]
    events = Counter((own.node, f"{own.kind}s") for own in result.events)
    events += Counter((own.node, "substitutions") for own in found)
    kinds = "insertions", "deletions", "substitutions"
    assert Counter({(n, kind): int(nodes[n][kind]) for n in nodes for kind in kinds}) == events
    assert list(nodes["c"].values())[:8] == ["c", "cd", "", "0.6", "1", "15", "", ""]


def test_the_command(saved):
    found = ancestor(saved, "inner")
    assert run("ancestor", saved, "inner").stdout == f">inner\n{found.sequence}\n"
    assert found.sequence != found.altall() != found.altall(0.01)
    printed = run("ancestor", saved, "--mrca", "a,d", "--altall").stdout
    assert printed == f">inner_altall\n{found.altall()}\n"
    assert (
        found.altall(0.01)
        in run("ancestor", saved, "inner", "--altall", "--threshold", 0.01).stdout
    )
    first, second = found.samples(2, seed=4)
    printed = run("ancestor", saved, "inner", "--samples", 2, "--seed", 4).stdout
    assert printed == f">inner_sample1\n{first}\n>inner_sample2\n{second}\n"
    header, *lines = run("ancestor", saved, "inner", "--uncertain").stdout.splitlines()
    assert header.startswith("site\tcolumn\tincluded\tpresent\tresidue\t")
    assert [int(line.split()[0]) - 1 for line in lines] == [s.site for s in found.uncertain_sites()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either"),
        (["top", "--mrca", "a,b"], "give either"),
        (["iner"], "no ancestor is named 'iner'; did you mean 'inner'?"),
        (["a"], "'a' is a leaf"),
        (["--mrca", "a"], "'a' is a leaf"),
        (["--mrca", "a,z"], "no leaf is named 'z'"),
        (["top", "--altall", "--uncertain"], "only one of"),
        (["top", "--translate"], "only codons"),
    ],
)
def test_refusals(saved, arguments, message):
    assert message in refusal_of("ancestor", saved, *arguments)


def test_a_simulated_ancestor_is_known(tmp_path):
    truth = fastehmm.simulate(TREE, MODEL, length=30)
    save(truth, tmp_path)
    for source in truth, tmp_path:
        found, sequence = ancestor(source, "ab"), truth.history["ab"].replace("-", "")
        assert {found.sequence, found.altall(), *found.samples(2)} == {sequence}
        assert (found.uncertain_sites(), found.mean_posterior) == ([], 1)
        with pytest.raises(InputError, match="a simulation has no posteriors"):
            substitutions(source)


def test_codons(tmp_path):
    rows = {"a": "ATGAAACTT---GATTAA", "b": "ATGAAGCTC---GAATAA", "c": "ATGAGATTTGGGGANTGA"}
    model = Parameters(alphabet="codon", kappa=2, omega=0.3)
    save(result := reconstruct(rows, "((a:.2,b:.2)ab:.1,c:.2)top;", model, **OPTIONS), tmp_path)
    assert ">c\nMRFGX*\n" in (tmp_path / "history_protein.fa").read_text()
    for source in result, tmp_path:
        gene = ancestor(source, "ab")
        protein = gene.translated()
        assert len(gene.sequence) == len(gene.altall()) == 3 * len(gene.columns) == 12
        assert protein.sequence == str(Seq(gene.sequence).translate())
        assert protein.samples(9) == [str(Seq(own).translate()) for own in gene.samples(9)]
        lysines = gene.probabilities[1, [gene.symbols.index(own) for own in ("AAA", "AAG")]]
        assert protein.probabilities[1, protein.symbols.index("K")] == pytest.approx(sum(lysines))
        assert len(protein.uncertain_sites()) < len(gene.uncertain_sites())
    assert run("ancestor", tmp_path, "ab", "--translate").stdout == f">ab\n{protein.sequence}\n"
    lines = table(tmp_path / "substitutions.tsv")
    assert {line["amino_acid"] == line["parent_amino_acid"] for line in lines} == {True, False}
    assert all(Seq(line["residue"]).translate() == line["amino_acid"] for line in lines)
    save(result_with(), tmp_path)
    assert not (tmp_path / "history_protein.fa").exists()


def test_tokens(tmp_path):
    model = Parameters(
        subst=fastehmm.SubstitutionModel(Alphabet(["on", "off"]), [[-1, 1], [1, -1]])
    )
    rows = {"a": ["on", "on", "-"], "b": ["on", "off", "-"], "c": ["on", "off", "on"]}
    result = reconstruct(rows, "((a:.2,b:.1)ab:.1,c:.2);", model, **OPTIONS)
    save(result, tmp_path)
    with pytest.raises(InputError, match="an alphabet of its own"):
        ancestor(tmp_path, "ab")
    for source in result, fastehmm.read_result(tmp_path, model):
        assert ancestor(source, "ab").sequence == "on off"
    assert [own[:7] for own in substitutions(result)] == [("a", "ab", 1, 1, 1, "off", "on")]


def test_the_kernel_checks_its_arrays():
    cells, symbols = result_with().history.cells, np.zeros(256, np.intp)
    for parents in np.zeros(3, np.intp), np.full(cells.nodes, 99):
        with pytest.raises(ValueError, match=r"fit together|preorder"):
            differences(cells, parents, symbols)
