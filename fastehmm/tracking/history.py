"""Saved comparisons: one JSON file each, with the commits and the hardware."""

import json
import os
import platform
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..io.output import replacing
from ..io.text import read_text
from .verdicts import Verdict

FORMAT = "fastehmm-benchmarks"
FORMAT_VERSION = 1


class Record(NamedTuple):
    """`head` is the commit under the working tree, which differed from it if `changed`."""

    time: str
    base: str
    head: str
    changed: bool
    hardware: dict[str, str]
    threshold: float
    benchmarks: list[Verdict]
    left_out: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        benchmarks = [verdict._asdict() for verdict in self.benchmarks]
        header = {"format": FORMAT, "version": FORMAT_VERSION}
        return header | self._asdict() | {"benchmarks": benchmarks}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def hardware() -> dict[str, str]:
    return {
        "processor": _processor() or platform.machine(),
        "processors": str(os.cpu_count()),
        "system": platform.platform(),
        "python": f"{platform.python_implementation()} {platform.python_version()}",
    }


def _processor() -> str:
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, "") or platform.processor()


def save(record: Record, store: Path) -> Path:
    stamp = f"{datetime.fromisoformat(record.time):%Y%m%dT%H%M%S.%f}"
    path = store / "results" / f"{stamp}-{record.head[:10]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(f"{json.dumps(record.as_json(), indent=1, allow_nan=False)}\n".encode())
    return path


def load(store: Path) -> list[Record]:
    """Every saved comparison, the oldest first."""
    paths = sorted((store / "results").glob("*.json"))
    if not paths:
        raise InputError(f"{store} holds no results: run `fastehmm benchmarks compare` first")
    return sorted(map(_read, paths), key=lambda record: record.time)


def _read(path: Path) -> Record:
    text = read_text(path)
    try:
        fields = json.loads(text)
        if fields.pop("format") != FORMAT:
            raise ValueError("it has another format")
        if (version := fields.pop("version")) <= FORMAT_VERSION:
            verdicts = [Verdict(**each) for each in fields.pop("benchmarks")]
            return _checked(Record(**fields, benchmarks=verdicts))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a saved comparison: {error!r}") from None
    raise InputError(f"{path} has format version {version}: upgrade fastehmm to read it")


def _checked(record: Record) -> Record:
    texts = [record.time, record.head, record.hardware["processor"], record.hardware["python"]]
    if not all(isinstance(text, str) for text in (*texts, *(v.name for v in record.benchmarks))):
        raise TypeError("a name is not text")
    if not all(v.base_seconds > 0 and v.head_seconds > 0 for v in record.benchmarks):
        raise ValueError("a time is not above zero")
    return record
