"""`fastehmm compose`."""

import math
from pathlib import Path
from typing import Any

import click

from ..api.composites import compose
from ..ehmm import EHMM
from ..ehmm.tree import describe_branch
from ..errors import StateError, brief
from ..io.export import TAPE_WRITERS, export, format_of
from ..io.trees import read_tree
from .options import Shared, shared_options


@click.command("compose")
@click.option("--tree", required=True, metavar="FILE", help="Newick or Nexus, with lengths.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the composite: .npz, .tsv, .dot or .svg; or with its emissions, "
    ".json for Machine Boss or .fst.txt for OpenFst.",
)
@click.option(
    "--observe",
    multiple=True,
    metavar="NODE",
    help="For .json and .fst.txt: the input tape's node, then the output's. [default: the leaves]",
)
@click.option("--count", is_flag=True, help="Only count, even if the matrix would not fit.")
@click.option(
    "--explain",
    nargs=2,
    metavar="SRC DST",
    help="Explain one transition. A state is a name or an index for each branch, as I,M,D.",
)
@shared_options
def command(
    tree: str,
    output: Path | None,
    observe: tuple[str, ...],
    count: bool,
    explain: tuple[str, str] | None,
    **options: Any,
) -> None:
    """Compose one transducer a branch into a single HMM."""
    shared = Shared(**options)
    has_tapes = output is not None and format_of(output) in TAPE_WRITERS
    if observe and not has_tapes:
        raise click.UsageError(f"--observe needs -o with a {' or '.join(TAPE_WRITERS)} file")
    alphabet = shared.model.implied_alphabet()
    ehmm = compose(shared.checked_tree(read_tree(tree)), shared.model.indel_model(alphabet))
    explanation = explain and ehmm.explain(*(_parse_state(ehmm, text) for text in explain))
    if output is not None and has_tapes:
        from ..inference.model import Model

        nodes = [int(n) if n.isdecimal() and n not in ehmm.tree.names else n for n in observe]
        model = Model(ehmm, shared.model.substitution_model(alphabet))
        export(model, output, observed=nodes or None)
    elif output is not None:
        export(ehmm, output)
    elif not (count or explain):
        ehmm.check_matrix_fits()

    if explanation and not shared.as_json:
        click.echo(str(explanation))
        return
    result: dict[str, Any] = {
        "branches": len(ehmm.tree),
        "leaves": len(ehmm.tree.leaves),
        "states": ehmm.count_states(),
        "transitions": ehmm.count_transitions(),
    }
    if explanation:
        log_probability = explanation.log_probability
        result |= {
            "allowed": explanation.allowed,
            "probability": explanation.probability,
            "log_probability": log_probability if math.isfinite(log_probability) else None,
            "factors": explanation.factors._asdict(),
            "forbidden_by": explanation.forbidden_by,
            "nodes": [node._asdict() for node in explanation.nodes],
        }
    shared.report(result)


def _parse_state(ehmm: EHMM, text: str) -> list[int]:
    words = text.strip("()[] ").replace(",", " ").split()
    if len(words) == 1 and len(ehmm.tree) > 1 and not words[0].isdecimal():
        words = list(words[0])  # one letter a branch
    if len(words) != len(ehmm.tree):
        raise StateError(
            f"{brief(text)} has {len(words)} entries: give one a branch, {len(ehmm.tree)}, "
            "in preorder and joined by commas"
        )
    state = []
    for n, (word, transducer) in enumerate(zip(words, ehmm.transducers, strict=True)):
        if word not in transducer.names and not word.isdecimal():
            raise StateError(
                f"{describe_branch(ehmm.tree, n)} has no state {brief(word)}: "
                f"choose from {', '.join(transducer.names)}",
                n,
            )
        state.append(transducer.names.index(word) if word in transducer.names else int(word))
    return state
