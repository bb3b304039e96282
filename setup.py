"""Builds the Cython kernels. Everything else is in pyproject.toml."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

CHECKED = os.environ.get("FASTEHMM_CHECKED_BUILD") == "1"
WORKERS = os.process_cpu_count() or 1

# Cython's memoryview and function code, which would otherwise be most of every module.
RUNTIME = "fastehmm._cython_runtime"

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "freethreading_compatible": True,
}

FLAGS = ["-O1", "-g1", "-DNO_CLONES"] if CHECKED else ["-O3", "-g0"]
# Without contraction into fused multiply-adds, every processor gives the same bits.
FLAGS += ["-fno-wrapv", "-ffp-contract=off", "-fno-trapping-math"]

# Only modules whose names end so get a processor's flags. Each is imported only where it can run.
VECTOR_FLAGS = {
    "baseline": [],
    "avx2": ["-mavx2"],
    "avx512": ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"],
}
IS_X86 = sys.platform != "win32" and "x86_64" in sysconfig.get_platform()


def flags(module: str) -> list[str]:
    if sys.platform == "win32":
        return []
    # The vector loops meet no infinity, which lets `a > b ? a : b` be one instruction.
    finite = ["-ffinite-math-only", "-fno-signed-zeros"]
    suffix = module.rpartition("_")[2]
    return FLAGS + finite + VECTOR_FLAGS[suffix] if suffix in VECTOR_FLAGS else FLAGS


def extensions() -> Iterator[Extension]:
    yield Extension(RUNTIME, [RUNTIME.replace(".", "/") + ".c"], extra_compile_args=flags(RUNTIME))
    for source in sorted(Path("fastehmm").rglob("*.pyx")):
        if IS_X86 or not source.stem.endswith(("_avx2", "_avx512")):
            yield Extension(
                ".".join(source.with_suffix("").parts),
                [source.as_posix()],
                extra_compile_args=flags(source.stem),
            )


def build_folder(kind: str, *settings: object) -> str:
    """The tools go by dates alone, so they would reuse files that other settings made."""
    return f"build/{kind}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}"


if __name__ == "__main__":  # Cython's worker processes may import this file
    compiler = [os.environ.get(name) for name in ("CC", "CFLAGS", "CPPFLAGS", "LDFLAGS")]
    every_flag = flags("_baseline"), VECTOR_FLAGS
    setup(
        packages=[*find_packages(include=["fastehmm*"]), "fastehmm.reference"],
        package_dir={"fastehmm.reference": "reference"},
        package_data={"": ["py.typed", "*.pyi", "*.pxd", "*.html", "*.css", "*.js", "*.json"]},
        include_package_data=False,
        ext_modules=cythonize(  # type: ignore[no-untyped-call]
            list(extensions()),
            build_dir=build_folder("c", DIRECTIVES),
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=RUNTIME,
            nthreads=WORKERS,
        ),
        options={
            "build": {"build_base": build_folder("objects", DIRECTIVES, every_flag, compiler)},
            "build_ext": {"parallel": str(WORKERS)},
        },
    )
