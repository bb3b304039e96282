"""Text with the shape of a tree, built without recursion."""

from collections.abc import Iterable, Iterator

from ..ehmm import Tree

_DEEPEST_INDENT = 100  # past this, spaces would be most of the output


def depths(tree: Tree) -> list[int]:
    found = [0]
    for parent in tree.parents[1:]:
        found.append(found[parent] + 1)
    return found


def name_pattern(tree: Tree) -> str:
    """A `%s` for each node: `(%s(%s %s))` for a root with two children."""
    levels = [*depths(tree), 0]
    parts = ["("]
    for n in range(len(tree)):
        rise = levels[n] - levels[n + 1]
        parts.append("%s(" if rise < 0 else "%s" + ")" * rise + " ")
    return "".join(parts)[:-1] + ")"


def nested_name(tree: Tree, names: Iterable[str]) -> str:
    return name_pattern(tree) % tuple(names)


def nested_forms(tree: Tree, fields: Iterable[list[str]], indent: int) -> Iterator[str]:
    """A `(branch ...)` for each node, with one line for each of its fields."""
    levels = [*depths(tree), 0]

    def new_line(level: int) -> str:
        return "\n" + " " * min(indent + level, _DEEPEST_INDENT)

    for n, lines in enumerate(fields):
        yield f"{new_line(levels[n])}(branch {new_line(levels[n] + 1).join(lines)}"
        if not tree.children[n]:
            yield ")"
            yield from (
                new_line(level) + ")" for level in reversed(range(levels[n + 1], levels[n]))
            )
