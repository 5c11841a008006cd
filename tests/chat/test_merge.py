"""Apply. `$0` is the cursor, and `$1` the other end of a selection."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from completion.base.errors import BadRequest
from completion.chat.editing.merge import merged
from completion.chat.focus import Focus

CART = """\
import os


class Cart:
    @cached
    def total(self):
        net = sum(self.prices)
        tax = net * RATE
        return net + tax

    def empty(self):
        self.prices = []


def main():
    print(Cart())
"""
SCRIPT = """\
export class Cart {
\ttotal() {
\t\treturn 1;
\t}

\t/** Old. */
\tempty() {
\t\tthis.items = [];
\t}
}
"""


def applied(code, drawn, name="cart.py"):
    start = max(drawn.find("$0"), 0)
    end = drawn.replace("$0", "").find("$1") if "$1" in drawn else start
    text = drawn.replace("$0", "").replace("$1", "")
    first, last, new = merged(code, Focus(text, start, end, name))
    return text[:first] + new + text[last:]


CASES = {
    "a method, shown alone": (
        "def empty(self):\n  self.prices.clear()",
        ("self.prices = []", "self.prices.clear()"),
    ),
    "a new signature keeps the decorator": (
        "def total(self, rate):\n    return rate",
        (
            CART[CART.index("def total") : CART.index("\n\n    def empty")],
            "def total(self, rate):\n        return rate",
        ),
    ),
    "a class with one of its members": (
        "class Cart:\n    def empty(self):\n        del self.prices",
        ("self.prices = []", "del self.prices"),
    ),
    "a class with a new member": (
        "class Cart:\n    # ... existing code ...\n    def size(self):\n        return 0",
        ("= []\n", "= []\n\n    def size(self):\n        return 0\n"),
    ),
    "an elision stands for the old lines": (
        "def total(self):\n    # ... existing code ...\n    return net + tax + 1",
        ("net + tax", "net + tax + 1"),
    ),
    "lines added ahead of an elision": (
        "def total(self):\n    check()\n    # rest of the function stays the same",
        ("        net =", "        check()\n        net ="),
    ),
    "an import, an old import and a definition": (
        "import os\nimport sys\n\ndef main():\n    sys.exit()",
        ("import os\n", "import os\nimport sys\n", "print(Cart())", "sys.exit()"),
    ),
    "statements that begin and end as some do": (
        "net = sum(self.prices)\ntax = 0\nreturn net + tax",
        ("net * RATE", "0"),
    ),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("case", CASES)
def test_a_block_lands_on_the_code_that_it_is_about(case, ending):
    code, changes = CASES[case]
    expected = CART
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        expected = expected.replace(old, new)
    assert applied(code, CART.replace("\n", ending)) == expected.replace("\n", ending)


def test_a_method_takes_the_files_tabs_and_replaces_its_comment():
    code = "/** New. */\nempty() {\n  this.items.length = 0;\n}"
    expected = SCRIPT.replace("Old", "New").replace("items = []", "items.length = 0")
    assert applied(code, SCRIPT, "cart.ts") == expected


@pytest.mark.parametrize(
    ("code", "drawn", "expected"),
    [
        ("b()", "def f():\n    $0a()$1\n    c()\n", "def f():\n    b()\n    c()\n"),
        ("b()", "def f():\n    a()\n$0\n    c()\n", "def f():\n    a()\n    b()\n    c()\n"),
        ("b()", "def f():\n    a($0)\n", "def f():\n    a()\n    b()\n"),
        ("f()", "def f():\n    a()\n$0", "def f():\n    a()\nf()\n"),
        ("x = f(\n    1,\n)", "def f(a): ...\n$0", "def f(a): ...\nx = f(\n    1,\n)\n"),
        ("a = '🙂'", "", "a = '🙂'\n"),
    ],
)
def test_other_code_replaces_the_selection_or_goes_in_at_the_cursor(code, drawn, expected):
    assert applied(code, drawn) == expected


@pytest.mark.parametrize(("code", "said"), [(" \n", "empty"), ("key = 'REDACTED'", "mask")])
def test_what_cannot_be_applied_is_refused(code, said):
    with pytest.raises(BadRequest, match=said):
        applied(code, CART)


@settings(max_examples=200)
@given(
    st.sampled_from([(CART, "a.py"), (SCRIPT, "a.ts"), (CART, "a.txt")]),
    st.lists(st.sampled_from([*CART.split("\n"), *SCRIPT.split("\n"), "# ...", "  x"]), max_size=8),
    st.integers(0, 100),
)
def test_any_block_gives_an_edit_of_whole_lines(file, lines, cursor):
    text, name = file
    start, end, _ = merged("\n".join([*lines, "y = 1"]), Focus(text, cursor, cursor, name))
    assert text[start - 1 : start] in ("", "\n") and text[end : end + 1] in ("", "\n")
    assert start <= end


@pytest.mark.parametrize(("text", "name"), [(CART, "a.py"), (SCRIPT, "a.ts")])
def test_the_whole_file_changes_nothing(text, name):
    assert applied(text, text, name) == text
