"""The params of `textDocument/didChange`, read alike by the server and the bridge."""

from typing import Annotated, Any

import msgspec

from completion.workspace.document import Document, DocumentUpdate

_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Position(msgspec.Struct):
    line: _Count
    character: _Count


class _Range(msgspec.Struct):
    start: _Position
    end: _Position


class _ContentChange(msgspec.Struct):
    text: str
    range: _Range | None = None


class _VersionedDocument(msgspec.Struct):
    uri: str
    version: int


class DidChange(msgspec.Struct, rename="camel"):
    text_document: _VersionedDocument
    content_changes: list[_ContentChange]

    def update_of(self, document: Document) -> DocumentUpdate:
        return document.prepare((each.range, each.text) for each in self.content_changes)


def did_change_from(params: Any) -> DidChange:
    """Raises `msgspec.ValidationError`, which is a ValueError."""
    return msgspec.convert(params, DidChange, strict=False)
