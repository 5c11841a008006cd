"""Fitting a conversation and its material into the model's context."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from completion.base.errors import BadRequest
from completion.base.text import well_formed
from completion.chat.chat import TOKENS_PER_TURN, Chat
from completion.chat.focus import Focus
from completion.chat.material import Material, gather
from completion.chat.mentions import Mentioned, look_up, names_in
from completion.engine.model import Message
from completion.workspace.visibility import Visibility


@dataclass(frozen=True, slots=True)
class Briefing:
    """A prompt, and what the user is told about it."""

    messages: list[Message]
    files: list[str]
    notes: list[str]
    n_dropped: int
    # The quoted selection. A client sends it back with its question, for follow-ups.
    selection: str = ""


def brief(
    chat: Chat,
    visibility: Visibility,
    system: str,
    conversation: Sequence[Message],
    focus: Focus,
    room: int,
    *,
    quote_selection: bool = True,
) -> Briefing:
    """At most `room` tokens. Material joins the last message, so earlier ones stay cached."""
    *history, question = conversation
    count = chat.model.count

    def prompt(kept: Sequence[Message], material: Material) -> list[Message]:
        last = Message("user", "\n\n".join([*material.sections, question.content]))
        # A selection that is still there is quoted once.
        again = f"{material.selection}\n\n" if material.selection else ""
        earlier = [Message(each.role, each.content.removeprefix(again)) for each in kept]
        messages = [Message("system", system), *earlier, last]
        return [Message(each.role, well_formed(each.content)) for each in messages]

    if (spare := room - chat.size(prompt([], Material()))) < 0:
        raise BadRequest(
            f"The request is {-spare} tokens too long for the chat model. "
            "Shorten it, or start Midline with a larger --context-size."
        )
    # The history may claim up to half, and gets whatever the material leaves.
    wanted = sum(count(each.content) + TOKENS_PER_TURN for each in _latest(history, spare, chat))
    budget = spare - min(wanted, spare // 2)
    mentioned, notes = _mentions(conversation, focus, visibility) if quote_selection else ([], [])
    while True:
        material = gather(
            focus,
            question.content,
            budget,
            count,
            visibility,
            quote_selection=quote_selection,
            mentioned=mentioned,
        )
        if (left := room - chat.size(prompt([], material))) >= 0:
            break
        budget = budget * 3 // 4 + left
    kept = _latest(history, left, chat)
    while chat.size(prompt(kept, material)) > room:
        kept = _latest(kept[1:], left, chat)
    if n_dropped := len(history) - len(kept):
        what = "message was" if n_dropped == 1 else f"{n_dropped} messages were"
        material.notes.append(f"The oldest {what} left out to fit the model's context.")
    notes += material.notes
    return Briefing(prompt(kept, material), material.files, notes, n_dropped, material.selection)


def _mentions(
    conversation: Sequence[Message], focus: Focus, visibility: Visibility
) -> tuple[list[Mentioned], list[str]]:
    """Also a note for each name in the last question that means nothing."""
    names = names_in([well_formed(each.content) for each in conversation if each.role == "user"])
    if not names:
        return [], []
    own_text = "" if focus.refusal else "".join(focus.parts)
    found: dict[str, list[Mentioned]] = {}
    # Retrieval reports a damaged index.
    with suppress(sqlite3.Error), visibility.search(focus.query(own_text, 0)) as search:
        for name in names:
            found[name] = [each for each in look_up(name, search, own_text) if each.text.strip()]
    unknown = [name for name in names_in([conversation[-1].content]) if not found.get(name)]
    notes = [f"@{name} is no file or definition that Midline may read." for name in unknown]
    return list(dict.fromkeys(each for alike in found.values() for each in alike)), notes


def _latest(history: Sequence[Message], budget: int, chat: Chat) -> Sequence[Message]:
    """The most recent messages that fit, starting with one of the user's."""
    start = len(history)
    for index in reversed(range(len(history))):
        if (budget := budget - chat.model.count(history[index].content) - TOKENS_PER_TURN) < 0:
            break
        if history[index].role == "user":
            start = index
    return history[start:]
