"""The Litestar application."""

from litestar import Litestar
from litestar.datastructures import State
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin

from completion import __version__
from completion.api.http import assist, chat, completions, llama_server, ollama, status, tabby
from completion.api.http.gate import MAX_BODY_BYTES
from completion.api.http.replies import JsonRequest, error_response
from completion.api.lsp.socket import lsp
from completion.service import Service


def make_app(service: Service) -> Litestar:
    return Litestar(
        [
            status.health,
            status.models,
            completions.completions,
            chat.chat_completions,
            assist.chat,
            assist.edit,
            *tabby.ROUTES,
            *llama_server.ROUTES,
            *ollama.ROUTES,
            lsp,
        ],
        state=State({"service": service}, deep_copy=False),
        request_class=JsonRequest,
        request_max_body_size=MAX_BODY_BYTES,
        exception_handlers={Exception: error_response},
        # JSON alone: the HTML viewers load their scripts from other sites.
        openapi_config=OpenAPIConfig("Midline", __version__, render_plugins=[JsonRenderPlugin()]),
        logging_config=None,
    )
