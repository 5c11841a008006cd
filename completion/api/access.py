"""Who may connect, and as whom."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from completion.base import system
from completion.base.background import in_thread
from completion.base.home import home
from completion.base.settings import Settings
from completion.base.system import is_loopback
from completion.engine.model import LOCAL_USER
from completion.store.tokens import AccessToken, Tokens

Result = TypeVar("Result")
Headers = dict[bytes, bytes]
CALLER_KEY = "midline.caller"
PEER_KEY = "midline.peer"
_PROXY_HEADERS = (b"forwarded", b"x-forwarded-for", b"x-real-ip")
_HOW_TO_GET_ONE = "`midline token create NAME` on the server makes one."


@dataclass(frozen=True, slots=True)
class Caller:
    # Whether it is the server's own account on this machine, whose paths are read and indexed.
    local: bool
    token: AccessToken | None = None

    @property
    def user(self) -> str:
        return self.token.user if self.token else LOCAL_USER

    @property
    def roots(self) -> frozenset[Path] | None:
        return self.token.repos if self.token else None

    def may_see(self, shared_folder: Path) -> bool:
        return self.roots is None or shared_folder in self.roots


class Peer:
    """The other end of one TCP connection, which may carry many requests."""

    def __init__(self) -> None:
        self._is_owner: bool | None = None

    async def is_owner(self, scope: dict[str, Any]) -> bool:
        """Whether it belongs to the account that runs the server. The system is asked once."""
        ours, theirs = scope["server"], scope["client"]
        if self._is_owner is None and ours and theirs:
            self._is_owner = await in_thread(lambda: system.is_own_peer(ours, theirs))
        return bool(self._is_owner)


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def caller_of(connection: Any) -> Caller:
    """Of a request or a WebSocket. Routes that are open to anyone have none."""
    caller: Caller = connection.scope[CALLER_KEY]
    return caller


class Access:
    def __init__(self, settings: Settings, on_loopback: bool) -> None:
        self._hosts = set(settings.allowed_host)
        self._checks_host = on_loopback or bool(self._hosts)
        # Tunnels and proxies make anyone look local, so on a shared server nobody is.
        self.is_shared = not on_loopback or settings.auth == "required" or bool(self._hosts)
        # Whoever can read it from Midline's home is the user that the server runs as.
        self.owner_key = secrets.token_hex(32)
        self._tokens: Tokens | None = None
        self._thread = ThreadPoolExecutor(1, "midline-tokens")

    @property
    def tokens(self) -> Tokens:
        self._tokens = self._tokens or Tokens()
        return self._tokens

    async def read_tokens(self, read: Callable[[Tokens], Result]) -> Result:
        """Off the event loop, as the store may be locked or on a slow disk."""
        return await asyncio.wrap_future(self._thread.submit(lambda: read(self.tokens)))

    def check_origin(self, headers: Headers) -> None:
        """Any web page can send requests to localhost, or rebind its own name to it."""
        host, origin = (headers.get(name, b"").decode("latin-1") for name in (b"host", b"origin"))
        try:
            name = urlsplit(f"//{host}").hostname or ""
            page = urlsplit(origin)
        except ValueError:
            raise Refusal(403, "The Host or Origin header is malformed.") from None
        if self._checks_host and host and not (is_loopback(name) or name in self._hosts):
            raise Refusal(
                403, "This server does not answer to that name. Add it with --allowed-host."
            )
        if origin and page.netloc.lower() != host.lower() and page.hostname not in self._hosts:
            raise Refusal(403, "Requests from other web pages are refused.")

    async def identify(self, headers: Headers, scope: dict[str, Any]) -> Caller:
        scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if secrets.compare_digest(secret.encode(), self.owner_key.encode()):
            return Caller(local=True)
        is_direct = not self.is_shared and headers.keys().isdisjoint(_PROXY_HEADERS)
        local = is_direct and await scope["state"][PEER_KEY].is_owner(scope)
        # Many clients send a key that was never meant to be checked.
        is_checkable = secret and (self._tokens or (home() / "tokens.db").exists())
        token = await self.read_tokens(lambda tokens: tokens.find(secret)) if is_checkable else None
        if token or local:
            return Caller(local and not (token and token.repos), token)
        if is_direct:
            raise Refusal(
                401,
                "This server belongs to another account. Start one of your own, or send a valid "
                f"token as `Authorization: Bearer TOKEN`. {_HOW_TO_GET_ONE}",
            )
        if secret:
            raise Refusal(401, f"The token is unknown or was revoked. {_HOW_TO_GET_ONE}")
        raise Refusal(401, f"Send a token as `Authorization: Bearer TOKEN`. {_HOW_TO_GET_ONE}")
