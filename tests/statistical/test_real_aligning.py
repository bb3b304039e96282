"""What real families need of `align`: fragments, flanks, strands and a start of the user's."""

from pathlib import Path
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm import Parameters
from fastehmm.aligning import routes
from fastehmm.aligning.evenness import chance_of_evenness
from fastehmm.aligning.pairwise.rounds import Rounds
from support.accuracy import f1, rows_in, unaligned
from support.alignments import random_tree
from support.command import refusal_of, result_of
from support.problems import random_sequence

REAL = Path(__file__).resolve().parents[3] / "shared/real"
needs_real = pytest.mark.skipif(not REAL.exists(), reason="needs ../shared/real")


def family(leaves=10, subst="lg", length=200, mean=0.15, seed=0):
    model = Parameters(indel="h20", ins_rate=0.02, del_rate=0.02, extension=0.6, subst=subst)
    history = fastehmm.simulate(random_tree(leaves, mean=mean), model, length=length, seed=seed)
    return dict(history.history.leaves())


def among(rows, names):
    return {name: rows[name] for name in names}


def cut(row, start, stop):
    return "-" * start + row[start:stop] + "-" * (len(row) - stop)


@pytest.mark.parametrize("subst", ["lg", "hky"])
def test_fragments_leave_the_others_alone(subst):
    truth, rng = family(24, subst, mean=0.08), Random(1)
    width = len(next(iter(truth.values())))
    for name in list(truth)[::3]:
        start = rng.randrange(2 * width // 3)
        truth[name] = cut(truth[name], start, start + width // 3)
    result = fastehmm.align(unaligned(truth))
    rows, whole = result.history.leaves(), [name for k, name in enumerate(truth) if k % 3]
    assert f1(among(truth, whole), rows) > 0.96
    assert f1(truth, rows) > 0.95
    assert max(event.length for event in result.events) < 25


def test_other_domains_stay_out_of_the_shared_one():
    truth = family(8)
    for k, name in enumerate(truth):
        flanks = ["-" * 90] * 16
        flanks[2 * k + k % 2] = random_sequence(90, k, fastehmm.PROTEIN)
        truth[name] = "".join(flanks[::2]) + truth[name] + "".join(flanks[1::2])
    rows = fastehmm.align(unaligned(truth)).history.leaves()
    for name, row in rows.items():  # only the shared domain is judged
        places = np.flatnonzero(np.array(list(row)) != "-")
        flank = places[:90] if truth[name][:720].strip("-") else places[-90:]
        rows[name] = cut(
            row, *((flank[-1] + 1, len(row)) if flank[0] == places[0] else (0, flank[0]))
        )
    assert f1({name: row[720:-720] for name, row in truth.items()}, rows) > 0.93


def evenness(rows, substitution):
    codes = [substitution.alphabet.encode(text) for text in unaligned(rows).values()]
    return chance_of_evenness(Rounds(codes, substitution.alphabet).glance())


def test_a_family_that_is_conserved_in_runs_is_not_even():
    slow, fast = family(length=200, mean=0.03), family(length=200, mean=0.4)
    assert sum(evenness(family(length=300, seed=s), fastehmm.lg()) > 0.7 for s in range(10)) >= 8
    runs = {
        n: "".join(slow[n][k : k + 20] + fast[n][k : k + 20] for k in range(0, 200, 20))
        for n in slow
    }
    assert evenness(runs, fastehmm.lg()) < 0.01


@needs_real
@pytest.mark.parametrize(("name", "least"), [("Lysine.stock", 0.76), ("cbs.stock", 0.6)])
def test_curated_alignments_are_found_again(name, least):
    from fastehmm.io.sequences import as_sequences

    records = as_sequences(REAL / name)[0].records
    truth = {r.header.split()[0]: str(r.gapped).replace(".", "-") for r in records}
    assert f1(truth, fastehmm.align(unaligned(truth)).history.leaves()) > least


@pytest.mark.parametrize("chance", [0, 0.5])
def test_threads_and_order_change_nothing_on_any_route(chance, monkeypatch):
    monkeypatch.setattr(routes, "chance_of_evenness", lambda *_: chance)
    sequences = unaligned(truth := family(26, length=80))
    rows = fastehmm.align(sequences).history.leaves()
    assert f1(truth, rows) > 0.9
    again = fastehmm.align(dict(reversed(sequences.items())), threads=3).history.leaves()
    assert dict(again) == dict(rows)


@pytest.mark.parametrize("chance", [0, 0.5])
@pytest.mark.parametrize("texts", [("", "M"), ("", "", "MKV"), ("XXX", "X", "XX"), ("MKV",) * 30])
@pytest.mark.parametrize("samples", [0, 2])
def test_odd_families_on_any_route(chance, texts, samples, monkeypatch):
    monkeypatch.setattr(routes, "chance_of_evenness", lambda *_: chance)
    sequences = {f"s{k}": text for k, text in enumerate(texts)}
    result = fastehmm.align(sequences, model=Parameters(alphabet="protein"), samples=samples)
    assert unaligned(result.history.leaves()) == sequences
    assert 0 <= result.confidence.pairs.min() <= result.confidence.pairs.max() <= 1 + 1e-9


def other_strand(text):
    return text.translate(str.maketrans("ACGUacgu", "UGCAugca"))[::-1]


@pytest.mark.parametrize("mean", [0.01, 0.12])
def test_records_on_the_other_strand_are_turned(mean, tmp_path):
    sequences = unaligned(family(9, "hky", 300, mean))
    sequences = {name: text.replace("T", "U") for name, text in sequences.items()}
    names = list(sequences)[:3]
    sequences[names[0]] = sequences[names[0]].lower()
    mixed = sequences | {name: other_strand(sequences[name]) for name in names}
    (tmp_path / "in.fa").write_text("".join(f">{name}\n{text}\n" for name, text in mixed.items()))
    assert sorted(
        result_of("align", tmp_path / "in.fa", "-o", tmp_path / "out")["reversed"]
    ) == sorted(names)
    straight = fastehmm.align(sequences)
    assert rows_in(tmp_path / "out/alignment.fa") == dict(straight.history.leaves())
    assert straight.facts["reversed"] == []


def test_unrelated_records_are_not_turned():
    sequences = {f"s{seed}": random_sequence(200, seed) for seed in range(12)}
    assert fastehmm.align(sequences).facts["reversed"] == []


def test_a_gene_among_proteins_is_refused_by_name(tmp_path):
    sequences = unaligned(family(4)) | {"gene": random_sequence(90)}
    (tmp_path / "in.fa").write_text("".join(f">{n}\n{text}\n" for n, text in sequences.items()))
    assert "'gene' is DNA" in refusal_of("align", tmp_path / "in.fa", "-o", tmp_path / "out")
    assert fastehmm.align(sequences, model=Parameters(alphabet="protein")).history["gene"]


@pytest.mark.parametrize("chance", [0, 1])
def test_a_start_of_the_users_is_used_and_improved(chance, monkeypatch):
    monkeypatch.setattr(routes, "chance_of_evenness", lambda *_: chance)
    monkeypatch.setattr(routes, "progressive_start", None)
    monkeypatch.setattr(Rounds, "first_under", None)
    truth = family(8)
    rough = {n: "---" + r if k == 2 else r + "--?" for k, (n, r) in enumerate(truth.items())}
    rows = fastehmm.align(rough, refine=True).history.leaves()
    assert (
        f1(truth, {n: r.replace("?", "-") for n, r in rough.items()}) < 0.8 < 0.95 < f1(truth, rows)
    )
    with pytest.raises(fastehmm.InputError, match="columns"):
        fastehmm.align(unaligned(truth), refine=True)


def test_effort_sets_the_work(monkeypatch):
    sequences, tours = unaligned(truth := family(6)), []
    for effort in (0.1, 2):
        steps = []
        result = fastehmm.align(sequences, effort=effort, progress=steps.append)
        assert f1(truth, result.history.leaves()) > 0.9
        tours.append(len(steps))
    assert tours[1] > 4 * tours[0]
    with pytest.raises(fastehmm.EHMMError, match="effort must be"):
        fastehmm.align(sequences, effort=0)
