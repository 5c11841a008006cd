"""What counts as a change, and what is never offered."""

import os
import random

import pytest

from completion.next_edit.history import History
from completion.workspace.document import Document, Edit

RENAME = """
//- a.py
def price():
    [[total|amount]] = 1
    show(total)
    return total
"""


def at(editor, text, path="a.py"):
    return editor.document(path).text.index(text)


@pytest.mark.parametrize("seed", range(30))
def test_changes_always_stand_where_they_say_and_undoing_all_leaves_none(seed):
    chance = random.Random(seed)
    document = Document("".join(f"line {n} 😀\r\n" for n in range(8)), "", 0, "utf-16")
    history = History()
    start = chance.randrange(len(document.text))
    done = []
    for _ in range(12):
        start = min(start + chance.choice([0, 1, 1, 25]), len(document.text))
        removed = document.text[start : start + chance.choice([0, 0, 1, 2])]
        done.append(document.apply(Edit(start, removed, chance.choice(["x", "yz", "\n", ""]))))
        history.record("a", "", document.text, done[-1:])
        for change in history.changes():
            assert document.text[change.start : change.end] == change.new
    for edit in reversed(done):
        undo = document.apply(Edit(edit.start, edit.inserted, edit.removed))
        history.record("a", "", document.text, [undo])
    assert history.changes() == []


async def test_an_undone_change_teaches_nothing(editor):
    editor.work(RENAME)
    assert await editor.offer()
    editor.apply("a.py", Edit(at(editor, "amount"), "amount", "total"))
    assert await editor.offer() is None


async def test_an_undone_offer_and_a_dismissed_one_do_not_come_back(editor):
    editor.work(RENAME)
    editor.accept(first := await editor.offer())
    editor.apply("a.py", Edit(first.start, "amount", "total"))
    second = await editor.offer()
    assert second.start != first.start
    assert (await editor.offer()).id == second.id
    editor.session.settle(second.id, "dismissed")
    editor.type_over("a.py", 0, "", "# Prices.\n\n")
    assert await editor.offer() is None
    assert editor.outcomes == ["offered", "accepted", "offered", "dismissed"]


async def test_a_swap_is_not_swapped_back(editor):
    editor.work(
        "//- a.py\nx = [[left|right]]\ny = [[left|right]]\nz = [[right|left]]\nw = [[right|left]]\n"
    )
    assert await editor.offer() is None


async def test_several_cursors_make_several_changes(editor):
    editor.work("//- a.py\nold.call(1)\nold.call(2)\nold.call(3)\n")
    editor.apply("a.py", Edit(12, "old", "n"), Edit(0, "old", "n"))
    editor.apply("a.py", Edit(11, "", "ew"), Edit(1, "", "ew"))
    await editor.accept_all()
    assert editor.document("a.py").text == "new.call(1)\nnew.call(2)\nnew.call(3)\n"


async def test_a_formatter_teaches_nothing_and_takes_nothing_away(editor):
    editor.work(RENAME + "\n\nx=f( 'a' )\ny=f( 'b' )\nz=f( 'c' )\nw=f( 'd' )\nv=f( 'e' )\n")
    text = editor.document("a.py").text
    formatted = text.replace("=f( '", ' = f("', 4).replace("' )", '")', 4)
    editor.apply("a.py", Edit(0, text, formatted))
    await editor.accept_all()
    assert editor.document("a.py").text == formatted.replace("total", "amount")


async def test_a_reload_from_disk_teaches_nothing(editor):
    editor.work(RENAME.replace("[[total|amount]]", "total"))
    text = editor.document("a.py").text
    (path := editor.project.root / "a.py").write_text(text.replace("total", "amount", 1))
    os.utime(path, (1, 1))
    editor.apply("a.py", Edit(at(editor, "total"), "total", "amount"))
    assert await editor.offer() is None


async def test_a_name_that_was_pasted_and_then_saved_is_no_reload(editor):
    editor.work(RENAME.replace("[[total|amount]]", "total"))
    editor.apply("a.py", Edit(at(editor, "total"), "total", "amount"))
    (path := editor.project.root / "a.py").write_text(editor.document("a.py").text)
    os.utime(path, (2**32, 2**32))
    assert await editor.offer()


async def test_a_switch_of_branch_takes_a_change_away(editor):
    editor.work(RENAME)
    other = "def price():\n    total = 2\n    log(total)\n    log(1)\n    return total\n"
    editor.apply("a.py", Edit(0, editor.document("a.py").text, other))
    assert await editor.offer() is None


@pytest.mark.parametrize(
    "fixture",
    [
        "//- a.py\n" + "if a:\n    go()[[\n    debug(1)|]]\n" * 2 + "if c:\n    debug(1)\n",
        "//- a.js\n" + "[[let|return]] x\n" * 2 + "for (let y of z) {}\n",
        '//- a.json\n{"a": [[1,|1, "b": 2,]] "c": [[1,|1, "b": 2,]] "d": [1, 3]}\n',
    ],
    ids=["an empty block", "by the grammar", "JSON"],
)
async def test_no_offer_adds_a_syntax_error(editor, fixture, monkeypatch):
    monkeypatch.setattr("completion.next_edit.gate.THRESHOLD", 0)
    editor.work(fixture)
    assert await editor.offer() is None
    monkeypatch.setattr("completion.next_edit.predictor.adds_error", lambda *_: False)
    assert await editor.offer()


async def test_private_and_ignored_files_are_neither_offered_nor_learnt_from(editor):
    editor.work("""
        //- .midlineignore
        private.py
        //- .gitignore
        build/
        //- private.py
        get_rate()
        //- .env
        A=get_rate
        //- build/out.py
        get_rate()
        //- keyed.py
        get_rate(password="hunter2hunter2")
        //- a.py
        def [[get_rate|rate_for]](): ...
        def other(): ...
        """)
    for path in ("private.py", ".env", "build/out.py"):
        editor.document(path)
    assert await editor.offer() is None
    editor.type_over("private.py", 0, "get_rate", "other")
    assert await editor.offer() is None


async def test_a_file_that_has_changed_since_it_was_indexed_gets_no_stale_edit(editor):
    editor.work("//- a.py\ndef [[get_rate|rate_for]](): ...\n//- b.py\nfrom a import get_rate\n")
    assert (await editor.offer()).location == editor.uri("b.py")
    (editor.project.root / "b.py").write_text("pass\n")
    assert await editor.offer() is None
