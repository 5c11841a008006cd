"""`midline/editorContext`, by which an editor says what its own language server knows."""

import time
from typing import Any

import msgspec

from completion.api.assist_wire import Position
from completion.api.lsp.assist import DocumentId, parsed
from completion.api.lsp.protocol import EDITOR_CONTEXT_METHOD, Server
from completion.workspace.editor_context import Copy, Diagnostic, EditorContext
from indexers.context import Hint

# Whatever is beyond these is dropped.
_MAX_DEFINITIONS = 48
_MAX_DIAGNOSTICS = 20
_MAX_TEXT_CHARS = 8000


class _Definition(msgspec.Struct, rename="camel"):
    name: str
    uri: str
    line: int
    text: str = ""
    is_type: bool = False


class _Diagnostic(msgspec.Struct):
    line: int
    message: str


class _Copied(msgspec.Struct):
    uri: str
    text: str


class _Params(msgspec.Struct, rename="camel"):
    text_document: DocumentId
    position: Position
    definitions: list[_Definition] = []
    diagnostics: list[_Diagnostic] = []
    copied: _Copied | None = None


def add_editor_context(server: Server) -> None:
    @server.feature(EDITOR_CONTEXT_METHOD)
    def told(params: Any) -> None:
        workspace = server.client
        workspace.editor_context = _context_of(parsed(params, _Params), workspace.editor_context)


def _context_of(params: _Params, earlier: EditorContext) -> EditorContext:
    hints = [
        Hint(each.name, each.uri, each.line, each.text[:_MAX_TEXT_CHARS], each.is_type)
        for each in params.definitions[:_MAX_DEFINITIONS]
    ]
    diagnostics = [
        Diagnostic(each.line, each.message) for each in params.diagnostics[:_MAX_DIAGNOSTICS]
    ]
    copy = earlier.copy
    if copied := params.copied:
        copy = Copy(copied.uri, copied.text[:_MAX_TEXT_CHARS], time.monotonic())
    return EditorContext(params.text_document.uri, params.position.line, hints, diagnostics, copy)
