"""The history of saved comparisons as a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..io.output import replacing
from ..system.extras import require_extra
from .history import Record

FORMATS = (".svg", ".png", ".pdf")
_COLUMNS = 3
_MOST_TICKS = 12


def plot(records: Sequence[Record], path: Path) -> None:
    """A panel for each benchmark, with a line for each processor and Python."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: the name must end in one of {', '.join(FORMATS)}")
    require_extra("plot", "matplotlib")
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(v.name for record in records for v in record.benchmarks))
    columns = min(_COLUMNS, len(names)) or 1
    rows = -(-len(names) // columns) or 1
    with rc_context({"text.parse_math": False, "svg.fonttype": "none", "font.size": 8}):
        figure = Figure((max(4 * columns, 6), 2.6 * rows + 0.8), layout="constrained")
        legend: dict[str, Any] = {}
        for place, name in enumerate(names, 1):
            axes = figure.add_subplot(rows, columns, place)
            _draw(axes, name, records)
            handles, labels = axes.get_legend_handles_labels()
            legend |= dict(zip(labels, handles, strict=True))
        figure.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=2)
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix.lower()[1:])


def _machine(record: Record) -> str:
    return f"{record.hardware['processor']}, {record.hardware['python']}"


def _draw(axes: Any, name: str, records: Sequence[Record]) -> None:
    from matplotlib.ticker import EngFormatter

    points = [(x, v) for x, r in enumerate(records) for v in r.benchmarks if v.name == name]
    for colour, machine in enumerate(dict.fromkeys(map(_machine, records))):
        own = [(x, v.head_seconds) for x, v in points if _machine(records[x]) == machine]
        if own:
            axes.plot(*zip(*own, strict=True), "o-", color=f"C{colour}", label=machine)
    bases = [(x, v.base_seconds) for x, v in points]
    axes.plot(*zip(*bases, strict=True), "k_", markersize=12, label="the base in the same run")
    if slower := [(x, v.head_seconds) for x, v in points if v.slower]:
        axes.plot(*zip(*slower, strict=True), "rx", markersize=12, label="confirmed slowdown")
    ticks = range(len(records))[:: -(-len(records) // _MOST_TICKS)]
    axes.set_xticks(ticks, [records[x].head[:7] + "+" * bool(records[x].changed) for x in ticks])
    axes.tick_params("x", labelrotation=90)
    axes.set(title=name.rpartition("/")[2], xlim=(-0.5, len(records) - 0.5))
    axes.set_ylim(0, 1.15 * max(max(v.base_seconds, v.head_seconds) for _, v in points))
    axes.yaxis.set_major_formatter(EngFormatter("s"))
