"""`fastehmm score`, `reconstruct` and `fit`, and the functions behind them."""

import json
import re
from pathlib import Path

import pytest

import fastehmm
from fastehmm import Parameters
from support.accuracy import rows_in
from support.command import refusal_of, result_of, run

ROWS = {"a": "-ACGTAC-GT-", "b": "-AC--ACTGt-", "c": "-ANGT?T-GTA", "d": "-TCGTAT--TA"}
TREE = "((a:0.1,b:0.2):0.1,(c:0.1,d:0.3):0.2);"
GIVEN = ("--subst", "jc69", "--ins-rate", 0.09, "--del-rate", 0.1, "--extension", 0.5)


@pytest.fixture
def family(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(tree=TREE, rows=ROWS):
        Path("in.nwk").write_text(tree, encoding="utf-8")
        Path("in.fa").write_text("".join(f">{n}\n{row}\n" for n, row in rows.items()), "utf-8")
        return "in.fa", "--tree", "in.nwk"

    return write


def history_of(*arguments):
    result_of("reconstruct", *arguments, "-o", "out")
    return rows_in("out/history.fa")


@pytest.mark.parametrize(
    ("alignment", "tree"),
    [
        ("gp120.guide.fa", "gp120.tree.nh"),
        ("PF16593.guide.fa", "PF16593.nhx"),
        ("Lysine.stock", ""),
    ],
)
def test_real_families(shared, alignment, tree):
    files = shared / "real" / alignment, *["--tree", shared / "real" / tree] * bool(tree)
    usual, wider = (result_of("score", *files, "--beam", beam) for beam in (1000, 3000))
    assert usual["log_likelihood"] == pytest.approx(wider["log_likelihood"], abs=0.01)


@pytest.mark.parametrize("options", [(), ("--missing-ends",)])
def test_the_alignment_is_untouched(family, options):
    history = history_of(*family(), "--samples", 1, *options)
    assert rows_in("out/alignment.fa") == ROWS
    assert ROWS.items() < history.items()
    assert ROWS.items() < rows_in("out/samples/1.fa").items()
    assert {row[0] for row in history.values()} == {"-"}


@pytest.mark.parametrize(
    ("leaves", "inner", "kept"),
    [
        ("abcd", ["0.95", "0.95", ""], []),
        (["node1", "node2", "node_1", "3"], ["", "", ""], []),
        ("abcd", ["a", "x", "x"], []),
        (
            ["Homo sapiens", "Homo erectus", "<b>&amp;", "=é,(1)"],
            ["</script>", "it's", "r 1"],
            None,
        ),
    ],
    ids=["supports", "automatic names", "clashes", "punctuation"],
)
def test_names_survive_and_results_read_back(family, leaves, inner, kept):
    quoted = ["'" + name.replace("'", "''") + "'" if name else "" for name in (*leaves, *inner)]
    tree = "(({0}:0.1,{1}:0.2){4}:0.1,({2}:0.1,{3}:0.3){5}:0.2){6};".format(*quoted)
    rows = dict(zip(leaves, ROWS.values(), strict=True))
    history = history_of(*family(tree, rows), *GIVEN)
    assert list(history) == list(fastehmm.read_tree("out/tree.nwk").names)
    assert rows.items() < history.items()
    assert set(history) >= set(inner if kept is None else kept)

    summed = json.loads(Path("out/summary.json").read_text())["log_likelihood"]
    saved = "--tree", "out/tree.nwk", "--model", "out/summary.json"
    assert result_of("score", "out/alignment.fa", *saved)["log_likelihood"] == pytest.approx(summed)
    assert summed - 15 < result_of("score", "out/history.fa", *saved)["log_likelihood"] < summed
    assert history_of("out/history.fa", *saved) == history


@pytest.mark.parametrize("indel", ["tkf91", "tkf92", "h20", "affine", "mixture"])
def test_the_ancestor_above_a_branch_of_length_zero_equals_its_leaf(family, indel):
    files = family("((a:0.1,d:0.1):0.1,(b:0,c:0.1)x:0.2);", ROWS | {"b": "-TTTTTT-GGG"})
    history = history_of(*files, "--indel", indel, "--subst", "jc69", "--samples", 1)
    assert history["x"] == rows_in("out/samples/1.fa")["x"] == "-TTTTTT-GGG"


def test_a_gap_at_distance_zero_from_a_needed_residue_is_named(family):
    done = run("score", *family(TREE.replace("b:0.2", "b:0")))
    assert re.search("raised to 1e-08 .* column 4, the branch to 'b'", done.stderr)


def test_a_fit_is_a_model_for_the_other_commands(family):
    files, options = family(), ("--indel", "tkf91", "--subst", "jc69", "-o", "model.json")
    fit = result_of("fit", *files, *options, "--lengths", "fit.nwk")
    assert json.loads(Path("model.json").read_text()) == fit
    saved = "in.fa", "--tree", "fit.nwk", "--model", "model.json"
    for result in (result_of("score", *saved), result_of("reconstruct", *saved, "-o", "out")):
        assert result["log_likelihood"] == pytest.approx(fit["log_likelihood"])
        assert (result["ins_rate"], result["indel"]) == (fit["ins_rate"], "tkf91")


def test_pruning(family):
    whole = result_of("score", *family())
    files = family("((a:0.1,b:0.2):0.1,((c:0.1,d:0.3):0.15,e:1):0.05);")
    assert "--prune" in refusal_of("score", *files)
    assert result_of("score", *files, "--prune") == pytest.approx(whole)


def test_stars_are_ancestral_residues_that_are_not_known(family):
    tree = "((a:0.1,b:0.2)x:0.1,(c:0.1,d:0.3)y:0.2)r;"
    stars = {"x": "-******-**-", "y": "-****?*-***"}
    unknown = {name: row.replace("*", "N") for name, row in stars.items()}
    expected = result_of("score", *family(tree, ROWS | unknown))
    assert result_of("score", *family(tree, ROWS | stars)) == expected
    history = history_of(*family(tree, ROWS | stars), *GIVEN)
    assert (history["x"], history["y"]) == ("-ACGTAC-GT-", "-ACGTAT-GTA")


def test_the_same_seed_gives_the_same_bytes(family):
    def files(folder, seed):
        options = "--samples", 3, "--seed", seed, "--subst", "jc69", "-o", folder
        result_of("reconstruct", *family(), *options)
        return {path.name: path.read_bytes() for path in Path(folder).rglob("*.*")}

    first, other = files("first", 1), files("other", 2)
    assert files("second", 1) == first
    assert other["history.fa"] == first["history.fa"]
    assert any(other[f"{n}.fa"] != first[f"{n}.fa"] for n in (1, 2, 3))


@pytest.mark.parametrize("command", [["score"], ["fit", "-o", "out"], ["reconstruct", "-o", "out"]])
@pytest.mark.parametrize(
    ("tree", "rows", "options", "cause"),
    [
        (TREE, {"a": "ACGT"}, "", "'a' has 4 columns where others have 11"),
        (TREE, {"a": "ACGT%CGTACG"}, "", "'a', position 5"),
        (TREE, {"e": ROWS["a"]}, "", "no node of the tree is named 'e'"),
        (TREE.replace("):0.1", ")x:0.1"), {"x": "-" * 11}, "", "column 2: 'x' has a gap"),
        (TREE.replace("b:0.2", "b"), {}, "--keep-lengths", "'b' has no length"),
        (TREE.replace("0.3", "-0.3"), {}, "", "--clamp-lengths"),
        (
            TREE.replace("0.3", "300"),
            {},
            "--indel h20 --ins-rate 0.1 --keep-lengths",
            "H20 is tested only to 50",
        ),
        (TREE, {}, "--subst lg", "is for protein"),
        (TREE, {}, "--ins-rate 0.2 --del-rate 0.1", "--root-length"),
        (TREE, {}, "--indel affine --ins-rate 0.1 --del-rate 0", "probability zero"),
        (TREE, {}, "--subst hky --frequencies 0,.3,.3,.4", "column 2 have probability zero"),
        (TREE, {}, "--beam 100000000", "beam must be"),
        (TREE, {}, "--model in.nwk", "in.nwk"),
    ],
)
def test_bad_input_gets_one_error(family, command, tree, rows, options, cause):
    message = refusal_of(*command, *family(tree, ROWS | rows), *options.split())
    assert cause in message
    assert (message.count("\n"), Path("out").exists()) == (1, False)


@pytest.mark.parametrize("options", ["-o in.fa", "--lengths in.nwk", "-o same --lengths same"])
def test_fit_overwrites_nothing_that_it_needs(family, options):
    assert "overwrit" in refusal_of("fit", *family(), *options.split())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fastehmm.score(ROWS, TREE, "tkf91"), "a model is Parameters"),
        (lambda: fastehmm.score(list(ROWS.values()), TREE), "mapping from names"),
        (lambda: fastehmm.score(ROWS, TREE, Parameters(ins_rate="1")), "insertion rate must be"),
        (lambda: Parameters(gamma=True), "gamma is a shape"),
        (lambda: fastehmm.reconstruct(ROWS, TREE, beam=1e4), "not 10000.0"),
        (lambda: fastehmm.reconstruct(ROWS, TREE, progress=True), "progress must be"),
        (lambda: fastehmm.fit(ROWS, TREE, beam=None), "beam must be"),
        (lambda: fastehmm.fit([ROWS, ROWS], [TREE] * 3), "3 trees for 2"),
        (lambda: fastehmm.fit([ROWS, ROWS], [TREE, "(a,b,c,d:-1);"]), "alignment 2: the branch"),
        (lambda: fastehmm.save(fastehmm.score(ROWS, TREE), "out"), "not Score"),
        (lambda: fastehmm.write_model(fastehmm.score(ROWS, TREE), "out"), "not Score"),
    ],
)
def test_mistakes_in_python(call, cause):
    with pytest.raises(fastehmm.EHMMError, match=cause):
        call()
