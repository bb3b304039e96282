"""Builds examples/cython_caller as a separate package, against the installed fastehmm."""

import atexit
import functools
import importlib.machinery
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import fastehmm

EXAMPLE = Path(__file__).parents[2] / "examples" / "cython_caller"


@functools.cache
def cython_caller():
    pytest.importorskip("Cython")
    scratch = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    folder = shutil.copytree(EXAMPLE, Path(scratch, "caller"))
    # Cython searches sys.path, where an editable install is not.
    environment = os.environ | {"PYTHONPATH": str(Path(fastehmm.__file__).parents[1])}
    environment["CFLAGS"] = f"{os.environ.get('CFLAGS', '')} -O2 -g0"
    command = [sys.executable, "setup.py", "build_ext", "--inplace", "--force"]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    spec = importlib.machinery.PathFinder.find_spec("cython_caller", [str(folder)])
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
