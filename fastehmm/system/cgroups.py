"""The limits that Linux puts on this process's control groups, as Slurm, systemd and Docker do.

A group is bound by each of its ancestors too. loky and Dask read the root group or the
process's own, and psutil reads none.
"""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")


def memory_limits() -> Iterator[int]:
    """In bytes. Past memory.high a process is not killed, but it all but stops."""
    for group in _groups("memory"):
        yield from _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")


def processor_quotas() -> Iterator[float]:
    """In processors."""
    for group in _groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                yield quota / period


def _groups(controller: str) -> Iterator[Path]:
    """The folders of the process's groups and of their ancestors, in version 1 and version 2."""
    own = {}
    for line in _text(PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    mounts = r"^(?:\S+ ){3}(\S+) (\S+) .* - (cgroup2?) \S* (\S+)$"
    for root, folder, kind, options in re.findall(mounts, _text(PROCESS / "mountinfo"), re.M):
        if kind in own and (kind == "cgroup2" or controller in options.split(",")):
            # A container may have only its own part of the hierarchy mounted.
            root = _unescaped(root)
            for group in (own[kind], *own[kind].parents):
                if group.is_relative_to(root):
                    yield Path(_unescaped(folder), group.relative_to(root))


def _numbers(group: Path, *names: str) -> list[int]:
    """Without "max" and -1, which mean no limit."""
    return [int(word) for name in names for word in _text(group / name).split() if word.isdigit()]


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape")
    except OSError:  # another system, or a controller that this group does not use
        return ""
