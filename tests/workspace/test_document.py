"""An editor's changes, against a plain model of what LSP says that they do."""

import math
import random
import re
from types import SimpleNamespace

import pytest

from completion.workspace import rope
from completion.workspace.document import Document, Edit, Position

CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def span(start, end):
    return SimpleNamespace(start=start, end=end)


def plain_offset(text, position, encoding):
    codec, unit = CODECS[encoding]
    starts = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))]
    if position.line >= len(starts):
        return len(text)
    offset, left = starts[position.line], position.character
    while offset < len(text) and text[offset] not in "\r\n":
        left -= len(text[offset].encode(codec)) // unit
        if left < 0:
            break
        offset += 1
    return offset


@pytest.mark.parametrize("encoding", CODECS)
@pytest.mark.parametrize("seed", range(20))
def test_changes_in_any_order_give_what_one_at_a_time_gives(monkeypatch, seed, encoding):
    # Small leaves put line ends and emoji across every kind of boundary.
    monkeypatch.setattr(rope, "_LEAF_CHARS", 1 + seed % 4)
    chance = random.Random(seed)

    def some_text(most):
        return "".join(chance.choices("abé🙂\r\n\n\f", k=chance.randrange(most)))

    def some_position():
        return Position(chance.randrange(20), chance.randrange(7))

    text = some_text(60)
    document = Document(text, "", 0, encoding)
    for _ in range(20):
        before, changes = text, []
        for _ in range(chance.randrange(6)):
            new = some_text(12)
            if chance.random() < 0.05:
                changes.append((None, text := text[:9] + new + text[15:]))
                continue
            first = some_position()
            ends = first, Position(first.line + chance.randrange(2), chance.randrange(7))
            start, end = sorted(plain_offset(text, each, encoding) for each in ends)
            text = text[:start] + new + text[end:]
            changes.append((span(*ends), new))
        update = document.prepare(changes)
        assert document.text == before
        document.commit(update)
        assert document.text == text
        for edit in update.edits:
            assert before[edit.start : edit.end] == edit.removed
            before = before[: edit.start] + edit.inserted + before[edit.end :]
        assert before == text
        position = some_position()
        offset = plain_offset(text, position, encoding)
        assert document.offset(position) == offset
        assert document.clamped(position) == document.position(offset)


@pytest.mark.parametrize("eol", ["\r\n", ""])
@pytest.mark.parametrize("order", ["ascending", "descending", "random", "first", "last"])
def test_the_text_that_an_edit_handles_does_not_grow_with_the_file(monkeypatch, order, eol):
    n_edits, piece = 2000, f"total = price('🙂'){eol}"
    places = {"first": [0] * n_edits, "last": [10**6] * n_edits}.get(order, [*range(n_edits)])
    if order == "descending":
        places.reverse()
    elif order == "random":
        random.Random(0).shuffle(places)
    positions = [Position(at, 0) if eol else Position(0, at * len(piece)) for at in places]
    widths, width = [], rope.Encoding.width
    monkeypatch.setattr(
        rope.Encoding, "width", lambda self, text: widths.append(len(text)) or width(self, text)
    )
    document = Document(piece * n_edits, "", 0, "utf-16")
    update = document.prepare((span(at, at), piece) for at in positions)

    def depth(node):
        return 1 + max(depth(node.left), depth(node.right)) if isinstance(node, rope.Branch) else 0

    assert len(update.text) == 2 * n_edits * len(piece)
    assert sum(widths) < n_edits * 3 * 512
    assert depth(update.rope) <= 2.5 * math.log2(update.rope.n_leaves)


def test_edited_lines_follow_the_text_and_leave_out_a_paste():
    document = Document("a\nb\nc\n", "", 0, "utf-16")
    document.apply(Edit(4, "", "x"))
    document.apply(Edit(0, "", "pasted\n" * 200))
    assert document.edited_lines() == {202}
