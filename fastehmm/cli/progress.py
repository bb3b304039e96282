"""A progress bar that appears only on long runs."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ..history.options import Done

DELAY = 1.0  # seconds


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share of the work that is done."""
    start, bar = time.monotonic(), None

    def report(done: float) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() - start < DELAY:
                return
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
            interval = 0.2 if sys.stderr.isatty() else 10
            bar = stack.enter_context(
                tqdm(desc=title, total=1.0, initial=done, bar_format=layout, mininterval=interval)
            )
        bar.set_description_str(
            f"{title}: {done.stage}" if isinstance(done, Done) else title, False
        )
        bar.update(done - bar.n)

    with ExitStack() as stack:
        yield report
        if bar is not None:
            report(1.0)
