"""Asking the running server, as its owner. It imports little, so that commands start quickly."""

import http.client
import json
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from completion.api.registry import RunningServer
from completion.base.errors import BadRequest, MidlineError

Json = dict[str, Any]
_STATUS_SECONDS = 10
_POLL_SECONDS = 0.1


class NoAnswer(MidlineError):
    pass


class Client:
    def __init__(self, server: RunningServer) -> None:
        self.server = server

    def status(self) -> Json:
        return self.ask("/status.json", None, _STATUS_SECONDS)

    def status_once_loaded(self) -> Json:
        while (status := self.status())["health"]["status"] == "loading":
            time.sleep(_POLL_SECONDS)
        return status

    def ask(self, route: str, body: Json | None, seconds: float | None = None) -> Json:
        with self._reply(route, body, seconds) as reply:
            return dict(json.load(reply))

    def events(self, route: str, body: Json) -> Iterator[Json]:
        with self._reply(route, body | {"stream": True}, None) as reply:
            for line in reply:
                if line.startswith(b"data: [DONE]"):
                    return
                if line.startswith(b"data: "):
                    if "error" in (event := json.loads(line[len(b"data: ") :])):
                        raise MidlineError(event["error"]["message"])
                    yield event
            raise ConnectionError("it hung up")

    @contextmanager
    def _reply(
        self, route: str, body: Json | None, seconds: float | None
    ) -> Iterator[http.client.HTTPResponse]:
        headers = {"Host": "localhost", "Authorization": f"Bearer {self.server.owner_key()}"}
        try:
            with closing(self._connection(seconds)) as connection:
                method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
                connection.request(method, route, content, headers)
                reply = connection.getresponse()
                if reply.status != 200:
                    raise self._refusal(reply)
                yield reply
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise NoAnswer(
                f"The server at {self.server.url} (process {self.server.pid}) does not answer "
                f"({error}). See `midline logs`, or run `midline restart`."
            ) from error

    def _connection(self, seconds: float | None) -> http.client.HTTPConnection:
        server = self.server
        if not server.tls:
            return http.client.HTTPConnection(server.host, server.port, timeout=seconds)
        # Its certificate names it as others see it. Here, the locked record says who it is.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return http.client.HTTPSConnection(
            server.host, server.port, timeout=seconds, context=context
        )

    def _refusal(self, reply: http.client.HTTPResponse) -> MidlineError:
        if reply.status in (401, 404):
            return NoAnswer(
                f"The server at {self.server.url} is of an earlier release, or another user's. "
                "Run `midline restart` as its user."
            )
        message = json.load(reply)["error"]["message"]
        return BadRequest(message) if reply.status == 400 else MidlineError(message)
