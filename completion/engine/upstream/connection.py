"""HTTP to an upstream, with every failure put in words for the user."""

import asyncio
import json
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx2

from completion.base.background import Tasks, in_thread
from completion.base.errors import BadRequest, MidlineError, UpstreamFailed
from completion.base.system import is_loopback
from completion.base.text import well_formed
from completion.engine.back_off import BackOff

Json = dict[str, Any]
_ERROR_FIELD = re.compile(rb"^error: (.+)", re.MULTILINE)
_OVERHEARD_BYTES = 4096
_PAGE_TITLE = re.compile(r"<title>(.*?)</title>", re.IGNORECASE)
_LONGEST_WAIT_SECONDS = 3600
_PATIENT_SECONDS = 600


class UpstreamBusy(UpstreamFailed):
    """It has asked to be left alone for a while."""


class Connection:
    def __init__(self, url: str, key: str, timeout: float) -> None:
        try:
            parts = urlsplit(url)
            host, _ = parts.hostname, parts.port
            base = httpx2.URL(
                parts._replace(path=parts.path.rstrip("/") or "/v1", fragment="").geturl()
            )
        except (ValueError, httpx2.InvalidURL):
            host = None
        if not host:
            raise MidlineError("The upstream URL is malformed. Write it as http://HOST:PORT/v1.")
        # Without any password, since messages and health show it.
        self.url = str(base.copy_with(username=None, password=None, query=None))
        self.wanted_model = unquote(parts.fragment)
        self.host = host
        self._base = base
        self._back_off = BackOff()
        self._why_waiting = ""
        self._tasks = Tasks()
        self._unattended: asyncio.Task[None] | None = None
        self._timeout = timeout
        self._client = httpx2.AsyncClient(
            base_url=base,
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=timeout,
            # The queue is the limit. A wait for the pool would be blamed on the upstream.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32),
            # No proxy for this machine, but SSL_CERT_FILE counts everywhere.
            trust_env=not is_loopback(host),
            verify=httpx2.create_ssl_context(),
        )

    def beside_api(self, path: str) -> httpx2.URL:
        """A server's own routes lie beside /v1."""
        return self._base.copy_with(path=self._base.path.removesuffix("/v1") + path)

    async def ask(self, route: str | httpx2.URL, body: Json | None = None) -> Json:
        """Empty if the server has no such route."""
        return await self._answer_in(await self._request(route, body), route)

    async def list_models(self) -> Json:
        """Empty if the server lists none. Raises if it fails at everything, as a proxy may."""
        response = await self._request("models", None)
        if response.is_server_error and response.status_code != 503:
            # A server that works refuses this as a bad request, and computes nothing.
            second = await self._request("completions", {"model": self.wanted_model})
            if second.is_server_error:
                raise self._refusal(second)
        return await self._answer_in(response, "models")

    def ask_unattended(self, route: httpx2.URL, body: Json) -> None:
        """Sends a request that nothing cancels, unless the last one is still under way."""

        async def ask() -> None:
            with suppress(httpx2.HTTPError):
                await self._client.post(route, json=body, timeout=_PATIENT_SECONDS)

        is_free = self._unattended is None or self._unattended.done()
        if is_free and not (self._client.is_closed or self._back_off.is_waiting):
            self._unattended = self._tasks.start(ask())

    async def _request(self, route: str | httpx2.URL, body: Json | None) -> httpx2.Response:
        self._check_welcome()
        try:
            return await self._client.request("POST" if body else "GET", route, json=body)
        except httpx2.HTTPError as error:
            raise self._failure(error) from error

    async def _answer_in(self, response: httpx2.Response, route: str | httpx2.URL) -> Json:
        # A gateway may allow its API and nothing beside it.
        if response.status_code in (401, 403) and isinstance(route, str):
            raise self._refusal(response)
        # It is busy, or still loading its model.
        if response.status_code in (429, 503):
            raise self._refusal(response)
        try:
            answer = await in_thread(response.json)
        except ValueError:
            return {}
        return answer if response.is_success and isinstance(answer, dict) else {}

    async def stream(self, route: str | httpx2.URL, body: Json) -> AsyncGenerator[tuple[str, bool]]:
        """Each message of the reply, and whether it is the reply's whole body."""
        self._check_welcome()
        try:
            async with self._client.stream("POST", route, json=body) as response:
                kind = response.headers.get("content-type", "")
                if response.is_error or response.is_redirect:
                    await response.aread()
                    raise self._refusal(response)
                self._back_off = BackOff()
                if "event-stream" not in kind and "ndjson" not in kind:
                    await response.aread()
                    yield response.text, True
                    return
                source = _events(response) if "event-stream" in kind else _lines(response)
                async with aclosing(self._in_time(source)) as messages:
                    async for message in messages:
                        yield message, False
        except (httpx2.HTTPError, TimeoutError) as error:
            raise self._failure(error) from error

    async def close(self) -> None:
        await self._tasks.cancel()
        await self._client.aclose()

    def failed(self, body: str) -> UpstreamFailed:
        return UpstreamFailed(f"The upstream {self.url} failed: {_complaint(body)}")

    async def _in_time(self, messages: AsyncIterator[str]) -> AsyncGenerator[str]:
        while True:
            # Keep-alive comments make no message, so they do not count as an answer.
            async with asyncio.timeout(self._timeout):
                message = await anext(messages, None)
            if message is None:
                return
            if message.strip():
                yield message.strip()

    def _check_welcome(self) -> None:
        if self._back_off.is_waiting:
            raise UpstreamBusy(self._why_waiting)

    def _refusal(self, response: httpx2.Response) -> MidlineError:
        status = response.status_code
        said = f"The upstream {self.url} answered HTTP {status}: {_complaint(response.text)}"
        if status in (400, 413, 422):
            return BadRequest(said)
        wait = _seconds_until(response.headers.get("retry-after", ""))
        if status == 429 or (status == 503 and wait):
            # Requests that were under way together count as one.
            if wait or not self._back_off.is_waiting:
                self._back_off.failed(wait)
            self._why_waiting = f"{said} Midline waits before it asks again."
            return UpstreamBusy(self._why_waiting)
        if status in (401, 403):
            return UpstreamFailed(f"{said} Check --upstream-key or --chat-upstream-key.")
        fix = " Check the URL, and name the model after it: http://HOST/v1#NAME."
        return UpstreamFailed(said + fix if status < 429 else said)

    def _failure(self, error: Exception) -> UpstreamFailed:
        if isinstance(error, httpx2.TimeoutException | TimeoutError):
            return UpstreamFailed(
                f"The upstream {self.url} sent nothing for {self._timeout:g} seconds. "
                "Check that server, or raise --upstream-timeout."
            )
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return UpstreamFailed(
                f"The certificate of the upstream {self.url} is not trusted ({error}). "
                "Set SSL_CERT_FILE to the certificate of whoever signed it."
            )
        return UpstreamFailed(
            f"Cannot reach the upstream {self.url} ({str(error) or type(error).__name__}). "
            "Check that it is running."
        )


class _Overheard(httpx2.AsyncByteStream):
    """Keeps the end of what it passes on."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream
        self.end = b""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self.end = (self.end + chunk)[-_OVERHEARD_BYTES:]
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _events(response: httpx2.Response) -> AsyncGenerator[str]:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    overheard = response.stream = _Overheard(response.stream)
    async for event in httpx2.EventSource(response):
        # Older builds of llama-server put an error in a field that event readers skip.
        if event.data == "[DONE]" and (error := _ERROR_FIELD.search(overheard.end)):
            yield f'{{"error": {error[1].decode(errors="replace")}}}'
        yield event.data


async def _lines(response: httpx2.Response) -> AsyncGenerator[str]:
    # `aiter_lines` would also split at U+0085, which JSON leaves as it is.
    rest = ""
    async for text in response.aiter_text():
        *lines, rest = (rest + text).split("\n")
        for line in lines:
            yield line
    yield rest


def _seconds_until(retry_after: str) -> float | None:
    """Reads a `Retry-After` header, which is seconds or a date."""
    try:
        if retry_after.replace(".", "", 1).isdecimal():
            seconds = float(retry_after)
        else:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return min(seconds, _LONGEST_WAIT_SECONDS) if seconds > 0 else None


def _complaint(body: str) -> str:
    try:
        error = json.loads(body)["error"]
        text = str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        # A proxy's own errors are web pages.
        title = _PAGE_TITLE.search(body[:1000])
        text = title[1] if title else body
    return " ".join(well_formed(text).split())[:300].rstrip(".") + "."
