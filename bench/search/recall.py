"""How often all the lines that answer a question are in chat's prompt.

    python -m bench.search.recall [--tuning] [--clones FOLDER] [--tokenizer FOLDER]

The prompt is built as for a real question, with no file open and 4,096 tokens of context, for a
model that reads it in time. No answer is written.
"""

import argparse
import asyncio
import re
from collections import defaultdict
from pathlib import Path
from statistics import mean

from bench.applications.checkouts import Application, checked_out
from bench.context.corpora import cache_dir
from bench.qwen_vocabulary import write_tokenizer
from bench.search.baseline import Windows
from bench.search.repositories import HELD_OUT, TUNING, Question, questions_about
from completion.base.background import no_progress
from completion.base.settings import Settings
from completion.chat.assistant import Assistant
from completion.chat.chat import DEFAULT_MAX_TOKENS, Chat
from completion.chat.finding.finder import Finder
from completion.chat.focus import Focus
from completion.engine.embedder import Embedder
from completion.engine.model import Message
from completion.engine.upstream import UpstreamModel
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.workspace.visibility import Visibility
from indexers import Repositories, read_text

_CONTEXT_SIZE = 4096


class _Counter(UpstreamModel):
    """A chat model that only counts tokens."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__("http://localhost", "", 1, _CONTEXT_SIZE, lambda: None)
        self._tokenizer = tokenizer

    async def load(self) -> None:
        """There is nothing to load."""

    def count(self, text: str) -> int:
        return self._tokenizer.count(text)


def is_answered(question: Question, root: Path, shown: set[tuple[str, int]]) -> bool:
    lines = read_text(root / question.path).split("\n")
    needed = [number for number in question.lines if re.search(r"\w", lines[number - 1])]
    return all((question.path, number) in shown for number in needed)


async def measure(
    application: Application, root: Path, chat: Chat, embedder: Embedder
) -> dict[str, list[bool]]:
    repositories = Repositories(cache_dir() / "search-indexes")
    repositories.index(root)
    visibility = Visibility(repositories)
    finders = {
        name: Finder(visibility, model, lambda: False, no_progress, patience=3600)
        for name, model in (("Words alone", None), ("With the search model", embedder))
    }
    windows = Windows(root)
    focus = Focus(location=str(root / "untitled"), local=True)
    answered = defaultdict(list)
    for question in questions_about(application):
        room = _CONTEXT_SIZE - DEFAULT_MAX_TOKENS - chat.model.count(question.text)
        shown = {"BM25": windows.shown(question.text, room, chat.model.count)}
        for name, finder in finders.items():
            assistant = Assistant(chat, visibility, finder)
            briefing, _ = await assistant.prepare([Message("user", question.text)], focus)
            shown[name] = {
                (source.path, number)
                for source in briefing.sources
                for number in range(source.first_line, source.last_line + 1)
            }
        for name, lines in shown.items():
            answered[name].append(is_answered(question, root, lines))
    repositories.close()
    return answered


async def main() -> None:
    parser = argparse.ArgumentParser(description="Measure what chat is shown for a question.")
    parser.add_argument("--tuning", action="store_true", help="the repositories to tune on")
    parser.add_argument("--clones", type=Path, default=cache_dir() / "clones")
    parser.add_argument("--tokenizer", type=Path, help="a model's folder; by default Qwen's")
    options = parser.parse_args()
    qwen = cache_dir() / "qwen-tokenizer"
    if not options.tokenizer and not qwen.exists():
        write_tokenizer(qwen)
    chat = Chat(_Counter(Tokenizer(options.tokenizer or qwen)))
    embedder = Embedder(Settings(), no_progress)
    totals: dict[str, list[bool]] = defaultdict(list)
    for application in TUNING if options.tuning else HELD_OUT:
        root = checked_out(application, options.clones, has_libraries=False).resolve()
        answered = await measure(application, root, chat, embedder)
        if not totals:
            print(f"| Repository | Questions | {' | '.join(answered)} |\n{'| --- ' * 5}|")
        _print_row(application.name, answered)
        for name, outcomes in answered.items():
            totals[name] += outcomes
    _print_row("All", totals)
    await embedder.close()


def _print_row(name: str, answered: dict[str, list[bool]]) -> None:
    cells = " | ".join(f"{mean(outcomes):.1%}" for outcomes in answered.values())
    print(f"| {name} | {len(answered['BM25'])} | {cells} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
