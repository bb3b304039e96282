"""Each way to install gives a whole package, in a fresh environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PYTHON = [sys.executable, "-Im"]
MISSING_EXTRAS = {
    "dask": "fastehmm align examples/seqs.fa -o many --scheduler tcp://127.0.0.1:1",
    "testing": "python -c 'import fastehmm.testing.strategies'",
    "tracking": "fastehmm benchmarks compare examples/tracked_project/speed.py",
    "plot": "python -c 'from fastehmm.tracking.plot import Path, plot; plot([], Path(\"a.svg\"))'",
}


def tracked(*folders):
    listed = subprocess.check_output(["git", "ls-files", "-z", *folders], cwd=ROOT, text=True)
    return set(listed.split("\0")[:-1])


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    """From a copy, as a list of files left by an earlier build could fill a gap in MANIFEST.in."""
    folder = tmp_path_factory.mktemp("source")
    for name in tracked():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    subprocess.run([*PYTHON, "build", "--sdist"], cwd=folder, check=True)
    return next(folder.glob("dist/*.tar.gz"))


@pytest.fixture(scope="module", params=["wheel", "sdist", "git"])
def shell(request, sdist, tmp_path_factory):
    """Runs a line beside a copy of the examples, with only this install on the path."""
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+{ROOT.as_uri()}" if request.param == "git" else sdist
    if request.param == "wheel":
        subprocess.run([*PYTHON, "pip", "wheel", "-q", "--no-deps", sdist], cwd=folder, check=True)
        (source,) = folder.glob("*.whl")
    subprocess.run([*PYTHON, "venv", folder / "env"], check=True)
    install = ["install", "-q", "--no-compile", "--no-cache-dir", source]
    subprocess.run([folder / "env/bin/pip", *install], check=True)
    shutil.copytree(ROOT / "examples", folder / "examples")
    variables = {"PATH": f"{folder / 'env/bin'}{os.pathsep}{os.defpath}", "PYTHONWARNINGS": "error"}

    def run(line, status=0):
        done = subprocess.run(
            line, shell=True, cwd=folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_the_sdist_has_every_source_and_nothing_built(sdist):
    with tarfile.open(sdist) as archive:
        names = {member.name.partition("/")[2] for member in archive if member.isfile()}
    made = {name for name in names if re.match(r"PKG-INFO|setup\.cfg|.*\.egg-info/", name)}
    assert names - made == {name for name in tracked() if not name.startswith(".")}


def test_the_first_command(shell):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert shell(re.search(r"&& \.venv/bin/(fastehmm .*)", readme)[1] + " 2>&1")


def test_stubs_declarations_data_and_licence_are_there(shell):
    listed = {line.strip() for line in shell("pip show --files fastehmm").splitlines()}
    wanted = {name for name in tracked("fastehmm") if not name.endswith((".pyx", ".pxi"))}
    wanted |= {f"fastehmm/{name}" for name in tracked("reference")}
    assert {"fastehmm/py.typed", "fastehmm/capi.pxd", "fastehmm/capi.pyi"} <= wanted
    assert wanted - listed == set()
    assert any(name.endswith("licenses/LICENSE") for name in listed)
    assert "(-1, 0)" in shell(
        "python -c 'import fastehmm.reference as r; print(r.Tree([-1, 0]).parents)'"
    )


def test_each_missing_extra_gives_its_install_command(shell):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert MISSING_EXTRAS.keys() == project["optional-dependencies"].keys()
    for extra, line in MISSING_EXTRAS.items():
        assert shell(line, status=1).endswith(f"pip install 'fastehmm[{extra}]'\n")
