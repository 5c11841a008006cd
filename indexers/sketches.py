"""Shortens a long value so that its shape is left: keys, callees and parameters, but no bodies."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_CHARS = 500
_DEEPEST = 4
# A part this short is kept as it is written.
_SHORT_CHARS = 24
_MAX_PARTS = 400
_LISTS = ("array", "list", "tuple", "set")
_MAX_LIST_ITEMS = 3
_TEXTS = ("string", "template_string", "concatenated_string")
_BODIES = ("statement_block", "class_body", "jsx_element", "jsx_self_closing_element")
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression")


def sketch_of(source: bytes, value: Node) -> str:
    """As deep as fits."""
    for depth in range(_DEEPEST, 0, -1):
        if len(text := _Sketch(source).of(value, depth)) <= _MAX_CHARS:
            return text
    # Even its keys are too many, so the first of them stand for the rest.
    kept = text[:_MAX_CHARS].rpartition(", ")[0]
    return f"{kept}, ... }}" if kept.startswith("{") else "..."


def returned_keys(source: bytes, body: Node) -> str:
    """`{ user, signOut }` for a function that ends by returning such an object."""
    result: Node | None = body
    if body.type == "statement_block":
        statements = [each for each in body.named_children if not each.is_extra]
        is_return = statements and statements[-1].type == "return_statement"
        result = (
            statements[-1].named_child(0) if is_return and statements[-1].named_children else None
        )
    while result is not None and result.type in _WRAPPERS:
        result = result.named_child(0)
    if result is None or result.type != "object":
        return ""
    members = [each for each in result.named_children if not each.is_extra]
    keys = [
        each.child_by_field_name("key") or each.child_by_field_name("name") or each
        for each in members
    ]
    names = [source[key.start_byte : key.end_byte].decode(errors="replace") for key in keys]
    text = ", ".join(name for name in names if len(name) <= 2 * _SHORT_CHARS)
    return f"{{ {text} }}" if 0 < len(text) <= _MAX_CHARS else ""


class _Sketch:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._n_parts = 0

    def of(self, node: Node, depth: int) -> str:
        """`depth` is how many more brackets may be entered."""
        self._n_parts += 1
        written = self._source[node.start_byte : min(node.end_byte, node.start_byte + _MAX_CHARS)]
        is_short = len(written) <= _SHORT_CHARS and b"\n" not in written
        if node.type in _TEXTS and not is_short:
            return '"..."'
        if is_short or not node.child_count:
            return written.decode(errors="replace")
        children = [each for each in node.children if not each.is_extra]
        is_bracketed = bool(children) and children[0].type in ("{", "[", "(")
        if node.type in _BODIES or self._n_parts > _MAX_PARTS or (is_bracketed and not depth):
            return "..."
        if is_bracketed and node.type not in ("arguments", "argument_list", *_WRAPPERS):
            depth -= 1
        text = ""
        for index, child in enumerate(children):
            if index and child.start_byte > children[index - 1].end_byte:
                text += " "
            is_cut = node.type in _LISTS and index > 2 * _MAX_LIST_ITEMS and child.is_named
            if is_cut or len(text) > 2 * _MAX_CHARS:
                return f"{text}...{children[-1].type if is_bracketed else ''}"
            text += self.of(child, depth)
        return text
