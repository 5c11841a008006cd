"""Searching a real index, by words alone and with the real search model."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from completion.base.background import no_progress
from completion.base.settings import Settings
from completion.chat.finding.finder import Finder
from completion.chat.finding.quoting import quotes_of
from completion.chat.focus import Focus
from completion.engine.embedder import Embedder
from completion.workspace.visibility import Visibility
from indexers import Buffer
from indexers.index.database import IndexFiles
from indexers.search.hits import Hit
from indexers.search.passages import Passage
from tests.indexers.project import Project, write
from tests.support.running import eventually

CACHING = "class CacheConfiguration {\n    Cache create() { return null; }\n}\n"
FILES = {
    "src/CacheConfiguration.java": CACHING,
    "src/progress.py": "def time_remaining(task):\n    return task.total / task.speed\n",
    "src/layout.py": "def pad_left(text):\n    return ' ' + text\n",
    "src/my mail/send.py": "\ufeffimport smtp\r\n\r\ndef deliver(letter):\r\n\tsmtp.post('🙂')\r\n",
    "tests/CacheConfigurationTests.java": CACHING.replace("Configuration", "ConfigurationTests"),
    "gradlew": "# configure the cache\n# caching is configured here\n",
}


class Shop(Project):
    def __init__(self, folder):
        super().__init__(folder)
        self.index(FILES)
        self.files = IndexFiles(self.root, self.state)
        self.focus = Focus(location=str(self.root / "untitled"), local=True)
        self.use(None)

    def use(self, embedder, is_busy=lambda: False, patience=60):
        visibility = Visibility(self.repositories)
        self.finder = Finder(visibility, embedder, is_busy, no_progress, patience)

    async def find(self, question, folders=(), **focus):
        self.found = await self.finder.find(question, replace(self.focus, **focus), 10, folders)
        return [f"{hit.path}:{hit.passage.start + 1}" for hit in self.found.hits]

    def n_without_vector(self):
        with closing(sqlite3.connect(self.files.passages)) as store:
            select = "SELECT count(*) FROM passages WHERE vector IS NULL AND kind = 0"
            return store.execute(select).fetchone()[0]


@pytest.fixture
async def shop(tmp_path):
    shop = Shop(tmp_path.resolve())
    yield shop
    shop.finder.close()
    shop.repositories.close()


@pytest.fixture
async def embedder(search_model):
    embedder = Embedder(Settings(search_model=str(search_model)), no_progress)
    yield embedder
    await embedder.close()


async def test_source_leads_unless_another_kind_is_asked_for(shop):
    assert not shop.files.passages.exists()
    assert (await shop.find("Where is caching configured?"))[0] == "src/CacheConfiguration.java:1"
    assert (await shop.find("Where is the cache tested?"))[0].startswith("tests/")
    assert await shop.find("How is mail delivered?") == ["src/my mail/send.py:3"]
    assert shop.found.hits[0].text == "def deliver(letter):\n\tsmtp.post('🙂')"


async def test_an_identifier_finds_its_definition_before_its_uses(shop):
    shop.index({"src/time_remaining.py": "print(time_remaining(a), time_remaining(b))\n"})
    assert (await shop.find("timeRemaining"))[:2] == [
        "src/progress.py:1",
        "src/time_remaining.py:1",
    ]


async def test_tests_inside_a_source_file_rank_as_tests(shop):
    source = "fn parse_size(text: &str) {\n    read(text);\n}\n\n\n\n"
    test = (
        "#[cfg(test)]\nmod tests {\n    fn parse_sizes() {\n        parse_size(size);\n    }\n}\n"
    )
    shop.index({"src/a.rs": source + test})
    assert (await shop.find("Where are sizes parsed?"))[0] == "src/a.rs:1"
    assert (await shop.find("Where is parsing sizes tested?"))[0] == "src/a.rs:9"


async def test_folders_narrow_it(shop):
    found = await shop.find("cache", ["tests"])
    assert found and all(place.startswith("tests/") for place in found)
    assert await shop.find("cache", ["test"]) == []


@pytest.mark.parametrize(
    "question", ['"', "NEAR(a b) OR * ^", "body: x_y", "🙂 \0", "the", "a " * 9000]
)
async def test_a_question_is_only_text(shop, question):
    assert (await shop.find(question), shop.found.notes) == ([], [])


async def test_it_follows_the_disk_unsaved_text_and_new_ignore_rules(shop):
    assert await shop.find("pad") == ["src/layout.py:1"]
    shop.index({"src/layout.py": "\n\ndef pad_right(text): ...\n"})
    assert await shop.find("pad") == ["src/layout.py:3"]
    unsaved = "A = 1\n" * 5 + "def pad_right(text, width): ...\n"
    buffers = [Buffer(str(shop.root / "src/layout.py"), unsaved)]
    assert await shop.find("pad", buffers=buffers) == ["src/layout.py:6"]
    assert "width" in shop.found.hits[0].text
    assert await shop.find("pad", location=buffers[0].location, text="A = 1\n") == []
    write(shop.root, {".midlineignore": "layout.py\n"})
    assert await shop.find("pad") == []


async def test_many_files_are_read_by_a_child_process(shop):
    shop.index({f"src/part{number}.py": f"def widget(): return {number}\n" for number in range(60)})
    assert (len(await shop.find("widgets")), shop.found.notes) == (10, [])


async def test_a_damaged_or_outdated_store_is_made_again(shop):
    await shop.find("pad")
    with closing(sqlite3.connect(shop.files.passages)) as store:
        store.executescript("DELETE FROM terms; PRAGMA user_version = 1")
    assert await shop.find("pad") == ["src/layout.py:1"]
    shop.files.passages.write_bytes(b"junk" * 2000)
    assert await shop.find("pad") == []
    assert "Ask again" in shop.found.notes[0]
    assert await shop.find("pad") == ["src/layout.py:1"]


async def test_the_model_finds_what_words_miss_and_then_rests(shop, embedder):
    assert await shop.find("How long until it finishes?") == []
    shop.use(embedder)
    for question in ("How long until it finishes?", "Where is the time left worked out?"):
        assert (await shop.find(question))[0] == "src/progress.py:1"
    assert (shop.n_without_vector(), shop.found.notes) == (0, [])
    assert not [task for task in asyncio.all_tasks() if "EmbeddingJob" in repr(task)]
    assert shop.found.is_on_topic
    await shop.find("Who won the World Cup?")
    assert not shop.found.is_on_topic
    worker = psutil.Process(embedder._supervisor.process.pid)
    assert worker.nice() > psutil.Process().nice() or worker.nice() == 19
    worker.kill()
    await eventually(lambda: embedder._supervisor.process is None)
    assert (await shop.find("Where are emails sent?"))[0] == "src/my mail/send.py:3"


async def test_reading_in_the_background_waits_while_a_model_uses_the_cpu(shop, embedder):
    await embedder.embed(["so that it has loaded"])
    is_typing = True
    shop.use(embedder, lambda: is_typing, patience=2)
    assert (await shop.find("pad"))[0] == "src/layout.py:1"
    assert "still reading the code (0%)" in shop.found.notes[0]
    assert shop.n_without_vector()
    is_typing = False
    await eventually(lambda: not shop.n_without_vector())


@pytest.mark.parametrize("is_there", [False, True])
async def test_without_a_model_that_works_it_goes_by_words(shop, search_model, tmp_path, is_there):
    if is_there:
        tokenizer = (search_model / "tokenizer.json").read_bytes()
        write(tmp_path / "model", {"model.onnx": "junk", "tokenizer.json": tokenizer})
    embedder = Embedder(Settings(search_model=str(tmp_path / "model")), no_progress)
    shop.use(embedder)
    assert await shop.find("pad") == ["src/layout.py:1"]
    assert shop.found.notes[0].startswith("The search went by words alone")
    assert str(tmp_path / "model") in shop.found.notes[0]
    await embedder.close()


LINES = [f"line {number}" for number in range(1, 101)]


def hit(path, start, end):
    return Hit(path, Passage(start, end, "", max(start - 5, 0), end), LINES)


def test_the_best_is_quoted_whole_and_neighbours_are_joined():
    (quote,) = quotes_of([hit("a", 6, 7), hit("a", 20, 21), hit("a", 8, 9)], 900, len)
    assert quote.spans == ((1, 9), (20, 21))
    assert str(quote).startswith("From a:2-9\n```\nline 2\n")
    assert str(quote).endswith("line 9\n```\nAnd lines 21-21\n```\nline 21\n```")


@settings(max_examples=100)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 80), st.integers(1, 20))),
    st.integers(0, 1500),
)
def test_quotes_fit_their_budget_and_repeat_no_line(places, budget):
    quotes = quotes_of([hit(path, start, start + n) for path, start, n in places], budget, len)
    assert sum(len(f"{quote}\n\n") for quote in quotes) <= budget
    for quote in quotes:
        numbers = [number for start, end in quote.spans for number in range(start, end)]
        assert len(numbers) == len(set(numbers))
