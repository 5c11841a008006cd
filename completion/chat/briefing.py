"""Fitting a conversation and its material into the model's context."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from completion.base.errors import BadRequest
from completion.base.text import well_formed
from completion.chat.chat import TOKENS_PER_TURN, Chat
from completion.chat.fences import fenced
from completion.chat.finding.finder import Findings
from completion.chat.finding.references import References
from completion.chat.focus import Focus
from completion.chat.material import Count, Gatherer, Material, Source, lines_within
from completion.engine.model import Message
from completion.workspace.visibility import Visibility

# What the user did not ask for is held to what the model reads in this time.
_PREFILL_SECONDS = 15
_LEAST_BACKGROUND_TOKENS = 1536
# Also for an upstream, whose speed is not known.
_MOST_BACKGROUND_TOKENS = 8192
_MAX_INSTRUCTION_TOKENS = 768
_INSTRUCTIONS_HEADING_TOKENS = 32


@dataclass(frozen=True, slots=True)
class Briefing:
    """A prompt, and what the user is told about it."""

    messages: list[Message]
    files: list[str]
    sources: list[Source]
    notes: list[str]
    n_dropped: int
    # The quoted selection. A client sends it back with its question, for follow-ups.
    selection: str = ""


def brief(
    chat: Chat,
    visibility: Visibility,
    conversation: Sequence[Message],
    focus: Focus,
    room: int,
    references: References,
    findings: Findings | None = None,
    *,
    is_edit: bool = False,
) -> Briefing:
    """At most `room` tokens, from a conversation that begins with its system message.

    Material joins the last message, so earlier ones stay cached.
    """
    system, *history, question = conversation
    count = chat.model.count

    def prompt(kept: Sequence[Message], material: Material) -> list[Message]:
        last = Message("user", "\n\n".join([*material.sections, question.content]))
        # A selection that is still there is quoted once.
        again = f"{material.selection}\n\n" if material.selection else ""
        earlier = [Message(each.role, each.content.removeprefix(again)) for each in kept]
        return [Message(each.role, well_formed(each.content)) for each in (system, *earlier, last)]

    if (spare := room - chat.size(prompt([], Material()))) < 0:
        raise BadRequest(
            f"The request is {-spare} tokens too long for the chat model. "
            "Shorten it, or start Midline with a larger --context-size."
        )
    # A share of the room, and not of what is spare, keeps the system message the same each time.
    allowance = min(room // 5, spare // 2, _MAX_INSTRUCTION_TOKENS)
    instructions, notes = _instructions(references.instructions, allowance, count)
    system = replace(system, content="\n\n".join([system.content, *instructions]))
    spare = room - chat.size(prompt([], Material()))
    # The history may claim up to half, and gets whatever the material leaves.
    wanted = sum(count(each.content) + TOKENS_PER_TURN for each in _latest(history, spare, chat))
    budget = spare - min(wanted, spare // 2)
    hits = findings.hits if findings and findings.is_on_topic else None
    background = _background_tokens(chat.model.prefill_speed)
    gatherer = Gatherer(
        focus, question.content, references, hits, visibility, count, is_edit, background
    )
    while True:
        material = gatherer.gather(budget)
        if (left := room - chat.size(prompt([], material))) >= 0:
            break
        budget = budget * 9 // 10 + left
    kept = _latest(history, left, chat)
    while chat.size(prompt(kept, material)) > room:
        kept = _latest(kept[1:], left, chat)
    notes += [*references.notes, *(findings.notes if findings else ()), *material.notes]
    if n_dropped := len(history) - len(kept):
        what = "message was" if n_dropped == 1 else f"{n_dropped} messages were"
        notes.append(f"The oldest {what} left out to fit the model's context.")
    return Briefing(
        messages=prompt(kept, material),
        files=material.files,
        sources=_located_sources(material, focus, visibility),
        notes=list(dict.fromkeys(notes)),
        n_dropped=n_dropped,
        selection=material.selection,
    )


def _background_tokens(prefill_speed: float | None) -> int:
    in_time = int(prefill_speed * _PREFILL_SECONDS) if prefill_speed else _MOST_BACKGROUND_TOKENS
    return min(max(in_time, _LEAST_BACKGROUND_TOKENS), _MOST_BACKGROUND_TOKENS)


def _instructions(texts: dict[str, str], budget: int, count: Count) -> tuple[list[str], list[str]]:
    """Sections for the system message, and a note on each file. Short ones are taken whole."""
    sections, notes = [], []
    for at, path in enumerate(sorted(texts, key=lambda path: len(texts[path]))):
        lines = texts[path].split("\n")
        share = budget // (len(texts) - at) - _INSTRUCTIONS_HEADING_TOKENS - count(path)
        kept = lines_within(lines, share, count)
        if not kept:
            notes.append(f"{path} was not followed, as it does not fit.")
            continue
        text = "\n".join(kept)
        sections.append(f"Follow the project's instructions in {path}:\n{fenced(text)}")
        budget -= count(sections[-1])
        part = "" if kept == lines else f"the first {len(kept)} of the {len(lines)} lines of "
        notes.append(f"Followed {part}{path}.")
    return sections, notes


def _located_sources(material: Material, focus: Focus, visibility: Visibility) -> list[Source]:
    sources = list(material.sources)
    with suppress(sqlite3.Error), visibility.search(focus.query("", 0)) as search:
        for excerpt in material.excerpts:
            # A library's file has no text here, and is not listed.
            if text := search.text_of(excerpt.path):
                sources.append(_source_of(excerpt.path, excerpt.text, text))
        sources = [replace(each, location=search.location_of(each.path)) for each in sources]
    return list(dict.fromkeys(sources))


def _source_of(path: str, excerpt: str, text: str) -> Source:
    """An excerpt is placed at the first of its lines that begins a line of the file."""
    lines = [line.strip() for line in text.split("\n")]
    starts = [start for line in excerpt.split("\n") if (start := line.strip().rstrip(" .;{"))]
    places = (at for start in starts for at, line in enumerate(lines, 1) if line.startswith(start))
    first_line = next(places, 1)
    return Source(path, first_line, first_line)


def _latest(history: Sequence[Message], budget: int, chat: Chat) -> Sequence[Message]:
    """The most recent messages that fit, starting with one of the user's."""
    start = len(history)
    for index in reversed(range(len(history))):
        if (budget := budget - chat.model.count(history[index].content) - TOKENS_PER_TURN) < 0:
            break
        if history[index].role == "user":
            start = index
    return history[start:]
