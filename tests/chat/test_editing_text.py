import pytest
from hypothesis import given
from hypothesis import strategies as st

from completion.chat.editing.indentation import indented_like, without_margin
from completion.chat.fences import code_in, fenced
from completion.chat.focus import Focus


@pytest.mark.parametrize(
    ("code", "original", "document", "expected"),
    [
        ("if a:\n    b", "\tb", "def f():\n\tb", "\tif a:\n\t\tb"),
        ("if a:\n\tb", "  b", "def f():\n  b", "  if a:\n    b"),
        ("    if a:\n        b", "  b", "def f():\n  b", "  if a:\n    b"),
        ("a\n\nb", "    a", "", "    a\n\n    b"),
        ("f(a,\n  b)", "f(a)", "if x:\n\ty", "f(a,\n  b)"),
        ("new()", "    ", "", "    new()"),
    ],
)
def test_new_code_takes_the_documents_indentation(code, original, document, expected):
    assert indented_like(code, original, document) == expected


@given(st.lists(st.tuples(st.text(" \t", max_size=5), st.sampled_from("ab")), min_size=1))
def test_code_that_comes_back_unchanged_is_unchanged(lines):
    original = "\n".join(map("".join, lines))
    assert indented_like(without_margin(original), original, "if x:\n  y") == original


@given(st.text("`a \n", min_size=1))
def test_code_cannot_close_its_own_fence(code):
    assert code_in(f"Sure:\n{fenced(code, 'python')}\nDone.") == code.strip("\n") + "\n"


@pytest.mark.parametrize(
    ("start", "end", "lines"), [(5, 5, "cd"), (1, 5, "ab\r\ncd"), (4, 8, "cd"), (10, 10, "ef")]
)
def test_a_selection_grows_to_whole_lines(start, end, lines):
    focus = Focus("ab\r\ncd\r\nef", start, end).whole_lines()
    assert focus.text[focus.start : focus.end] == lines
