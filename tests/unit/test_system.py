"""What the process may use, read from mock control groups, and the hold on BLAS."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from fastehmm.system import cgroups, limits, threads
from fastehmm.system.blas import ONE_THREAD

JOB = "slurm/uid_1/job_7"
UNLIMITED = 9223372036854771712
V1 = [("/", "memory", "cgroup", "rw,memory"), ("/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct")]
V2 = [("/", "all", "cgroup2", "rw,nsdelegate")]

# name: the process's groups, the mounts, the groups' files, and the bytes and processors
MACHINES = {
    "systemd, version 2": (
        "0::/user.slice/run:1.scope",
        V2,
        {
            "all/user.slice/memory.max": "max",
            "all/user.slice/cpu.max": "max 100000",
            "all/user.slice/run:1.scope/memory.max": 6000,
            "all/user.slice/run:1.scope/memory.high": 4000,
            "all/user.slice/run:1.scope/cpu.max": "250000 100000",
            "all/user.slice/other.scope/memory.max": 10,
        },
        (4000, 3),
    ),
    "Slurm, version 2, with the limits on an ancestor": (
        f"0::/{JOB}/step_0/task_0",
        V2,
        {
            f"all/{JOB}/memory.max": 8000,
            f"all/{JOB}/cpu.max": "10000 100000",
            f"all/{JOB}/step_0/memory.max": 9000,
            f"all/{JOB}/step_0/task_0/memory.max": "max",
        },
        (8000, 1),
    ),
    "Slurm, version 1, beside an idle version 2": (
        f"5:cpuset:/small\n4:memory:/{JOB}/step_0\n3:cpu,cpuacct:/{JOB}\n0::/",
        [*V1, *V2, ("/", "cpuset", "cgroup", "rw,cpuset")],
        {
            "memory/memory.limit_in_bytes": UNLIMITED,
            f"memory/{JOB}/memory.limit_in_bytes": 2000,
            f"memory/{JOB}/step_0/memory.limit_in_bytes": UNLIMITED,
            "cpu,cpuacct/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            f"cpu,cpuacct/{JOB}/cpu.cfs_quota_us": 200000,
            f"cpu,cpuacct/{JOB}/cpu.cfs_period_us": 50000,
        },
        (2000, 4),
    ),
    "a container that has only its own part mounted": (
        "4:memory:/docker/abc",
        [("/docker/abc", r"my\040groups", "cgroup", "rw,memory")],
        {"my groups/memory.limit_in_bytes": 3000},
        (3000, 16),
    ),
    "a container with a namespace, and a quota above its affinity": (
        "0::/",
        V2,
        {"all/memory.max": 5000, "all/cpu.max": "3200000 100000"},
        (5000, 16),
    ),
}


@pytest.fixture(autouse=True)
def _a_mock_process(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "PROCESS", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)


def available():
    return limits._installed_memory.__wrapped__(), threads.processors.__wrapped__()


@pytest.mark.skipif(sys.platform == "win32", reason="has no control groups")
@pytest.mark.parametrize("machine", MACHINES)
def test_control_groups(machine, tmp_path):
    groups, mounts, files, expected = MACHINES[machine]
    unbound = available()
    assert unbound[0] > 10**8
    assert unbound[1] == 16
    lines = ["22 1 8:1 / / rw - ext4 /dev/sda1 rw"]
    for root, folder, kind, options in mounts:
        lines.append(f"30 22 0:26 {root} {tmp_path}/{folder} rw shared:4 - {kind} none {options}")
    for name, text in {"cgroup": groups, "mountinfo": "\n".join(lines), **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert available() == expected


def test_windows(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2**37))
    monkeypatch.setattr(psutil, "Process", lambda: SimpleNamespace(cpu_affinity=lambda: [0, 2, 5]))
    for module in (limits, threads):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    assert available() == (2**37, 3)


HOLDS = """
import json, numpy, threadpoolctl, fastehmm
from fastehmm.system.blas import one_blas_thread

def counts():
    return [e["num_threads"] for e in threadpoolctl.threadpool_info() if e["user_api"] == "blas"]

with one_blas_thread():
    fastehmm.pair_distances([("ACGT", "ACGA")])
    first = counts()
threadpoolctl.threadpool_limits(2, "blas")
before = counts()
with one_blas_thread():
    second = counts()
print(json.dumps([first, second, before, counts()]))
"""


def test_scipy_is_held_though_it_is_imported_late():
    settings = os.environ | dict.fromkeys(ONE_THREAD, "2")
    output = subprocess.check_output([sys.executable, "-c", HOLDS], env=settings)
    first, second, before, after = json.loads(output)
    assert first == second == [1] * len(before)
    assert after == before
    assert len(before) > 1
