"""How far a line is indented."""

# The width only matters where tabs and spaces are mixed, and such files assume eight.
TAB_WIDTH = 8


def margin(line: str) -> str:
    """The line's leading whitespace."""
    return line[: len(line) - len(line.lstrip(" \t"))]


def indent_of(line: str) -> int:
    leading = margin(line)
    return len(leading.expandtabs(TAB_WIDTH)) if "\t" in leading else len(leading)
