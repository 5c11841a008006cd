"""The shapes of editor chat, inline edit and next edit, which HTTP and LSP share."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from completion.api.access import Caller
from completion.chat.assistant import Answer, Event, Rewritten
from completion.chat.briefing import Briefing
from completion.chat.focus import Focus
from completion.chat.material import Source
from completion.engine.model import Message
from completion.next_edit.offer import EditOffer
from completion.workspace.document import Document

Index = Annotated[int, Meta(ge=0, lt=2**31)]
Json = dict[str, Any]


class Position(Struct):
    line: Index
    character: Index


class Range(Struct):
    start: Position
    end: Position


class Turn(Struct):
    role: Literal["user", "assistant"]
    content: str
    # What `context.selection` was when this question was asked.
    selection: str = ""


class ChatFields(Struct, kw_only=True, rename="camel"):
    messages: Annotated[list[Turn], Meta(min_length=1, max_length=10_000)]
    range: Range | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None

    def conversation(self) -> list[Message]:
        """A question that got no answer joins the next, as templates want the two by turns."""
        messages: list[Message] = []
        for turn in self.messages:
            is_last = turn is self.messages[-1]
            parts = ["" if is_last else turn.selection, turn.content]
            if messages and messages[-1].role == turn.role and turn.content.strip():
                parts.insert(0, messages.pop().content)
            messages.append(Message(turn.role, "\n\n".join(filter(None, parts))))
        return messages


class CommitFields(Struct, kw_only=True, rename="camel"):
    diff: str
    # The repository's top folder, whose ignore rules apply.
    root_uri: str | None = None
    # The first lines of the latest commits.
    recent_subjects: Annotated[list[str], Meta(max_length=100)] = field(default_factory=list)


class EditFields(Struct, kw_only=True, rename="camel"):
    instruction: str
    range: Range


def focus_on(document: Document, uri: str | None, span: Range | None, caller: Caller) -> Focus:
    ends = (span.start, span.end) if span else (Position(0, 0),) * 2
    start, end = sorted(document.offset(at) for at in ends)
    return replace(
        focus_of(caller, uri), text=document.text, start=start, end=end, language=document.language
    )


def focus_of(caller: Caller, uri: str | None) -> Focus:
    return Focus(location=uri, local=caller.local, user=caller.user, roots=caller.roots)


def focus_in(caller: Caller, root_uri: str | None) -> Focus:
    """For a question about a repository, with no file open."""
    return focus_of(caller, root_uri and root_uri.rstrip("/\\") + "/untitled")


async def on_the_wire(
    events: AsyncGenerator[Event], document: Document | None
) -> AsyncGenerator[Json]:
    """`{context}`, any number of `{text}`, then `{result}`."""
    async with aclosing(events):
        async for event in events:
            if isinstance(event, str):
                yield {"text": event}
            elif isinstance(event, Briefing):
                yield {"context": _context(event)}
            else:
                yield {"result": _result(event, document) | {"context": _context(event.briefing)}}


def _context(briefing: Briefing) -> Json:
    told = {
        "files": briefing.files,
        "sources": list(map(source_on_the_wire, briefing.sources)),
        "notes": briefing.notes,
        "droppedMessages": briefing.n_dropped,
    }
    return told | ({"selection": briefing.selection} if briefing.selection else {})


def source_on_the_wire(source: Source) -> Json:
    place = {"path": source.path, "line": source.first_line, "endLine": source.last_line}
    return place | ({"uri": source.location} if source.location else {})


def range_on_the_wire(document: Document, start: int, end: int) -> Json:
    return {"start": document.position(start)._asdict(), "end": document.position(end)._asdict()}


def _result(made: Answer | Rewritten, document: Document | None) -> Json:
    if isinstance(made, Answer):
        return {"text": made.text, "finishReason": "stop" if made.is_complete else "length"}
    assert document, "an edit is always made to a document"
    return {"range": range_on_the_wire(document, made.start, made.end), "newText": made.text}


def text_edit(offer: EditOffer, start: int, end: int, encoding: str, eol: str) -> tuple[Json, str]:
    """The range and the new text, for a span that holds the offer's own."""
    document = Document(offer.text, "", 0, encoding)
    text = offer.text[start : offer.start] + offer.new + offer.text[offer.end : end]
    return range_on_the_wire(document, start, end), text.replace("\n", eol)


def line_ending_of(document: Document | None) -> str:
    return "\r\n" if document and "\r\n" in document.text else "\n"


def described(offer: EditOffer, document: Document | None, encoding: str) -> Json:
    """`document` is the client's copy of the offer's file, if it has one open."""
    span, text = text_edit(offer, offer.start, offer.end, encoding, line_ending_of(document))
    edit = {"range": span, "newText": text, "oldLines": offer.old_lines, "kind": offer.kind}
    count = {"remaining": offer.n_left, "mayBeMore": offer.has_more}
    return edit | (count if offer.n_left else {})
