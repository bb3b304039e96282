"""One run of the program: which forms are printed, and in what order."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..io.output import replacing
from . import echo
from .bits import score
from .composite import Acyclic, Composite
from .composition import Composition
from .nesting import nested_name
from .peeling import Peeled, peel


@dataclass(frozen=True)
class Request:
    """`samples` is the number of paths to draw after the Forward sum, or `None` for no sum."""

    branches: bool
    composite: bool
    composite_paths: bool
    acyclic: bool
    simulate: bool
    viterbi: bool
    samples: int | None
    expect: bool
    optimal_accuracy: bool
    seed: int
    dot_file: Path | None
    alignment_file: Path | None

    @property
    def aligns(self) -> bool:
        return self.viterbi or self.samples is not None or self.expect or self.optimal_accuracy


def report(whole: Composition, request: Request) -> Iterator[str]:
    """All that can fail is done, and the files are written, before any text is handed over.

    Inference is imported only where it is needed, as composing alone should start quickly.
    """
    whole = echo.as_echoed(whole)
    if request.simulate:
        from .simulation import simulate

        whole = simulate(whole, request.seed)
    peeled = peel(whole)
    free = peeled.composition
    parts: list[Iterable[str]] = [list(_input_forms(whole, peeled, request))]

    composite = Composite(free) if request.composite or request.dot_file else None
    branch_names = nested_name(free.tree, (branch.name for branch in free.branches))
    transducer_names = nested_name(free.tree, (branch.transducer.name for branch in free.branches))
    name = branch_names if free is whole else transducer_names  # as DART prints it
    if composite and request.composite:
        parts += [[f"(composite-name-format {branch_names})\n"], composite.form(name)]
    if request.acyclic:
        parts.append(Acyclic(free).form(name))
    if request.aligns:
        parts.append(list(_inference_forms(peeled, request)))

    if request.alignment_file:
        from .stockholm import stockholm

        with replacing(request.alignment_file) as file:
            file.write(stockholm(whole).encode())
    if composite and request.dot_file:
        with replacing(request.dot_file) as file:
            composite.write_dot(file)
    return itertools.chain.from_iterable(parts)


def _input_forms(whole: Composition, peeled: Peeled, request: Request) -> Iterator[str]:
    if request.branches:
        yield from echo.definitions(peeled.composition)  # with the singleton, if there is one
        yield from echo.tree_form(whole)
        yield from (f"{text}\n" for text in whole.passed_on)
    if not whole.paths and not any(b.reconstruct or b.old_path is not None for b in whole.branches):
        return
    from . import constraints

    shows_subtrees = request.branches and whole.paths
    if shows_subtrees:
        yield from constraints.subtree_forms(whole, request.composite_paths)
    if whole.is_fully_constrained:
        yield f"\n{score('path-bits', peeled.log_weight)}\n"
    yield from constraints.old_path_score(whole)
    if shows_subtrees:
        yield "\n(peeled-composition"
        yield from echo.tree_form(peeled.composition, 1)
        if peeled.composition.paths:
            yield from constraints.subtree_forms(peeled.composition, False, " ")
        yield f" {score('peeled-bits', peeled.log_weight)}\n)\n"
    yield from constraints.reconstructions(whole, peeled)


def _inference_forms(peeled: Peeled, request: Request) -> Iterator[str]:
    from . import results

    results.check_alignable(peeled.composition)
    if request.viterbi:
        yield from results.viterbi(peeled)
    if request.samples is not None:
        yield from results.forward(peeled, request.samples, request.seed)
    if request.expect:
        yield from results.expected_counts(peeled.composition)
    if request.optimal_accuracy:
        yield from results.optimal_accuracy(peeled.composition)
