"""A commit message for a diff."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import asdict, dataclass

from completion.base.background import in_thread
from completion.base.errors import BadRequest
from completion.base.text import well_formed, with_lf
from completion.base.thinking import without_thinking
from completion.chat.chat import Chat, ChatRequest
from completion.chat.commit_style import Style
from completion.chat.diffs import paths_in, sections_of
from completion.chat.fences import code_in, fenced
from completion.chat.focus import Focus
from completion.chat.material import Count, lines_within
from completion.engine.model import Message
from completion.engine.protocol import Sampling
from completion.workspace.visibility import Visibility, masked

_SYSTEM = "You write git commit messages."
_TASK = (
    "Write the commit message for this change. Its first line says what the change does, in the "
    "imperative and under 70 characters. Reply with only the message."
)
_STYLE = "Follow the style of this project's latest ones, with any prefix that they have:"
_OPENING = 'Commit message: "'
_MAX_TOKENS = 160
# Reading more costs more waiting than it helps.
_MAX_DIFF_TOKENS = 2048
_MAX_FILES = 100
_LEAD_IN = re.compile(r"(?i)\A(?:.*\bcommit message\b[^:\n]*:\**|subject:)\s*")
_GENERATED = re.compile(r"(?:[.-]lock(?:\.\w+)?|\.sum|\.min\.\w+)\Z")


@dataclass(frozen=True, slots=True)
class CommitMessage:
    text: str
    notes: list[str]


async def commit_message(
    chat: Chat, visibility: Visibility, diff: str, repository: Focus, subjects: Sequence[str] = ()
) -> CommitMessage:
    """`repository` has the location of the repository's top folder, and who is asking.

    `subjects` are the first lines of its latest commits, whose style the message follows.
    """
    if not diff.strip():
        raise BadRequest("Nothing is staged. Stage the changes with `git add` first.")
    changes, notes = await _visible_changes(with_lf(well_formed(diff)), visibility, repository)
    await chat.template()
    style = Style(masked(well_formed("\n".join(subjects))).split("\n"))
    examples = lines_within(style.examples, chat.model.context_size // 8, chat.model.count)
    spare = chat.model.context_size - chat.size(_prompt("", examples)) - _MAX_TOKENS - 32
    shown, is_whole = await in_thread(
        lambda: _fitting(changes, min(spare, _MAX_DIFF_TOKENS), chat.model.count)
    )
    if not is_whole:
        notes.append("The diff is long, so the model read only the start of each file's changes.")
    text = await _written(chat, _prompt(shown, examples), repository.user)
    if style.is_copied_by(text):
        text = await _written(chat, _prompt(shown, []), repository.user)
    if not text:
        raise BadRequest("The model wrote no message. Try a larger chat model.")
    return CommitMessage(style.applied_to(text), notes)


async def _written(chat: Chat, prompt: list[Message], user: str) -> str:
    has_template = await chat.template() is not None
    # Beginning the answer for the model keeps it from describing the diff instead.
    opening, stop = (_OPENING, ('"\n',)) if has_template else ("", ())
    request = ChatRequest(prompt, _MAX_TOKENS, asdict(Sampling()), stop, user, opening)
    async with aclosing(chat.stream(request)) as stream:
        pieces = [piece async for piece in stream]
    return _tidied("".join(piece.text for piece in pieces), pieces[-1].finish == "stop")


async def _visible_changes(
    diff: str, visibility: Visibility, repository: Focus
) -> tuple[list[str], list[str]]:
    changes, notes = [], []
    sections = sections_of(diff)
    for section in sections[:_MAX_FILES]:
        head, marker, body = section.partition("\n@@")
        paths = paths_in(section)
        # A key's lines are known by their own form, without the diff's signs.
        plain = re.sub(r"(?m)^[-+ ]", "", body)
        for path in paths or [""]:
            location = posixpath.join(repository.location or "", path)
            place = location, repository.git_url, repository.local
            if refusal := await visibility.refusal(*place, plain, roots=repository.roots):
                notes.append(f"{path or 'The diff'} {refusal}, so the model was not shown it.")
                break
        else:
            head = re.sub(r"(?m)^(?:index|---|\+\+\+) .*\n?", "", head).rstrip()
            is_generated = any(map(_GENERATED.search, paths))
            changes.append(masked(head if is_generated else head + marker + body))
    if len(sections) > _MAX_FILES:
        notes.append(f"Only the first {_MAX_FILES} files were read.")
    if not changes:
        raise BadRequest(f"{notes[0]} Write this message by hand.")
    return changes, notes


def _fitting(changes: list[str], budget: int, count: Count) -> tuple[str, bool]:
    """The short ones whole, and the others in equal shares."""
    kept = {}
    for at, change in enumerate(sorted(changes, key=len)):
        lines = lines_within(change.split("\n"), budget // (len(changes) - at), count)
        kept[change] = "\n".join(lines)
        budget -= count(kept[change]) + 1
    shown = [kept[change] for change in changes]
    return "\n".join(filter(None, shown)), shown == changes


def _prompt(diff: str, examples: list[str]) -> list[Message]:
    system = "\n- ".join([f"{_SYSTEM} {_STYLE}", *examples]) if examples else _SYSTEM
    return [Message("system", system), Message("user", f"{fenced(diff, 'diff')}\n\n{_TASK}")]


def _tidied(answer: str, is_complete: bool) -> str:
    text = code_in(_LEAD_IN.sub("", without_thinking(answer).strip())).strip()
    if text.count('"') % 2 or (text[:1] == text[-1:] == '"' and text.count('"') == 2):
        text = text.strip('"')
    subject, _, body = text.partition("\n")
    if not is_complete:
        body = body.rpartition("\n")[0]
    return "\n\n".join(filter(None, [subject.strip().removesuffix("."), body.strip()]))
