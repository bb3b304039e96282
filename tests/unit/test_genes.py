"""Coding DNA, from reading its frames to its saved history."""

import itertools
from functools import cache
from random import Random

import numpy as np
import pytest
from Bio.Seq import Seq

import fastehmm
from fastehmm import PROTEIN, InputError, Model, Parameters, compose
from fastehmm.api.reading import contents_of, matched_family
from fastehmm.coding._shifts import best_reading
from fastehmm.coding.evidence import are_plainly_coding
from fastehmm.coding.genes import Gene
from fastehmm.coding.glance import may_be_coding
from fastehmm.coding.replacements import log_odds_of_the_code
from fastehmm.history.observed import Observed
from fastehmm.history.options import Options
from fastehmm.history.residues import Residues
from fastehmm.models.alphabets import other_strand
from fastehmm.models.codon_matrices import gy94
from fastehmm.models.codons import codons, triplets
from support.accuracy import f1, rows_in, unaligned
from support.indelible import yule_tree

TREE = "(((a:0.03,b:0.05):0.04,c:0.08):0.03,((d:0.05,e:0.04):0.03,f:0.06):0.04);"
FIXED = Parameters(indel="tkf92", ins_rate=0.04, del_rate=0.0401, extension=0.4, subst=gy94())


@cache
def truth(code=1):
    model = FIXED.with_values({"subst": gy94(genetic_code=code)})
    rows = fastehmm.simulate(TREE, model, seed=2, length=220).history.leaves()
    return {name: f"ATG{row}TAA" for name, row in rows.items()}


def genes(**changes):
    return {n: changes.get(n, str)(text) for n, text in unaligned(truth()).items()}


def read(rows, aligned=False, **values):
    model = Parameters(**values)
    family = matched_family(*contents_of(rows, model), TREE, model, Options(), aligned)
    texts = {family.tree.names[n]: text for n, text in family.sequences.items()}
    return family.alphabet.name, texts, " ".join(family.notes), list(family.reversed)


def test_open_reading_frames_are_codons_unless_the_model_is_for_bases():
    alphabet, rows, notes, _ = read(genes())
    assert (alphabet, rows) == ("codon", genes())
    assert "--alphabet dna" in notes
    for values in {"alphabet": "dna"}, {"subst": "hky"}, {"exchangeabilities": [1] * 6}:
        assert read(genes(), **values)[0] == "DNA"


def test_a_glance_passes_over_only_dna_that_is_closed_under_each_code():
    rng, passed_over = Random(0), 0
    for _ in range(300):
        text = "".join(rng.choices("ACGT", [3, 1, 2, 3], k=rng.randrange(90, 400)))
        if not may_be_coding([text], may_turn=False):
            passed_over += 1
            assert not any(Gene(text, codons(number)).is_open for number in (1, 4, 6))
    assert passed_over > 100


def test_chance_open_frames_are_not_genes():
    rng, code, taken = Random(0), codons(), 0
    for length in [30, 45, 60] * 10:
        root = rng.choices(code.symbols, k=length)
        family = [
            [rng.choice(code.symbols) if rng.random() < 0.03 else c for c in root] for _ in "abcd"
        ]
        taken += are_plainly_coding([Gene("".join(each), code) for each in family])
    assert not taken
    assert not are_plainly_coding([Gene("ACGT" * 300, code), Gene("ACGT" * 270, code)])


@pytest.mark.parametrize("first", [0, 1, 2])
def test_partial_codons_at_the_ends_are_filled_up(first):
    whole = genes()
    cut = {name: text[first + 3 : -4 - k % 3] for k, (name, text) in enumerate(whole.items())}
    cut["c"] = cut["c"][100:]
    alphabet, rows, notes, _ = read(cut)
    assert alphabet == "codon"
    assert "frameshift" not in notes
    for name, row in rows.items():
        assert row.strip("-") == cut[name]
        assert len(row) % 3 == 0
        assert set(triplets(row)[1:-1]) <= set(triplets(whole[name]))


@pytest.mark.parametrize(("lost", "gained"), [(1, ""), (2, ""), (0, "C"), (0, "GA"), (4, "")])
@pytest.mark.parametrize("place", [61, 170, 270])
def test_a_frameshift_is_found_and_named(place, lost, gained):
    changed = genes(d=lambda text: text[:place] + gained + text[place + lost :])
    alphabet, rows, notes, _ = read(changed)
    assert alphabet == "codon"
    assert "'d' has a frameshift" in notes
    assert unaligned(rows) == changed
    assert rows | {"d": ""} == changed | {"d": ""}
    assert rows["d"].startswith(genes()["d"][: place - 15])
    assert rows["d"].endswith(genes()["d"][place + 18 :])


def test_a_whole_gene_is_never_split_but_is_named():
    rows = dict.fromkeys("abcdef", text := genes()["a"])
    shifted = (text[:k] + text[k + 1 : k + 60] + "C" + text[k + 60 :] for k in range(9, 200))
    rows["e"] = next(each for each in shifted if Gene(each, codons()).is_whole)
    _, found, notes, _ = read(rows)
    assert found == rows
    assert "'e': read in one frame" in notes


def test_an_inner_stop_is_named_and_shifts_nothing():
    changed = genes(b=lambda text: text[:90] + "TGA" + text[93:])
    _, rows, notes, _ = read(changed)
    assert rows == changed
    assert "'b' has an inner stop" in notes


@pytest.mark.parametrize("names", ["a", "ce", "abd", "abde"])
def test_genes_on_the_other_strand_are_turned(names):
    alphabet, rows, _, turned = read(genes(**dict.fromkeys(names, other_strand)))
    assert (alphabet, rows, turned) == ("codon", genes(), list(names))


def test_another_genetic_code_is_asked_for():
    rows = {name: text[:-3] * 3 + "TAA" for name, text in unaligned(truth(2)).items()}
    rows = {name: text.replace("ATG", "ATGTGATGATGA") for name, text in rows.items()}
    rows = {n: "".join(c for c in triplets(t) if c in codons(2)) for n, t in rows.items()}
    alphabet, _, notes, _ = read(rows)
    assert alphabet == "DNA"
    assert "--genetic-code" in notes
    assert read(rows, genetic_code=2)[:2] == ("codon", rows)
    with pytest.raises(InputError, match="stops in every frame, under genetic code 1"):
        read(rows, alphabet="codon")


def test_an_alignment_whose_gaps_break_frames_is_dna():
    assert read(truth(), aligned=True)[:2] == ("codon", truth())
    padded = {name: "G" + row for name, row in truth().items()}
    assert read(padded, aligned=True)[1]["a"] == "--G" + truth()["a"]

    def broken(names):
        rows = {name: f"{row[:6]}---{row[6:]}" for name, row in truth().items()}
        return rows | {name: f"{truth()[name][:4]}---{truth()[name][4:]}" for name in names}

    alphabet, rows, notes, _ = read(broken("c"), aligned=True)
    assert (alphabet, rows) == ("DNA", broken("c"))
    assert "a gap breaks the frame of 'c' at column 4" in notes
    assert "'c' has a gap within a codon" in read(broken("c"), True, alphabet="codon")[2]
    with pytest.raises(InputError, match="in 3 of 6 rows"):
        read(broken("abc"), aligned=True, alphabet="codon")


@pytest.mark.parametrize("seed", range(30))
def test_the_best_reading_is_the_best_of_every_way_to_cut(seed):
    rng = np.random.default_rng(seed)
    bases, odds = int(rng.integers(0, 14)), rng.integers(-9, 30, (4, 3), np.int32)
    guide, own = rng.integers(0, 3, 4), rng.integers(0, 3, max(bases - 2, 0))
    before, after = rng.integers(-20, 1, (2, bases + 1), np.int32)

    @cache
    def onward(i, j, last):
        ways = [after[j]]
        if i < len(guide):
            ways.append(onward(i + 1, j, "D") - (1 if last == "D" else 4))
        if i < len(guide) and j + 3 <= bases:
            ways.append(onward(i + 1, j + 3, "M") + odds[guide[i], own[j]])
        if j + 3 <= bases:
            ways.append(onward(i, j + 3, "I") + odds[-1, own[j]] - (1 if last == "I" else 4))
        for size, step in itertools.product((1, 2), (0, 1)):
            if j + size <= bases and i + step <= len(guide):
                ways.append(onward(i + step, j + size, "S") - 7)
        return max(ways)

    wanted = max(before[j] + onward(i, j, "") for i in range(5) for j in range(bases + 1))
    assert best_reading(guide, own, odds, before, after, 4, 1, 7)[0] == wanted


def test_likelihoods_with_ambiguous_codons_are_those_of_the_lattice():
    rows = {"a": "ATGrccTAYAC-", "b": "AUGGCNTACACT"}
    model = FIXED.with_values({"ins_rate": 1e-9, "del_rate": 2e-9})
    tree, indel = "(a:0.1,b:0.2);", model.indel_model(codons())
    lattice = Model(compose(tree, indel), gy94())
    wanted = lattice.log_likelihood({"a": "ATGRCCTAYACN", "b": "ATGGCNTACACT"})
    stopped = {"a": rows["a"] + "---", "b": rows["b"] + "UAR"}
    for each in rows, stopped:
        assert fastehmm.score(each, tree, model).log_likelihood == pytest.approx(wanted, abs=1e-5)


def test_more_ambiguous_codons_than_letters_are_kept_and_widened():
    row = "".join(codons().codes[61::7])
    found = fastehmm.reconstruct({"a": row, "b": row}, "(a:0.1,b:0.1);", FIXED, keep_lengths=True)
    assert found.history["a"] == row
    allowed = found.history.spelling.profiles[found.history.cells.row(1)[1]]
    assert (allowed >= codons().profiles[61::7]).all()


def test_a_history_keeps_every_base_and_the_frame(tmp_path):
    given = genes(
        a=lambda text: text[:30].lower() + "RYN" + text[33:] + "TAGC",
        b=lambda text: text[1:-4],
        c=lambda text: text[:150] + text[151:],
        f=lambda text: text[:60] + "TAG" + text[63:],
    )
    result = fastehmm.align(given, TREE, FIXED, samples=2, effort=0.1, keep_lengths=True)
    fastehmm.save(result, tmp_path)
    rows, history = rows_in(tmp_path / "alignment.fa"), rows_in(tmp_path / "history.fa")
    assert unaligned(rows) == given == unaligned(result.samples[0].leaves())
    assert rows["d"].endswith("TAA---" + "---")
    proteins = rows_in(tmp_path / "history_protein.fa")
    for name in history.keys() - {"a", "b", "c", "f"}:
        assert proteins[name] == Seq(history[name]).translate()
        assert "*" not in proteins[name] or name in rows
    tables = [(tmp_path / name).read_text() for name in ("columns.tsv", "sites.tsv")]
    assert tables[0].count("\n") - 1 == result.history.width == len(rows["a"]) // 3
    assert len(result.sites.rates) == result.history.width
    for line in (tmp_path / "events.tsv").read_text().splitlines()[1:]:
        node, parent, kind, first, last, _, _, bases, _ = line.split("\t")
        holder = history[node if kind == "insertion" else parent]
        assert bases == holder[3 * int(first) - 3 : 3 * int(last)].replace("-", "")
    again = fastehmm.reconstruct(history, result.history.tree, FIXED, keep_lengths=True)
    assert again.history.leaves() == rows


def test_the_default_model_aligns_genes_and_keeps_a_tree_per_base():
    result = fastehmm.align({n: text.replace("T", "U") for n, text in genes().items()}, TREE)
    assert (result.model.subst, result.tree_scale) == ("gy94", 1)
    assert f1(truth(), result.history) > 0.98
    assert not any("T" in row for row in result.history.values())
    low, high = result.estimates["omega"][1:]
    assert low < 0.3 < high


@pytest.mark.parametrize(("model", "sign"), [(gy94(), 1), (fastehmm.lg(), -1)])
def test_replacements_tell_the_code_from_chemistry(model, sign):
    values = {"subst": model, "ins_rate": 1e-9, "del_rate": 2e-9}
    rows = fastehmm.simulate(TREE, FIXED.with_values(values), length=600).history
    rows = (rows.translated() if sign > 0 else rows).leaves().values()
    shares = np.mean([PROTEIN.profiles[PROTEIN.encode(row)] for row in rows], axis=0)
    assert sign * log_odds_of_the_code(shares, codons()) > 4


def test_a_sample_of_leaves_has_their_likelihood():
    tree = fastehmm.parse_tree(yule_tree(50, 0.3, Random(0)))
    rows = fastehmm.simulate(tree, FIXED, length=20).history
    observed = Observed.from_rows(tree, codons(), {n: rows.text(n) for n in tree.leaves})
    sample = observed.sampled(40.5 * observed.mean_length)
    names = [sample.tree.names[n] for n in sample.tree.leaves]
    assert len(names) == 40
    others = dict.fromkeys(rows.leaves(), "???" * rows.width)
    wanted = Observed.from_rows(
        tree,
        codons(),
        {n: (others | {k: rows[k] for k in names})[tree.names[n]] for n in tree.leaves},
    )
    logs = [Residues(each, gy94()).column_logs() for each in (sample, wanted)]
    np.testing.assert_allclose(*logs, atol=1e-9)


def test_an_exact_sum_takes_genes_without_their_stops(tmp_path):
    (tmp_path / "genes.fa").write_text(">a\nATGAAATAA\n>b\nATG\n")
    (tmp_path / "tree").write_text("(a:0.1,b:0.1);")
    family = fastehmm.read_family(tmp_path / "genes.fa", tmp_path / "tree", alphabet=codons())
    assert family.sequences == {1: "ATGAAA", 2: "ATG"}
