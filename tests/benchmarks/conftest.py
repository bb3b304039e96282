"""Prints each benchmark as a ratio to its baseline from the same run. No speed is asserted."""

import pytest

COMPARISONS = pytest.StashKey[dict]()
FIGURES = pytest.StashKey[list]()


@pytest.fixture(params=["ours", "baseline"])
def side(request):
    return request.param


@pytest.fixture
def compare(request, benchmark, side):
    """Time one side of a comparison. `target` is the least speed-up that we aim for.

    `work` is each side's amount of work, where the two differ.
    """

    def run(title, ours, baseline, target, work=(1, 1), rounds=None):
        benchmark.group = title
        function, amount = (ours, work[0]) if side == "ours" else (baseline, work[1])
        result = benchmark.pedantic(function, rounds=rounds) if rounds else benchmark(function)
        if benchmark.stats:
            times = request.config.stash.setdefault(COMPARISONS, {}).setdefault(title, {})
            times.update({side: benchmark.stats.stats.min / amount, "target": target})
        return result

    return run


@pytest.fixture
def figure(request):
    """Add a line to the summary."""
    return request.config.stash.setdefault(FIGURES, []).append


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:6.3g} {unit:2}"
    return f"{seconds / 1e-9:6.3g} ns"


def pytest_terminal_summary(terminalreporter, config):
    lines = []
    for title, times in config.stash.get(COMPARISONS, {}).items():
        if {"ours", "baseline"} <= times.keys():
            ratio, target = times["baseline"] / times["ours"], times["target"]
            lines.append(
                f"{duration(times['ours'])} {duration(times['baseline'])} {ratio:9.2f}x "
                f"{target:7.2f}x {'     ' if ratio >= target else 'SHORT'} {title}"
            )
    header = ["     ours  baseline   speed-up   target"] * bool(lines)
    if lines := [*header, *lines, *config.stash.get(FIGURES, [])]:
        terminalreporter.section("side by side")
        terminalreporter.line("\n".join(lines))
