"""Cuts a definition's header and first doc line out of its source."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from indexers.sketches import sketch_of

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_HEADER_LINES = 24
_MAX_HEADER_CHARS = 1000
_MAX_VALUE_CHARS = 100
_MAX_DOC_CHARS = 120
_MAX_DECORATORS = 3
_MAX_DECORATOR_CHARS = 60
_IDLE_DECORATOR = re.compile(r"@(?:\w+\.)*(?:override|overload|abstractmethod|final|wraps)\b")
_KEYWORDS = re.compile(rb"[\w \t]*(?:module\.exports = )?")
_ANNOTATION_LINES = re.compile(rb"(?:[ \t]*(?:@(?!interface)|#?\[).*\n)+")
_COMMENT = re.compile(r"\s*(?://[/!]?|--+|/\*+|\*/?|#(?![\[a-z!]))(.*)")
_DOCSTRING = re.compile(rb"[rRuU]?(?:\"\"\"|''')\s*([^\n]*?)(?:\"\"\"|'''|\n)")
_MARKUP = re.compile(r"</?summary>|\*/\s*$")


def header_of(
    source: bytes, node: Node, name: Node, body: Node | None, value: Node | None, sketches: bool
) -> str:
    """The definition as written, up to its body and without its own indentation."""
    line_start = source.rfind(b"\n", 0, node.start_byte) + 1
    # Keywords such as `export const` belong to a parent node.
    begins_line = _KEYWORDS.fullmatch(source, line_start, node.start_byte)
    start = line_start if begins_line else node.start_byte
    if annotations := _ANNOTATION_LINES.match(source, start, name.start_byte):
        start = annotations.end()
    if body is not None:
        header = source[start : _end_before(body)]
        # C's `typedef struct { ... } name` has its name at the far end.
        if name.start_byte > body.start_byte:
            header += b" " + source[name.start_byte : name.end_byte]
        return _tidy(header)
    whole = _tidy(source[start : node.end_byte])
    if value is not None and ("\n" in whole or len(whole) > _MAX_VALUE_CHARS):
        shortened = sketch_of(source, value) if sketches else "..."
        return f"{_tidy(source[start : value.start_byte])} {shortened}"
    return whole


def header_up_to(source: bytes, node: Node, last: Node) -> str:
    """The start of a call that defines something, without the options that follow."""
    header = _tidy(source[node.start_byte : last.end_byte])
    return header + ")" * (header.count("(") - header.count(")"))


def props_header(source: bytes, node: Node) -> str:
    """A component's declaration of what it takes: whole if that is short, and else its keys."""
    whole = _tidy(source[node.start_byte : node.end_byte])
    is_short = len(whole) <= 3 * _MAX_VALUE_CHARS or node.type != "pair"
    return whole if is_short else sketch_of(source, node)


def decorators_of(source: bytes, node: Node) -> list[str]:
    """Those that change how a definition is used, as `@property` does."""
    found = [child for child in node.children if child.type == "decorator"]
    before = node.prev_sibling
    while before is not None and (before.is_extra or before.type in ("decorator", "export")):
        if before.type == "decorator":
            found.insert(0, before)
        before = before.prev_sibling
    texts = [source[each.start_byte : each.end_byte].decode(errors="replace") for each in found]
    return [
        text if len(text) <= _MAX_DECORATOR_CHARS and "\n" not in text else _called_briefly(text)
        for text in texts
        if not _IDLE_DECORATOR.match(text)
    ][:_MAX_DECORATORS]


def _called_briefly(decorator: str) -> str:
    return decorator.partition("(")[0][:_MAX_DECORATOR_CHARS] + "(...)"


def comment_above(source: bytes, node: Node) -> str:
    """The first line of the comment that ends just above a definition."""
    end = source.rfind(b"\n", 0, node.start_byte)
    first = ""
    for _ in range(80):
        if end < 0:
            break
        start = source.rfind(b"\n", 0, end)
        line = source[start + 1 : end].decode(errors="replace")
        end = start
        if comment := _COMMENT.match(line):
            words = _MARKUP.sub("", comment[1]).strip()
            if words[:1].isalnum() or words.startswith("`"):
                first = words
        elif first or not line.lstrip().startswith(("@", "#[", "[", "template")):
            break
    return first[:_MAX_DOC_CHARS]


def docstring_in(source: bytes, body: Node) -> str:
    found = _DOCSTRING.match(source, body.start_byte)
    return found[1].decode(errors="replace")[:_MAX_DOC_CHARS].strip(' \\"') if found else ""


def _end_before(body: Node) -> int:
    before = body.prev_sibling
    while before is not None and before.is_extra:
        before = before.prev_sibling
    return before.end_byte if before is not None else body.start_byte


def _tidy(header: bytes) -> str:
    lines = header[: 4 * _MAX_HEADER_CHARS].decode(errors="replace").rstrip().split("\n")
    indent = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    text = "\n".join(line.removeprefix(indent) for line in lines)
    if len(lines) <= _MAX_HEADER_LINES and len(text) <= _MAX_HEADER_CHARS:
        return text
    kept = "\n".join(text[:_MAX_HEADER_CHARS].split("\n")[:_MAX_HEADER_LINES])
    closers = ")" * (kept.count("(") - kept.count(")"))
    colon = ":" if text.endswith(":") else ""
    return f"{kept} ...{closers}{colon}"
