"""pygls made safe for many clients in one process."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

import attrs
import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.protocol.json_rpc import JsonRPCRequestMessage

from completion import __version__
from completion.api import request_log
from completion.api.change_wire import did_change_from
from completion.api.json_input import TooDeep, parse_json
from completion.api.lsp.validation import is_json_rpc, is_well_typed
from completion.base import limits
from completion.base.background import in_thread, log, log_bug
from completion.base.errors import MidlineError, TooBusy
from completion.workspace.document import Document, Edit
from completion.workspace.workspace import Workspace

STREAM_METHOD = "midline/streamInlineCompletion"
CHAT_METHOD = "midline/chat"
EDIT_METHOD = "midline/edit"
MENTIONS_METHOD = "midline/mentions"
MERGE_METHOD = "midline/merge"
STATUS_METHOD = "midline/status"
CURSOR_METHOD = "midline/cursor"
EDITOR_CONTEXT_METHOD = "midline/editorContext"
GREW_METHOD = "midline/suggestionGrew"
NEXT_EDIT_METHOD = "midline/nextEdit"
INLINE_EDIT_METHOD = "textDocument/copilotInlineEdit"
COMMIT_MESSAGE_METHOD = "midline/commitMessage"
WHY_EMPTY_METHOD = "midline/whyEmpty"
_PLAIN_METHODS = (
    CHAT_METHOD,
    EDIT_METHOD,
    MENTIONS_METHOD,
    MERGE_METHOD,
    COMMIT_MESSAGE_METHOD,
    STATUS_METHOD,
    WHY_EMPTY_METHOD,
    NEXT_EDIT_METHOD,
    INLINE_EDIT_METHOD,
)
# What Copilot's clients also send, and Midline has no use for.
_UNUSED_NOTICES = (
    "textDocument/didFocus",
    "textDocument/didShowInlineEdit",
    "textDocument/didShowCompletion",
    "textDocument/didPartiallyAcceptCompletion",
)
_ERRORS = types.ErrorCodes
# A longer `didChange` is worked out in a thread. This holds some forty edits.
_QUICK_CHANGE_CHARS = 4096


@attrs.define(kw_only=True)
class StreamParams(types.InlineCompletionParams):
    partial_result_token: int | str


@attrs.define
class StreamRequest:
    id: int | str
    params: StreamParams
    method: str
    jsonrpc: str


@attrs.define
class CursorNotification:
    params: types.TextDocumentPositionParams
    method: str
    jsonrpc: str


@attrs.define
class PlainNotification:
    params: Any
    method: str
    jsonrpc: str


def request_failed(error: MidlineError) -> JsonRpcException:
    data = {"retryAfter": 2} if isinstance(error, TooBusy) else None
    return JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value, data)


class Protocol(LanguageServerProtocol):
    def __init__(self, server: LanguageServer, converter: Any) -> None:
        super().__init__(server, converter)
        # In place of pygls' own store, which breaks lines at form feeds and U+2028, and reads
        # unopened URIs from the server's disk.
        self.client = Workspace()
        self.exited = False
        # Their params are left as JSON, to be checked by the same types as over HTTP.
        self.plain_methods = set(_PLAIN_METHODS)
        # Raises if the client is asking too fast.
        self.admit: Callable[[], None] = lambda: None
        # Told each request's method, its outcome and when it came.
        self.answered: Callable[[str, object, float], None] = lambda *_: None
        self.edited: Callable[[str, list[Edit]], None] = lambda *_: None
        self._unanswered: dict[int | str, tuple[str, float]] = {}
        self._was_warned = self._was_malformed = False

    async def receive(self, frame: str | bytes) -> None:
        """Takes whatever a client sent. pygls raises on bad input, before it can answer."""
        try:
            data = await parse_json(frame)
        except TooDeep as error:
            own_id = error.parsed.get("id") if is_json_rpc(error.parsed) else None
            message = f"The message is nested over {limits.NESTING} levels deep."
            self._reject(own_id, _ERRORS.InvalidRequest, message)
            return
        except ValueError:
            self._reject(None, _ERRORS.ParseError, "The message is not valid JSON.")
            return
        if not is_json_rpc(data):
            self._reject(None, _ERRORS.InvalidRequest, "The message is not JSON-RPC 2.0.")
        elif "id" in data and "method" in data:
            self._receive_request(data)
        elif self._is_request(data.get("method", "")):
            pass  # With no id, nobody could be given its answer.
        elif data.get("method") in _UNUSED_NOTICES:
            pass
        elif self._workspace is not None or data.get("method") == types.EXIT:
            try:
                if data.get("method") == types.TEXT_DOCUMENT_DID_CHANGE and not self._shutdown:
                    await self._did_change(data.get("params"), len(frame))
                else:
                    self._receive_notice_or_reply(data)
            except (JsonRpcException, AttributeError, TypeError, msgspec.ValidationError):
                if not self._was_malformed:
                    log.warning("Ignoring a client's malformed LSP notifications or responses.")
                self._was_malformed = True
        # pygls leaves an entry behind for each notification.
        for key in [key for key, future in self._request_futures.items() if future.done()]:
            del self._request_futures[key]

    def _receive_notice_or_reply(self, data: dict[str, Any]) -> None:
        message = self.structure_message(data)
        if "method" in data and not self._shutdown:
            copy_context().run(self._handle_notification, message.method, message.params)
        else:
            self.handle_message(message)

    def _receive_request(self, data: dict[str, Any]) -> None:
        request_id, method = data["id"], data["method"]
        initializing = method == types.INITIALIZE
        if self._workspace is None and not initializing:
            self._reject(request_id, _ERRORS.ServerNotInitialized, "Send initialize first.")
        elif self._shutdown or (initializing and self._workspace is not None):
            self._reject(request_id, _ERRORS.InvalidRequest, f"It is too late for {method}.")
        elif method not in self.fm.features and method not in self.fm.builtin_features:
            self._reject(request_id, _ERRORS.MethodNotFound, f"Midline has no method {method}.")
        elif not self._is_request(method):
            self._reject(request_id, _ERRORS.InvalidRequest, f"{method} takes no id.")
        elif request_id in self._unanswered:
            self._reject(request_id, _ERRORS.InvalidRequest, "A request with that id is under way.")
        else:
            try:
                self._start(data)
            except TooBusy as error:
                failure = request_failed(error)
                self._reject(request_id, failure.code, failure.message, failure.data)
            except (JsonRpcException, AttributeError):
                self._reject(request_id, _ERRORS.InvalidParams, f"The params do not fit {method}.")

    def _is_request(self, method: str) -> bool:
        kind = self.get_message_type(method)
        return "id" in attrs.fields_dict(kind) if kind else method in self.fm.features

    def _start(self, request: dict[str, Any]) -> None:
        self.admit()
        if len(self._unanswered) >= limits.PENDING_REQUESTS:
            raise TooBusy(f"{limits.PENDING_REQUESTS} requests are under way. Wait for one to end.")
        message = self.structure_message(_with_trigger_kind(request))
        self._unanswered[request["id"]] = request["method"], time.perf_counter()
        # pygls' own dispatch spends as long on finding the kind as all of ours on the message.
        copy_context().run(self._handle_request, message.id, message.method, message.params)

    def _reject(
        self, request_id: int | str | None, code: int, message: str, data: object = None
    ) -> None:
        error = {"code": int(code), "message": message} | ({"data": data} if data else {})
        self.answered("other", int(code), time.perf_counter())
        self._send_data({"jsonrpc": "2.0", "id": request_id, "error": error})

    def _send_response(
        self, msg_id: Any, result: Any = None, error: types.ResponseError | None = None
    ) -> None:
        if error and error.code == _ERRORS.InternalError:
            # pygls would send the traceback, with the server's paths in it.
            error = types.ResponseError(error.code, "Midline hit a bug; see the server's log.")
        super()._send_response(msg_id, result, error)
        if asked := self._unanswered.pop(msg_id, None):
            self.answered(asked[0], int(error.code) if error else "ok", asked[1])

    def structure_message(self, data: dict[str, Any]) -> Any:
        if "id" in data and (method := data.get("method")) in self.plain_methods:
            return JsonRPCRequestMessage(
                id=data["id"], method=method, jsonrpc="2.0", params=data.get("params")
            )
        if "id" not in data and data.get("method") == EDITOR_CONTEXT_METHOD:
            return PlainNotification(data.get("params"), EDITOR_CONTEXT_METHOD, "2.0")
        if not is_well_typed(message := super().structure_message(data)):
            raise JsonRpcException("A value has the wrong type.", _ERRORS.InvalidParams.value)
        return message

    def get_message_type(self, method: str) -> type[Any] | None:
        own = {
            STREAM_METHOD: StreamRequest,
            CURSOR_METHOD: CursorNotification,
            EDITOR_CONTEXT_METHOD: PlainNotification,
        }
        return own.get(method) or super().get_message_type(method)

    def encoding(self) -> str:
        return str(
            getattr(self.workspace.position_encoding, "value", self.workspace.position_encoding)
        )

    def cancel_all(self) -> None:
        for future in list(self._request_futures.values()):
            if isinstance(future, asyncio.Future):
                future.cancel()

    @contextmanager
    def _warning_once(self) -> Iterator[None]:
        """A notification has no answer to fail with."""
        try:
            yield
        except MidlineError as error:
            if not self._was_warned:
                self._was_warned = True
                shown = types.ShowMessageParams(types.MessageType.Warning, f"Midline: {error}")
                self.notify(types.WINDOW_SHOW_MESSAGE, shown)

    def _then_feature(self, method: str, params: Any) -> None:
        if feature := self.fm.features.get(method):
            feature(params)

    @lsp_method(types.EXIT)
    def lsp_exit(self, *args: Any) -> None:  # type: ignore[override]
        """Ends this connection; pygls would end the process."""
        self.exited = True

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(  # type: ignore[override]
        self, params: types.ExecuteCommandParams
    ) -> Any:
        """pygls' own never answers for a command that fails or is cancelled."""
        if not (command := self.fm.commands.get(params.command)):
            message = f"Midline has no command {params.command}."
            raise JsonRpcException(message, _ERRORS.InvalidParams.value)
        return await command(*params.arguments or ())

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        with self._warning_once():
            item = params.text_document
            self.client.open(
                item.uri, Document(item.text, item.language_id, item.version, self.encoding())
            )
        self._then_feature(types.TEXT_DOCUMENT_DID_OPEN, params)

    async def _did_change(self, params: Any, n_chars: int) -> None:
        """Bypasses pygls, which would check and apply thousands of edits on the event loop."""
        change = did_change_from(params)
        uri = change.text_document.uri
        if (document := self.client.document(uri)) is None:
            return
        if n_chars <= _QUICK_CHANGE_CHARS:
            update = change.update_of(document)
        else:
            update = await in_thread(lambda: change.update_of(document))
        document.commit(update)
        document.version = change.text_document.version
        with self._warning_once():
            self.client.edited(uri, update.edits)
        try:
            self.edited(uri, update.edits)
        except Exception as error:
            log_bug("Following an edit failed", error)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self.client.close_document(params.text_document.uri)
        self._then_feature(types.TEXT_DOCUMENT_DID_CLOSE, params)


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self, write: Callable[[bytes], None], client: Workspace) -> None:
        super().__init__("midline", __version__, protocol_cls=Protocol)
        self.client = self.protocol.client = client
        self.client_name = "unnamed"
        self.protocol.set_writer(_FrameSink(write), include_headers=False)

    def report_server_error(self, error: Exception, source: Any) -> None:
        """pygls would pop every failure up in the editor."""
        if getattr(error, "code", _ERRORS.InternalError) == _ERRORS.InternalError:
            log_bug(
                f"An LSP handler of {request_log.request_id.get()} failed",
                sys.exception() or error,
            )


class _FrameSink:
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write

    def write(self, data: bytes) -> None:
        self._write(data)

    def close(self) -> None:
        """The socket's owner closes it."""


def _with_trigger_kind(data: dict[str, Any]) -> dict[str, Any]:
    """Some clients leave the context out, and vscode-languageclient 9 sends 0 for "invoked"."""
    params = data.get("params")
    if data["method"] in (types.TEXT_DOCUMENT_INLINE_COMPLETION, STREAM_METHOD) and isinstance(
        params, dict
    ):
        context = params.setdefault("context", {"triggerKind": 2})
        if isinstance(context, dict) and context.get("triggerKind") == 0:
            context["triggerKind"] = 1
    return data
