"""Likelihoods and posteriors beside IQ-TREE's and codeml's, on simulated families."""

import re
import shutil
import subprocess
from functools import cache

import numpy as np
import pytest

import fastehmm
from fastehmm import Parameters

needs_iqtree = pytest.mark.skipif(not shutil.which("iqtree2"), reason="iqtree2 is not installed")
needs_codeml = pytest.mark.skipif(not shutil.which("codeml"), reason="codeml is not installed")
TREE = "((a:0.1,b:0.25)x:0.1,(c:0.3,(d:0.05,e:0.2)y:0.15)z:0.2,f:0.4)r;"


@cache
def family(subst, tree=TREE, length=150):
    model = Parameters(subst=subst, ins_rate=0.05, del_rate=0.06)
    rows = fastehmm.simulate(tree, model, length=length).history.leaves()
    kept = [c for c, column in enumerate(zip(*rows.values(), strict=True)) if set(column) != {"-"}]
    return {name: "".join(row[c] for c in kept) for name, row in rows.items()}


def iqtree(folder, rows, model, *options, tree=TREE):
    """Its log likelihood."""
    (folder / "in.fa").write_text("".join(f">{name}\n{row}\n" for name, row in rows.items()))
    (folder / "in.nwk").write_text(tree)
    command = "iqtree2 -s in.fa -te in.nwk -nt 1 -pre run -quiet -keep-ident -m"
    subprocess.run([*command.split(), model, *options], cwd=folder, check=True)
    return float(re.search(r"of the tree: (\S+)", (folder / "run.iqtree").read_text())[1])


def table(path):
    return [line.split() for line in path.read_text().splitlines() if line[0] != "#"][1:]


def total(rows, tree, model):
    return fastehmm.score(rows, tree, model).sites.log_likelihoods.sum()


@needs_iqtree
@pytest.mark.parametrize(
    "model",
    [
        "LG+F+I{0.2}+G4{0.7}",
        "Q.pfam+G8{1.3}",
        "mtREV+FQ+I{0.1}",
        "WAG+R3{0.2,0.1,0.5,0.8,0.3,2}",
        "LG+C60+G",
        "HKY{3}+G{0.5}",
        "TIM2{2,3,4}+F{0.1,0.2,0.3,0.4}",
        "TVMe{2,3,4,5}+I{0.3}",
    ],
)
def test_iqtree_s_likelihoods_and_posteriors(model, tmp_path):
    given = Parameters(subst=model, gamma=0.6 if "C60" in model else None)
    rows = family("hky+g{1}" if given.implied_alphabet() == fastehmm.DNA else "lg+g{1}")
    # It will not hold the lengths under free rates, and overlooks braces after profiles.
    options = ["-asr", "-wsr", *["-blfix"] * ("+R" not in model), *["-a", "0.6"] * ("C60" in model)]
    expected = iqtree(tmp_path, rows, model, *options)
    result = fastehmm.reconstruct(
        rows, tmp_path / "run.treefile", given, keep_lengths=True, missing_ends=False
    )
    assert result.sites.log_likelihoods.sum() == pytest.approx(expected, abs=1e-4)
    if given.invariant:  # IQ-TREE's ancestors are those given that the site is variable
        whole = result.model.substitution_model(result.alphabet)
        variable = whole.with_rates(whole.rates[1:], whole.weights[1:] / (1 - given.invariant))
        result = fastehmm.reconstruct(
            rows, result.history.tree, Parameters(subst=variable), keep_lengths=True
        )
    compared = 0
    for node, column, _, *shares in table(tmp_path / "run.state"):
        if result.presence(node)[int(column) - 1] > 1e-4:
            found = result.residues(node)[int(column) - 1]
            assert found == pytest.approx(np.array(shares, float), abs=1e-5)
            compared += 1
    assert compared > 500
    if model in ("Q.pfam+G8{1.3}", "HKY{3}+G{0.5}"):
        rates = [float(line[1]) for line in table(tmp_path / "run.rate")]
        assert result.sites.rates == pytest.approx(rates, abs=1e-5)


@needs_iqtree
@pytest.mark.parametrize("model", ["JTT+F+I+G", "LG+R2", "VT", "LG+C10+F", "TN+F+I+R2", "K2P+G"])
def test_iqtree_s_report_is_its_model_and_our_fit_is_as_good(model, tmp_path):
    given = Parameters(subst=model.replace("VT", "VT+E"))
    rows = family("hky+g{1}" if given.implied_alphabet() == fastehmm.DNA else "lg+g{1}", length=80)
    expected, tree = iqtree(tmp_path, rows, model), tmp_path / "run.treefile"
    reported = fastehmm.read_model(tmp_path / "run.iqtree")
    assert total(rows, tree, reported) == pytest.approx(expected, abs=0.02)  # it prints four digits
    fitted = fastehmm.fit(rows, tree, given, keep_lengths=True, missing_ends=False, beam=10).model
    assert total(rows, tree, fitted) > expected - 0.01


CODEML = "seqfile = in.phy; treefile = in.nwk; outfile = out; seqtype = 1; fix_blength = 2; "


def codeml(folder, rows, settings, values=None):
    """Its output. Its lengths are per codon."""
    width = len(next(iter(rows.values())))
    lines = [f"{len(rows)} {width}", *(f"{name}  {row}" for name, row in rows.items())]
    (folder / "in.phy").write_text("\n".join(lines) + "\n")
    unnamed = re.sub(r"\)[a-z]", ")", TREE)
    longer = re.sub(r"[0-9.]+", lambda length: f"{3 * float(length[0]):.2f}", unnamed)
    (folder / "in.nwk").write_text(f"{len(rows)} 1\n{longer}\n")
    (folder / "codeml.ctl").write_text(f"{CODEML}model = 0; {settings}; ".replace("; ", "\n"))
    if values:
        (folder / "in.codeml").write_text(" ".join(map(str, [-1, *values])) + "\n")
    subprocess.run("codeml", cwd=folder, check=True, input=b"\n", capture_output=True, timeout=60)
    return float(re.search(r"lnL.*: +(-[0-9.]+)", (folder / "out").read_text())[1])


@cache
def genes(code=1):
    """Without gaps, whose codons codeml counts in a way of its own."""
    model = Parameters(indel="affine", ins_rate=0, del_rate=0, omega=[0.05, 1.2], genetic_code=code)
    return fastehmm.simulate(TREE, model, length=100).history.leaves()


@needs_codeml
@pytest.mark.parametrize(
    ("subst", "code", "settings"),
    [
        ("gy94", 1, "CodonFreq = 2"),
        ("gy94+f1x4", 2, "CodonFreq = 1; icode = 1"),
        ("gy94+fq", 1, "CodonFreq = 0"),
        ("gy94+f", 1, "CodonFreq = 3"),
        ("mg94", 1, "CodonFreq = 5"),
    ],
)
def test_codeml_s_one_omega(subst, code, settings, tmp_path):
    fixed = "; NSsites = 0; fix_kappa = 1; kappa = 2.5; fix_omega = 1; omega = 0.4"
    expected = codeml(tmp_path, genes(code), settings + fixed)
    model = Parameters(subst=subst, kappa=2.5, omega=0.4, genetic_code=code)
    assert total(genes(code), TREE, model) == pytest.approx(expected, abs=1e-5)


@needs_codeml
def test_codeml_s_classes_of_omega(tmp_path):
    settings = "CodonFreq = 2; NSsites = 3; ncatG = 3; fix_kappa = 0; kappa = 2; omega = 0.4"
    expected = codeml(tmp_path, genes(), settings, [2.5, 0.5, 0.3, 0.05, 0.5, 1.8])
    model = Parameters(kappa=2.5, omega=[0.05, 0.5, 1.8], omega_weights=[0.5, 0.3, 0.2])
    sites = fastehmm.score(genes(), TREE, model).sites
    assert sites.log_likelihoods.sum() == pytest.approx(expected, abs=1e-5)
    lines = re.findall(
        r"^ +[0-9]+ [A-Z] +([0-9. ]+)\( *[123]\)", (tmp_path / "rst").read_text(), re.M
    )
    np.testing.assert_allclose(sites.components, np.loadtxt(lines[:100]), atol=1e-5)
