"""The Litestar application."""

from litestar import Litestar
from litestar.datastructures import State
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme

from completion import __version__
from completion.api import dashboard
from completion.api.connections import Connections
from completion.api.http import (
    assist,
    chat,
    completions,
    explain,
    llama_server,
    metrics,
    next_edit,
    ollama,
    repos,
    search,
    status,
    tabby,
)
from completion.api.http.replies import JsonRequest, error_response
from completion.api.lsp.route import lsp
from completion.base import limits
from completion.service.service import Service


def make_app(service: Service, connections: Connections) -> Litestar:
    return Litestar(
        [
            *status.ROUTES,
            completions.completions,
            chat.chat_completions,
            assist.chat,
            assist.edit,
            assist.commit_message,
            search.search,
            next_edit.next_edit,
            *tabby.ROUTES,
            *llama_server.ROUTES,
            *ollama.ROUTES,
            *dashboard.ROUTES,
            explain.explain,
            metrics.metrics,
            repos.fetch,
            lsp,
        ],
        state=State({"service": service, "connections": connections}, deep_copy=False),
        request_class=JsonRequest,
        request_max_body_size=limits.BODY_BYTES,
        exception_handlers={Exception: error_response},
        # JSON alone: the HTML viewers load their scripts from other sites.
        openapi_config=OpenAPIConfig(
            "Midline",
            __version__,
            render_plugins=[JsonRenderPlugin()],
            components=Components(
                security_schemes={"token": SecurityScheme("http", scheme="bearer")}
            ),
            security=[{}, {"token": []}],
        ),
        logging_config=None,
    )
