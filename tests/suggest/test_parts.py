"""Held prompts, and remembered suggestions, with no model."""

import asyncio
import os
import threading
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest

from completion.prompt.budget import Budget
from completion.prompt.formats import PREFIX_ONLY
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.prompts.holder import PromptHolder
from completion.suggest.prompts.retrieval import Retrieval
from completion.suggest.request import Suggestion, SuggestRequest, Trigger
from completion.suggest.text.memory import Memory
from completion.workspace.document import Document
from completion.workspace.visibility import Visibility
from completion.workspace.workspace import Workspace
from indexers import Context, Repositories
from indexers.index.changes import ChangeLog
from tests.support.running import eventually
from tests.support.scripted import Scripted

BUDGET = Budget(prefix=200, suffix=50, repo=200, typed=64, answer=16, manual_answer=16)
LIBRARY = "def tariff(weight, zone):\n    return weight\n\ndef other():\n    pass\n"


class Unhurried(PromptHolder):
    def __init__(self, retriever):
        model = Scripted([])
        super().__init__(
            PromptBuilder(model, PREFIX_ONLY, BUDGET), Retrieval(retriever, model.count)
        )

    def choose(self, request):
        return super().choose(request, hurried=False)


class Retriever:
    """Counts its calls, and answers each when `gate` is set."""

    changes = ChangeLog()

    def __init__(self):
        self.n_calls, self.gate = 0, threading.Event()
        self.gate.set()

    def retrieve(self, query, budget, count):
        self.n_calls += 1
        self.gate.wait()
        return Context()

    def quoted_files(self, query, paths):
        return {}


@pytest.fixture
def at():
    """Requests of one workspace."""
    workspace = Workspace()
    return lambda prefix, suffix="\n", location="a.py", **more: SuggestRequest(
        prefix, suffix, whole=True, location=location, workspace=workspace, **more
    )


async def test_a_prompt_is_held_while_the_text_around_it_stays(at):
    chooser = Unhurried(retriever := Retriever())
    first = await chooser.choose(at("a = 1\nb"))
    typed_on = await chooser.choose(at("a = 1\nb = f(\n  2", ")\n"))
    assert (typed_on.held, typed_on.typed, retriever.n_calls) == (first.held, "b = f(\n  2", 1)
    for changed in (at("z = 1\nb"), at("a = 1\nb", "\nc"), at("a = 1\nb", location="b.py")):
        assert (await chooser.choose(changed)).held is not first.held
    assert (await chooser.choose(at("a = 1\nbb"))).held is first.held


async def test_keys_that_outrun_retrieval_share_one_thread_and_get_its_result(at):
    chooser = Unhurried(retriever := Retriever())
    retriever.gate.clear()
    for length in range(30):
        key = asyncio.create_task(chooser.choose(at("a = 1\n" + "b" * length)))
        await eventually(lambda: retriever.n_calls)
        await asyncio.sleep(0)
        key.cancel()
    last = asyncio.create_task(chooser.choose(at("a = 1\n" + "b" * 30)))
    retriever.gate.set()
    assert ((await last).typed, retriever.n_calls) == ("b" * 30, 1)


@pytest.mark.parametrize("how", ["on disk", "in a buffer"])
@pytest.mark.parametrize(
    ("library", "is_outdated"),
    [
        (LIBRARY.replace("zone)", "zone, express)"), True),
        ("def other():\n    pass\n", True),
        (f"# Prices.\n{LIBRARY}", False),
    ],
    ids=["changed", "deleted", "only moved"],
)
async def test_a_held_prompt_never_quotes_what_is_gone(at, tmp_path, how, library, is_outdated):
    root = tmp_path / "shop"
    root.mkdir()
    (root / "rates.py").write_text(LIBRARY)
    repositories = Repositories(tmp_path / "index")
    repositories.index(root)
    chooser = Unhurried(Visibility(repositories))
    request = at("from rates import tariff\nx = tariff(", location=str(root / "a.py"))

    def quoted(prompt):
        return "\n".join(snippet.text for snippet in prompt.held.context.snippets)

    before = await chooser.choose(request)
    assert "def tariff(weight, zone)" in quoted(before)
    if how == "on disk":
        (root / "rates.py").write_text(library)
        repositories.index(root)
    else:
        request.workspace.open(str(root / "rates.py"), Document(library, "python", 1, "utf-16"))
    after = await chooser.choose(request)
    assert (after.held is not before.held) == is_outdated
    assert ("def tariff(weight, zone)" not in quoted(after)) == is_outdated
    assert ("express" in quoted(after)) == ("express" in library)


async def test_only_a_change_to_a_file_in_use_makes_a_key_read_files(at, tmp_path, monkeypatch):
    (root := tmp_path / "shop").mkdir()
    (root / "rates.py").write_text(LIBRARY)
    (root / "notes.txt").write_text("nothing")
    request = at("from rates import tariff\nx = tariff(", location=str(root / "a.py"))
    with closing(Repositories(tmp_path / "index")) as repositories:

        async def write(name, text):
            revision = repositories.changes.revision
            (root / name).write_text(text)
            await eventually(lambda: repositories.changes.may_have_changed([name], revision))

        repositories.add(root, shared=True)
        # The second update looks again, once the folder is watched.
        await eventually(lambda: repositories.changes.revision >= 2)
        chooser = Unhurried(Visibility(repositories))
        first = await chooser.choose(request)
        reading = Mock(wraps=repositories.quoted_files)
        monkeypatch.setattr(repositories, "quoted_files", reading)

        await write("notes.txt", "more of nothing")
        assert (await chooser.choose(request)).held is first.held
        reading.assert_not_called()

        await write("rates.py", LIBRARY.replace("zone)", "zone, express)"))
        assert "express" in str((await chooser.choose(request)).held.context.snippets)
        await write(".midlineignore", "rates.py\n")
        assert "tariff" not in str((await chooser.choose(request)).held.context.snippets)


async def test_a_file_is_withheld_before_the_index_has_caught_up(at, tmp_path):
    (root := tmp_path / "shop").mkdir()
    (root / "rates.py").write_text(LIBRARY)
    # The index trusts no time that is very recent.
    os.utime(root / "rates.py", (1e9, 1e9))
    repositories = Repositories(tmp_path / "index")
    repositories.index(root)
    request = at("from rates import tariff\nx = tariff(", location=str(root / "a.py"))
    assert (await Unhurried(Visibility(repositories)).choose(request)).held.context.snippets
    (root / ".midlineignore").write_text("rates.py\n")
    assert not (await Unhurried(Visibility(repositories)).choose(request)).held.context.snippets


async def test_the_cache_follows_typing_along_and_back(at):
    chooser, cache = Unhurried(Retriever()), Memory()

    async def recalled(request):
        made = cache.recall(await chooser.choose(request), request)
        return made and made.text

    start = at("a = 1\nb = ")
    cache.remember(await chooser.choose(start), start, Suggestion("max(a, 2)"))
    assert await recalled(at("a = 1\nb = ma")) == "x(a, 2)"
    assert await recalled(at("a = 1\nb = mi")) is None
    assert await recalled(start) == "max(a, 2)"
    assert await recalled(replace(start, trigger=Trigger.MANUAL)) is None
    assert await recalled(replace(start, max_tokens=1)) is None
    assert await recalled(at("a = 1\nb = max(a, 2)")) is None
    # The editor has added a closer, which this client could not replace.
    assert await recalled(at("a = 1\nb = max(", ")\n")) is None
