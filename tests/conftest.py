import os
from pathlib import Path

import pytest
from hypothesis import settings

# A Python started by a test must find the built package, not the source in the working folder.
os.environ["PYTHONSAFEPATH"] = "1"
# pytest's own filter stops at this process. `python -I` ignores this too, and needs `-Werror`.
os.environ["PYTHONWARNINGS"] = "error"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--large", action="store_true", help="run the cases that take minutes")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout; tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder")
    return folder
