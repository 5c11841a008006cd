"""`[[old|new]]` is what the user types, and `«old|new»` all that must then be offered.

A bare `[[old]]` or `«old»` becomes `renamed`. The cases in `renames.json` are model-labelled.
"""

import json
import random
import re
from pathlib import Path

import pytest

from completion.workspace.document import Edit
from indexers.languages import LANGUAGES
from tests.indexers.project import parse
from tests.next_edit.rename_cases import BY_LANGUAGE, CASES
from tests.next_edit.typing import CHANGE

RECORDED = json.loads(Path(__file__).with_name("renames.json").read_text(encoding="utf-8"))
OFFERED = re.compile(r"«(.*?)\|(.*?)»")


def spelled_out(case):
    case = re.sub(r"«([^|»]*)»", r"«\1|renamed»", case)
    return re.sub(r"\[\[(\w+)\]\]", r"[[\1|renamed]]", case)


@pytest.mark.parametrize("name", CASES | BY_LANGUAGE)
async def test_exactly_these_are_offered(editor, name):
    case = spelled_out((CASES | BY_LANGUAGE)[name])
    editor.work(OFFERED.sub(r"\1", case))
    await editor.accept_all()
    expected = parse(CHANGE.sub(r"\2", OFFERED.sub(r"\2", case)))
    assert {path: editor.document(path).text for path in expected} == expected


def test_every_language_with_scopes_has_a_case():
    assert set(BY_LANGUAGE) >= {language.name for language in LANGUAGES if language.scopes}


@pytest.mark.parametrize("eol", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("case", RECORDED, ids=[case["id"] for case in RECORDED])
async def test_recorded_cases(editor, case, eol):
    editor.project.index({case["file"]: case["text"].replace("\n", eol)})
    for before, old, new in case["edits"]:
        before = before.replace("\n", eol)
        start = editor.document(case["file"]).text.index(before + old) + len(before)
        editor.type_over(case["file"], start, old, new)
    await editor.accept_all()
    assert editor.document(case["file"]).text == case["then"].replace("\n", eol)


async def test_the_nearest_of_thousands_comes_first(editor):
    text = "total = 0\n" + "print(total)\n" * 5000
    editor.project.index({"a.py": text})
    editor.type_over("a.py", 0, "total", "amount")
    editor.type_over(
        "a.py", len("amount = 0\n") + 3999 * len("print(total)\n") + 6, "total", "amount"
    )
    offer = await editor.offer()
    assert (offer.first_line, offer.n_left, offer.has_more) == (4001, 4999, False)


FIVE_USES = "//- a.py\n[[total|amount]] = 0\n" + "print(total, 1)\n" * 5


async def skip(editor):
    offer = await editor.offer()
    editor.session.settle(offer.id, "dismissed")
    return offer.first_line, offer.n_left


async def test_one_dismissal_skips_a_place_and_two_in_a_row_end_the_run(editor):
    editor.work(FIVE_USES)
    assert await skip(editor) == (1, 5)
    editor.accept(await editor.offer())
    assert [await skip(editor), await skip(editor)] == [(3, 3), (4, 2)]
    assert await editor.offer() is None
    editor.apply("a.py", Edit(len(editor.document("a.py").text), "", "#"))
    assert await editor.offer() is None


async def test_typing_on_after_dismissing_the_first_offer_ends_the_run(editor):
    editor.work(FIVE_USES)
    await skip(editor)
    editor.apply("a.py", Edit(len(editor.document("a.py").text), "", "#"))
    assert await editor.offer() is None


async def test_a_skipped_place_stays_skipped_when_its_line_changes(editor):
    editor.work("//- a.py\n[[side|edge]] = 0\nprint(side * side)\n")
    await skip(editor)
    await editor.accept_all()
    assert editor.document("a.py").text == "edge = 0\nprint(side * edge)\n"


async def test_undo_takes_back_one_place_and_the_run_goes_on(editor):
    editor.work(FIVE_USES)
    editor.accept(offer := await editor.offer())
    editor.apply("a.py", Edit(offer.start, offer.new, offer.old))
    await editor.accept_all()
    assert (
        editor.document("a.py").text == "amount = 0\nprint(total, 1)\n" + "print(amount, 1)\n" * 4
    )


async def test_a_run_outlasts_the_history_and_the_list_of_open_files(editor):
    users = "".join(f"//- use{n}.py\nfrom a import total\n" for n in range(25))
    editor.work(f"//- a.py\n[[total|amount]] = 0\ntotal = 1\n{users}")
    assert (await editor.offer()).n_left == 26
    await editor.accept_all()
    assert not any("total" in editor.document(path).text for path in editor.paths())


async def test_a_run_outlasts_a_formatter(editor):
    editor.work("//- a.py\ndef f( ):\n\n\n\n\n  [[total|amount]]=0\n  return   total\n")
    formatted = "def f():\n    amount = 0\n\n\n    return total\n"
    editor.apply("a.py", Edit(0, editor.document("a.py").text, formatted))
    await editor.accept_all()
    assert editor.document("a.py").text == formatted.replace("total", "amount")


@pytest.mark.parametrize("name", BY_LANGUAGE)
async def test_broken_code_gets_offers_only_for_the_old_name(editor, name):
    chance = random.Random(name)
    editor.work(OFFERED.sub(r"\1", spelled_out(BY_LANGUAGE[name])))
    for _ in range(6):
        text = editor.document(editor.path).text
        at = chance.randrange(editor.cursor + 1, len(text)) if editor.cursor + 1 < len(text) else 0
        cursor = editor.cursor
        editor.apply(editor.path, Edit(at, "", chance.choice("({[\"'.,:é😀")))
        editor.cursor = cursor
        offer = await editor.offer()
        assert not offer or offer.kind != "rename" or offer.old.startswith(offer.rule.old)
