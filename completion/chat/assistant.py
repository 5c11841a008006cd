"""Chat and edits that know the user's code. Each streams a briefing, text, then its result."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import asdict, dataclass, replace

from completion.base.background import in_thread
from completion.base.errors import BadRequest
from completion.base.text import well_formed
from completion.chat import tasks
from completion.chat.briefing import Briefing, brief
from completion.chat.chat import DEFAULT_MAX_TOKENS, Chat, ChatRequest
from completion.chat.commit_message import CommitMessage, commit_message
from completion.chat.editing.indentation import without_margin
from completion.chat.editing.rewrite import is_about_indentation, rewritten
from completion.chat.fences import fence_for, fenced
from completion.chat.finding.finder import Finder
from completion.chat.finding.references import references_of
from completion.chat.focus import Focus
from completion.engine.model import Message
from completion.engine.protocol import Sampling
from completion.workspace.visibility import Visibility, masked
from indexers.files.secrets import adds_mask

_ANSWERING = "You are a programming assistant. Answer briefly, in Markdown."
_EDITING = "You edit code. Reply with only the new code, in one code block."
# What an edit may add, beyond twice the selection.
_GROWTH_TOKENS = 512
_MIN_GROWTH_TOKENS = 32
# More than the largest prompt holds.
MAX_HITS = 60


@dataclass(frozen=True, slots=True)
class Answer:
    briefing: Briefing
    text: str
    is_complete: bool


@dataclass(frozen=True, slots=True)
class Rewritten:
    """`text` replaces the characters from `start` to `end`, which are whole lines."""

    briefing: Briefing
    start: int
    end: int
    text: str


Event = Briefing | str | Answer | Rewritten


class Assistant:
    def __init__(self, chat: Chat, visibility: Visibility, finder: Finder) -> None:
        self._chat = chat
        self._finder = finder
        self._visibility = visibility

    async def answer(
        self,
        conversation: Sequence[Message],
        focus: Focus,
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> AsyncGenerator[Event]:
        briefing, limit = await self.prepare(conversation, focus, max_tokens)
        yield briefing
        text = ""
        sampling = {} if temperature is None else {"temperature": temperature}
        request = ChatRequest(briefing.messages, limit, sampling, user=focus.user)
        async with aclosing(self._chat.stream(request)) as pieces:
            async for piece in pieces:
                if piece.text:
                    text += piece.text
                    yield piece.text
        yield Answer(briefing, text, piece.finish == "stop")

    async def prepare(
        self, conversation: Sequence[Message], focus: Focus, max_tokens: int | None = None
    ) -> tuple[Briefing, int]:
        """The prompt for an answer, and the most tokens that the answer may take."""
        if conversation[-1].role != "user" or not conversation[-1].content.strip():
            raise BadRequest("The last message must be the user's, and not empty.")
        is_explain_action = conversation[-1].content == tasks.EXPLAIN
        if is_explain_action:
            focus = await in_thread(focus.or_enclosing)
        focus = replace(focus, refusal=await self._refusal(focus))
        questions = [well_formed(each.content) for each in conversation if each.role == "user"]
        references = await in_thread(lambda: references_of(questions, focus, self._visibility))
        findings = None
        if references.sought.strip() and not is_explain_action:
            findings = await self._finder.find(
                references.sought, focus, MAX_HITS, references.folders
            )
        await self._chat.template()
        context_size = self._chat.model.context_size
        limit = min(max_tokens or DEFAULT_MAX_TOKENS, context_size // 3)
        messages = [Message("system", _ANSWERING), *conversation]
        room = context_size - limit
        briefing = await in_thread(
            lambda: brief(self._chat, self._visibility, messages, focus, room, references, findings)
        )
        return briefing, limit

    async def edit(self, instruction: str, focus: Focus) -> AsyncGenerator[Event]:
        if not instruction.strip():
            raise BadRequest("The instruction is empty. Say what should change.")
        if instruction in (tasks.DOCUMENT, tasks.fix([])):
            focus = await in_thread(focus.or_enclosing)
        focus = focus.whole_lines()
        original = focus.parts[1]
        capabilities = self._chat.model.capabilities
        if refusal := await self._refusal(focus):
            raise BadRequest(f"This file {refusal}. Edit it by hand.")
        await self._chat.template()
        # The new text of a Markdown file may have fences where the old had none.
        fence = fence_for(original + (" ```" if focus.fence_label == "markdown" else ""))
        # Opening the code block for the model keeps it from chatting instead.
        opening = f"{fence}{focus.fence_label}\n" if capabilities.takes_tokens else ""
        briefing, limit = await in_thread(lambda: self._brief_edit(instruction, focus, opening))
        yield briefing
        stop = (f"\n{fence}",) if opening else ()
        # An edit is mostly a copy, which chance or a penalty on repeating would spoil.
        request = ChatRequest(
            briefing.messages, limit, asdict(Sampling()), stop, focus.user, opening
        )
        said = opening
        async with aclosing(self._chat.stream(request)) as pieces:
            async for piece in pieces:
                if piece.text:
                    said += piece.text
                    yield piece.text
        # Half an answer would silently delete the rest of the selection.
        if piece.finish != "stop":
            raise BadRequest("The model did not finish the edit. Select less, or reword it.")
        text = rewritten(said, focus, instruction).replace("\n", focus.line_ending)
        if adds_mask(text, original + instruction):
            raise BadRequest("The model wrote a mask in place of a credential. Edit this by hand.")
        yield Rewritten(briefing, focus.start, focus.end, text)

    async def commit_message(
        self, diff: str, repository: Focus, subjects: Sequence[str] = ()
    ) -> CommitMessage:
        return await commit_message(self._chat, self._visibility, diff, repository, subjects)

    async def _refusal(self, focus: Focus) -> str | None:
        place = focus.location, focus.git_url, focus.local
        return await self._visibility.refusal(*place, focus.text, roots=focus.roots)

    def _brief_edit(self, instruction: str, focus: Focus, opening: str) -> tuple[Briefing, int]:
        """Also the most tokens that the new code may take."""
        model = self._chat.model
        code = focus.parts[1]
        if not is_about_indentation(instruction):
            code = without_margin(code)
        if code.strip():
            task = f"Code to change:\n{fenced(code, focus.fence_label)}\n\nRewrite only this code."
        else:
            above = masked(focus.parts[0].rstrip().rpartition("\n")[2])[-200:]
            task = f"Write new code to go after the line `{above}`." if above else "Write code."
        asked = [Message("system", _EDITING), Message("user", f"{task} {instruction}")]
        size = model.count(code)
        room = model.context_size - model.count(opening) - 1
        spare = room - self._chat.size(asked)
        if spare < size + _MIN_GROWTH_TOKENS:
            raise BadRequest(
                f"The selection ({size} tokens) and its rewrite do not fit the chat model. "
                "Select less, or start Midline with a larger --context-size."
            )
        limit = min(2 * size + _GROWTH_TOKENS, size + (spare - size) * 2 // 3)
        references = references_of([], focus, self._visibility)
        briefing = brief(
            self._chat, self._visibility, asked, focus, room - limit, references, is_edit=True
        )
        return briefing, limit
