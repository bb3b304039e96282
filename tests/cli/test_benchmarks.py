"""Regression tracking from end to end, on a tiny project in a repository of its own."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fastehmm.tracking import worker
from support.command import refusal_of, run

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

EXAMPLE = Path(__file__).parents[2] / "examples" / "tracked_project"
# The benchmarks sit beside the source, which pytest would import in place of either build.
BENCHMARKS = """
import tiny

def test_kernel(benchmark):
    print("noise on standard output")
    assert benchmark(tiny.kernel) > 0

def test_steady(benchmark):
    assert benchmark.pedantic(sum, args=(range(1000),), rounds=2) > 0

def test_set_up(benchmark):
    def target(fresh):
        return fresh.pop() * tiny.kernel()

    assert benchmark.pedantic(target, setup=lambda: (([1],), {}), rounds=2) > 0

def test_slow_only_around_the_call(benchmark):
    held = []

    def setup():
        assert not held
        held.append(tiny.kernel())

    def teardown(numbers):
        assert held.pop() == tiny.kernel()

    benchmark.pedantic(sum, (range(100),), None, setup, teardown, 2)

def test_new(benchmark):
    benchmark(tiny.new)

def test_broken(benchmark):
    assert benchmark(int) == 1
"""
COMPARE = "benchmarks", "compare", "bench.py", "--no-build-isolation", "--sessions", 1
GROSS = "--threshold", 400


def git(*arguments):
    settings = (
        "-c",
        "user.name=test",
        "-c",
        "user.email=t@example.org",
        "-c",
        "commit.gpgsign=false",
    )
    return subprocess.check_output(["git", *settings, *arguments], text=True).strip()


@pytest.fixture(scope="module")
def slowed(tmp_path_factory):
    """The project, with its kernel 100 times slower than at HEAD, and the first comparison."""
    folder = tmp_path_factory.mktemp("tiny")
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # only for a quicker start
        patch.setenv("PYTEST_ADDOPTS", "-p pytest_benchmark.plugin")
        shutil.copy(EXAMPLE / "pyproject.toml", folder)
        Path("tiny.py").write_text("def kernel(): return sum(range(100))\n")
        git("init", "-q")
        git("add", ".")
        git("commit", "-qm", "Start")
        Path("tiny.py").write_text("def kernel(): return sum(range(10_000))\nnew = int\n")
        Path("bench.py").write_text(BENCHMARKS)
        yield run(*COMPARE, *GROSS, "-k", "not broken")


def test_a_slowdown_is_confirmed_and_fails(slowed):
    assert slowed.exit_code == 1
    verdicts = [line.split()[-2:] for line in slowed.stdout.splitlines()[1:]]
    assert verdicts == [
        ["SLOWER", "bench.py::test_kernel"],
        ["ok", "bench.py::test_steady"],
        ["SLOWER", "bench.py::test_set_up"],
        ["ok", "bench.py::test_slow_only_around_the_call"],
    ]
    assert "timing again: bench.py::test_kernel, bench.py::test_set_up\n" in slowed.stderr
    assert "not compared: bench.py::test_new: on " in slowed.stderr
    assert slowed.stderr.count("building") == 2


def test_a_repeat_builds_nothing_and_is_saved(slowed):
    done = run(*COMPARE, *GROSS, "-k", "steady", "--json")
    assert done.exit_code == 0
    assert "building" not in done.stderr
    result = json.loads(done.stdout)
    assert result["base"] == result["head"] == git("rev-parse", "HEAD")
    assert (result["version"], result["changed"]) == (1, True)
    assert result["hardware"]["processor"]
    assert json.loads(max(Path(".benchmarks/tracking/results").iterdir()).read_text()) == result


def test_what_cannot_be_compared_fails_unless_it_is_accepted(slowed):
    Path("absent.py").write_text("import pytest\npytest.importorskip('no_such_library')\n")
    try:
        arguments = *COMPARE, "absent.py", *GROSS, "-k", "steady or test_new"
        refused, accepted = run(*arguments), run(*arguments, "--allow-uncompared")
    finally:
        Path("absent.py").unlink()
    assert (refused.exit_code, accepted.exit_code) == (1, 0)
    assert "not compared with HEAD: bench.py::test_new, absent.py. " in refused.stderr
    assert "could not import 'no_such_library'" in accepted.stderr


def test_a_broken_benchmark_fails(slowed):
    assert "test_broken fails on the working tree" in refusal_of(*COMPARE, "-k", "broken")


def test_a_comparison_of_nothing_fails(slowed):
    assert "no benchmark ran on both sides" in refusal_of(*COMPARE, "-k", "test_new")


def test_a_worker_ends_with_its_input_and_closes_its_files(tmp_path):
    (tmp_path / "bench.py").write_text("def test_it(benchmark): benchmark(int)")
    command = [sys.executable, "-P", worker.__file__, tmp_path, "bench.py"]
    own = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(command, cwd=tmp_path, env=own, input="", capture_output=True, text=True)
    assert json.loads(done.stdout) == ["bench.py::test_it"]
    assert done.returncode == 0
    assert "Warning" not in done.stderr


def test_an_unknown_revision(slowed):
    assert "cannot find the revision 'nowhere'" in refusal_of(*COMPARE, "--against", "nowhere")


def test_the_plot(slowed, tmp_path):
    pytest.importorskip("matplotlib")
    assert run("benchmarks", "plot", "-o", tmp_path / "history.svg").exit_code == 0
    texts = {
        text.text for text in ElementTree.parse(tmp_path / "history.svg").findall(".//{*}text")
    }
    commit = git("rev-parse", "HEAD")[:7]
    assert {"bench.py::test_kernel", "confirmed slowdown", f"{commit}+"} <= texts
    assert "must end in one of" in refusal_of("benchmarks", "plot", "-o", tmp_path / "history.gif")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "holds no results"),
        ("{", "is not a saved comparison"),
        ('{"format": "fastehmm-benchmarks", "version": 1}', "is not a saved comparison"),
        ('{"format": "fastehmm-benchmarks", "version": 2}', "format version 2"),
    ],
)
def test_bad_results(tmp_path, text, message):
    if text:
        (tmp_path / "results").mkdir()
        (tmp_path / "results" / "saved.json").write_text(text)
    assert message in refusal_of("benchmarks", "plot", "--store", tmp_path)
