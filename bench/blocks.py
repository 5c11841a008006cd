"""Finds the bodies of functions and other blocks in real code."""

from dataclasses import dataclass

from tree_sitter import Node

from indexers import language_of

_BODY_TYPES = ("block", "statement_block", "compound_statement")


@dataclass(frozen=True)
class Body:
    # The lines inside it, without its docstring or its braces.
    rows: range
    is_function: bool


def bodies_in(path: str, text: str) -> list[Body]:
    language = language_of(path, None)
    if language is None:
        return []
    lines = text.split("\n")
    found = []
    pending = [language.parse(text.encode()).root_node]
    while pending:
        node = pending.pop()
        pending += node.named_children
        if node.type in _BODY_TYPES and (body := _body(node, lines)):
            found.append(body)
    return sorted(found, key=lambda body: body.rows.start)


def _body(node: Node, lines: list[str]) -> Body | None:
    assert node.parent
    inside = node.named_children
    if inside and inside[0].text and inside[0].text.startswith(b'"""'):
        inside = inside[1:]
    if not inside or "class" in node.parent.type:
        return None
    first, last = inside[0].start_point, inside[-1].end_point
    # Go's statement lists end with their newline.
    last_row = last.row if lines[last.row][: last.column].strip() else last.row - 1
    shares_a_line = lines[first.row][: first.column].strip() or (
        node.children[-1].type == "}" and node.end_point.row == last_row
    )
    if shares_a_line:
        return None
    is_function = any(word in node.parent.type for word in ("function", "method", "constructor"))
    return Body(range(first.row, last_row + 1), is_function)
