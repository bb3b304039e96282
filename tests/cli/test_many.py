"""Many simulated families at once: from Python and the command, here and on a Dask cluster."""

import asyncio
import gzip
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastehmm
from fastehmm import InputError, Parameters, align_many
from fastehmm.executors import Cluster
from fastehmm.io.collection import family_names
from fastehmm.io.results import is_whole
from fastehmm.system.blas import one_blas_thread
from support.command import refusal_of, result_of, run

TREE = "((a:0.1,b:0.1):0.1,c:0.2);"
VALUES = {"indel": "tkf91", "ins_rate": 0.04, "del_rate": 0.05, "subst": "jc69"}
MODEL = Parameters(**VALUES)
OPTIONS = [f"--{key.replace('_', '-')}={value}" for key, value in VALUES.items()]
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
LOCAL["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health page, on any port


def simulated(path, length=20):
    rows = fastehmm.simulate(TREE, MODEL, seed=length, length=length).history.leaves()
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f">{n} x\n{row.replace('-', '')}\n" for n, row in rows.items()))
    return path


def files_of(folder):
    """Without the summary's fingerprint and checksums."""
    mark = re.compile(rb',\n  "fingerprint": "\w+",\n  "checksums": \{[^}]+\}')
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): mark.sub(b"", path.read_bytes()) for path in paths}


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Inline(Executor):
    def submit(self, fn):
        future = Future()
        future.set_result(fn())
        return future


def here(families, model=MODEL, **options):
    return align_many(families, "out", model, executor=Inline(), **options)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tree.nwk").write_text(TREE)


@pytest.fixture
def inline(monkeypatch):
    """Spares the command the start of processes."""
    monkeypatch.setattr("fastehmm.api.many.Processes.submit", Inline.submit)


def test_the_command_matches_single_runs_and_survives_bad_families():
    good = [simulated("a/seqs.fa", 20), simulated("b/seqs.fa", 30)]
    Path("=bad\tone.fa").write_text("junk")
    options = ["--seed=3", "--samples=2", "--threads=2"]
    arguments = ["align", good[0], "=bad\tone.fa", "absent.fa", good[1], "-o", "out", *options]
    done = run(*arguments, "--json")
    assert done.exit_code == 1
    assert "2 of 4 families failed" in done.stderr
    assert "'absent' failed: cannot read absent.fa" in done.stderr
    rows = json.loads(done.stdout)["families"]
    assert [row["name"] for row in rows] == ["a_seqs", "=bad\tone", "absent", "b_seqs"]
    assert [row["status"] for row in rows] == ["done", "failed", "failed", "done"]
    assert rows[1]["message"].startswith("=bad\tone.fa: line 1 starts no FASTA")
    assert sorted(os.listdir("out")) == ["a_seqs", "b_seqs"]
    for path in good:
        assert result_of("align", path, "-o", "one", *options)["leaves"] == 3
        assert files_of("one") == files_of(f"out/{path.parent}_seqs")


@pytest.mark.usefixtures("inline")
def test_the_table_keeps_names_as_text():
    simulated("in/=a\tb.fa")
    lines = run("align", "in", "-o", "out", *OPTIONS).stdout.splitlines()
    assert lines == [
        "families\tname\tstatus\tsequences\tdirectory\tmessage",
        'families\t"\'=a\tb"\tdone\t"in/=a\tb.fa"\t"out/=a\tb"\t',
        *("done\t1", "skipped\t0", "failed\t0"),
    ]


def test_a_rerun_skips_only_what_is_the_same_and_whole(monkeypatch):
    path, options = simulated("x.fa"), {"tree": "tree.nwk", "samples": 1}

    def is_redone_once():
        return statuses(here([path], **options) + here([path], **options)) == ["done", "skipped"]

    assert is_redone_once()
    for name in ("report.html", "columns.tsv", "samples/1.fa"):
        Path("out/x", name).unlink()
        assert is_redone_once()
    for change in (
        {"samples": 0},
        {"seed": 1},
        {"model": Parameters(indel=fastehmm.TKF91(0.04, 0.05), subst="jc69")},
        {"model": Parameters(indel=fastehmm.TKF91(0.03, 0.05), subst="jc69")},
    ):
        options |= change
        assert is_redone_once()
    assert not Path("out/x/samples").exists()
    for change in (
        lambda: simulated(path, 21),
        lambda: Path("tree.nwk").write_text(TREE.replace("0.2", "0.3")),
        lambda: Path("out/x/summary.json").write_text("[]"),
    ):
        change()
        assert is_redone_once()
    Path("x.fa.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert statuses(here(["x.fa.gz"], **options)) == ["skipped"]
    monkeypatch.setattr("fastehmm.api.job.__version__", "9")
    (outcome,) = here([path], **options)  # redone, by what now looks like another version
    assert outcome.message.startswith("the worker has fastehmm 9")


def test_a_rerun_mends_any_file_that_was_emptied_cut_or_changed():
    path, folder = simulated("x.fa"), Path("out/x")
    here([path], tree=TREE, samples=1)
    saved = {file: file.read_bytes() for file in folder.rglob("*.*")}
    assert len(saved) == 15
    for file, data in saved.items():
        for damaged in (b"", data[:-1], data.replace(b"a", b"c", 1), data.replace(b"3", b"4", 1)):
            file.write_bytes(damaged)
            assert is_whole(folder) == (damaged == data), file
        file.write_bytes(data)
    (folder / "notes.txt").write_text("mine")
    assert statuses(here([path], tree=TREE, samples=1)) == ["skipped"]

    figures = json.loads(saved[folder / "summary.json"])
    del figures["checksums"]  # as in a directory of version 0.1.0
    for name, text in (("history.fa", ""), ("summary.json", json.dumps(figures))):
        (folder / name).write_text(text)
        assert statuses(here([path], tree=TREE, samples=1)) == ["done"]
        assert {file: file.read_bytes() for file in saved} == saved


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("x.fa y.v2.fasta.gz ...fa", "x y.v2 ...fa"),
        ("a/x.fa b/x.fa a_x.fa", "top_a_x b_x top_a_x"),
        ("p/a/x.fa q/a/x.fa b/x.fa", "p_a_x q_a_x b_x"),
        ("x.fa x.sto", "x.fa x.sto"),
        ("a/x.fa b/X.fa y.fa Y.fa", "a_x b_X y Y"),
    ],
)
def test_names_do_not_depend_on_order(paths, names):
    paths, names = [Path("/top", path) for path in paths.split()], names.split()
    if len(set(names)) < len(names):
        with pytest.raises(InputError, match="are both named 'top_a_x'"):
            family_names(paths)
    else:
        assert family_names(paths) == family_names(paths[::-1])[::-1] == names


@pytest.mark.usefixtures("inline")
def test_ways_to_give_trees():
    for name, length in (("x", 0.3), ("y", 0.4)):
        simulated(f"in/{name}.fa")
        Path(f"in/{name}.nwk").write_text(TREE.replace("0.2", str(length)))

    def lengths(*arguments):
        result_of("align", *arguments, "-o", "out", *OPTIONS)
        trees = [fastehmm.read_tree(f"out/{name}/tree.nwk") for name in "xy"]
        return [tree.labels[tree.names.index("c")] for tree in trees]

    assert lengths("in", "--tree=in") == [0.3, 0.4]
    assert lengths("in", "--tree=tree.nwk") == [0.2, 0.2]
    assert lengths("in", "--tree={dir}/{stem}.nwk") == [0.3, 0.4]
    assert lengths("in/x.fa", "in/y.fa", "--tree=in/y.nwk", "--tree=in/x.nwk") == [0.4, 0.3]
    assert not result_of("align", "in/x.fa", "--tree=in", "-o", "one", *OPTIONS)["tree_estimated"]
    Path("in/x.nwk").rename("in/y.tree")
    missing, several = here("in", tree="in")
    assert "in has no tree named x.nwk" in missing.message
    assert "several trees match" in several.message


def test_an_input_is_not_overwritten():
    path = simulated("out/x/alignment.fa")
    before = path.read_bytes()
    (outcome,) = here({"x": (path, TREE)})
    assert "would overwrite the input" in outcome.message
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("x.fa ./x.fa", "given twice"),
        ("x.fa -", "standard input"),
        (".", "no file in . ends in"),
        ("x.fa y.fa z.fa --tree=a --tree=b", "2 trees for 3 inputs"),
        ("x.fa y.fa --tree=absent.nwk", "cannot read absent.nwk"),
        ("x.fa y.fa -o tree.nwk", "cannot save results"),
    ],
)
def test_what_is_refused_before_any_work(arguments, message):
    assert message in refusal_of("align", "-o", "out", *arguments.split())
    assert not Path("out").exists()


def test_bad_arguments():
    assert align_many([], "out") == []
    for families in (3, [3], {"../x": "x.fa"}, {"..": "x.fa"}):
        with pytest.raises(InputError):
            align_many(families, "out")
    for options in ({"workers": 0}, {"seed": -1}, {"executor": 4}, {"model": "lg"}):
        with pytest.raises(fastehmm.EHMMError, match=next(iter(options))):
            align_many(["x.fa"], "out", **options)


def test_largest_first_and_few_in_flight():
    paths = [simulated(f"{length}.fa", length) for length in (10, 40, 20, 50, 30)]
    submitted, settled, shares = [], [], []

    class Watched(ThreadPoolExecutor):
        def submit(self, fn):
            submitted.append(fn.__self__.source)
            assert len(submitted) - len(settled) <= 2
            return super().submit(fn)

    with Watched(2) as pool:
        reports = {"progress": shares.append, "on_outcome": settled.append}
        outcomes = align_many(paths, "out", MODEL, executor=pool, workers=1, **reports)
    assert submitted == ["50.fa", "40.fa", "30.fa", "20.fa", "10.fa"]
    assert [(each.sequences, each.status) for each in outcomes] == [(p, "done") for p in paths]
    assert shares == sorted(shares)
    assert shares[-1] == 1
    (refused,) = align_many(paths[:1], "other", executor=pool)
    assert "after shutdown" in refused.message


def test_blas_has_one_thread_until_the_last_holder_leaves():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, "blas"):
        before = threads()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() <= {1}
        assert threads() >= before


def test_a_dying_process_fails_only_its_family():
    caller = os.getpid()

    @dataclass(frozen=True)
    class Deadly(fastehmm.TKF91):
        def _branch(self, length):
            if length == 0.75 and os.getpid() != caller:
                os.kill(os.getpid(), signal.SIGKILL)
            return fastehmm.TKF91._branch(self, length)

    families = [(simulated(f"{n}.fa", 20 + n), TREE) for n in range(3)]
    families[2] = families[2][0], TREE.replace("0.2", "0.75")
    model = Parameters(indel=Deadly(0.04, 0.05), subst="jc69")
    outcomes = align_many(families, "out", model, workers=2)
    assert statuses(outcomes) == ["done", "done", "failed"]
    assert "worker process died" in outcomes[2].message


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_a_stopped_script_leaves_whole_families_and_no_processes(stop):
    simulated("in/slow.fa", 100_000), simulated("in/quick.fa")
    Path("scratch").mkdir()
    Path("unguarded.py").write_text(
        "import fastehmm, signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"fastehmm.align_many('in', 'out', fastehmm.Parameters(**{VALUES}), workers=2, samples=9)"
    )
    with psutil.Popen(
        [sys.executable, "unguarded.py"],
        env=os.environ | {"TMPDIR": os.path.abspath("scratch")},
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as script:
        try:
            wait_until(Path("out/quick/summary.json").exists)
            assert len(script.children()) >= 2
        finally:
            (os.killpg if stop == signal.SIGINT else os.kill)(script.pid, stop)
        _, errors = script.communicate(timeout=30)  # ends once no child holds the pipe
    assert errors.count(b"Traceback") == (stop == signal.SIGINT)
    assert os.listdir("out") == ["quick"]
    assert os.listdir("scratch") == []
    assert statuses(here(["in/quick.fa"], samples=9)) == ["skipped"]


def test_without_dask_or_a_scheduler(monkeypatch):
    monkeypatch.setattr("fastehmm.executors.SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        arguments = "align", "x.fa", "-o", "out", f"--scheduler=127.0.0.1:{unused.getsockname()[1]}"
        assert "cannot reach a Dask scheduler at '127.0.0.1:" in refusal_of(*arguments)
        unused.listen()
        assert "it does not answer" in refusal_of(*arguments)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "pip install 'fastehmm[dask]'" in refusal_of(*arguments)


def test_calls_end_when_the_scheduler_is_lost(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr("distributed.cfexecutor._cascade_future", lambda *futures: None)  # stuck
    with LocalCluster(n_workers=0, **LOCAL) as cluster, Cluster(cluster.scheduler_address) as pool:
        future = pool.submit(abs, 1)
        pool._client.close()  # as it does on failing to reconnect
        assert "lost the scheduler" in str(future.exception(30))
        (outcome,) = align_many([simulated("x.fa")], "out", executor=pool)
    assert "lost the scheduler" in outcome.message


def test_a_cluster_inside_a_running_event_loop():
    from distributed import LocalCluster

    async def as_in_a_notebook(address):
        with Cluster(address) as pool:
            return align_many([simulated("x.fa")], "out", MODEL, executor=pool)

    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOCAL) as cluster:
        assert statuses(asyncio.run(as_in_a_notebook(cluster.scheduler_address))) == ["done"]


def test_a_dask_cluster_that_loses_a_worker_in_each_run(tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    def arm(mark):
        """The first worker to reach its second family is killed in the middle of it."""
        from fastehmm.api import job

        calls = []

        def save(result, folder, format):
            calls.append(folder)
            if len(calls) == 2:
                with suppress(FileExistsError):
                    os.mkdir(mark)
                    os.kill(os.getpid(), signal.SIGKILL)
            fastehmm.save(result, folder, format)

        job.save = save

    # The workers start elsewhere, so the relative paths below mean nothing to them.
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            local_directory=str(tmp_path / "dask"),
            **LOCAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        Path("caller").mkdir()
        monkeypatch.chdir("caller")
        paths = [simulated(f"in/{n}.fa", 20 + n) for n in range(5)]
        here(paths)

        client.run(arm, tmp_path / "first")
        outcomes = align_many(paths, "python", MODEL, executor=client.get_executor())
        assert statuses(outcomes) == ["done"] * 5

        client.wait_for_workers(2)
        client.run(arm, tmp_path / "second")
        address = cluster.scheduler_address
        assert result_of("align", "in", "-o", "cli", "--scheduler", address, *OPTIONS)["done"] == 5
    assert (tmp_path / "first").exists()
    assert (tmp_path / "second").exists()
    assert files_of("python") == files_of("cli") == files_of("out")
