"""Who may see the pages: an admin, or whoever has the URL that the command printed."""

import hashlib
import secrets
import time
from typing import Any

from itsdangerous import BadData, URLSafeTimedSerializer
from pydantic import SecretStr
from starlette.requests import Request
from starlette.responses import Response

from agent_memory import AgentMemory
from agent_memory.http import ApiKeys

LIFETIME_SECONDS = 12 * 3600


class Sessions:
    """A session is a signed cookie. It names the key that opened it, and ends with that key.

    This process remembers which sessions were signed out. Processes that share a secret cannot
    know that of each other, so there signing out ends every session of the key.
    """

    def __init__(self, memory: AgentMemory, secret: SecretStr | None = None) -> None:
        self._keys = ApiKeys(memory)
        self._signer = URLSafeTimedSerializer(
            secret.get_secret_value() if secret else secrets.token_bytes(32),
            salt="agent-memory-inspector session",
            signer_kwargs={"digest_method": hashlib.sha256},
        )
        self._shared = secret is not None
        self._invitations: dict[bytes, bool] = {}
        self._ended: dict[str, float] = {}

    def invite(self, *, once: bool = False) -> str:
        """A token for a URL. It signs in for as long as this process runs, or only once."""
        token = secrets.token_urlsafe(32)
        self._invitations[_digest(token)] = once
        return token

    def for_token(self, token: str) -> str | None:
        """A new session, if that is a token from `invite`."""
        if (once := self._invitations.get(_digest(token))) is None:
            return None
        if once:
            del self._invitations[_digest(token)]
        return self._open()

    async def for_key(self, key: str) -> str | None:
        """A new session, if that is an admin's key."""
        found = await self._keys.averify(key)
        if found is None or not found.admin:
            return None
        return self._open(user=found.user_id, key=found.id, sign_outs=found.sign_outs)

    async def admits(self, request: Request) -> bool:
        """Whether the server around us, an admin's key or a session vouches for this request."""
        if getattr(getattr(request.state, "caller", None), "admin", False):
            return True
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and await self.for_key(key.strip()):
            return True
        return await self._valid(request) is not None

    async def end(self, request: Request) -> None:
        """Refuse this request's cookie from now on, and every copy of it."""
        if (held := await self._valid(request)) is None:
            return
        now = time.time()
        self._ended = {id_: at for id_, at in self._ended.items() if now - at <= LIFETIME_SECONDS}
        self._ended[held["id"]] = now
        if self._shared and "key" in held:
            await self._keys.asign_out(held["key"])

    def _open(self, **key: object) -> str:
        return self._signer.dumps({"id": secrets.token_urlsafe(12), **key})

    async def _valid(self, request: Request) -> dict[str, Any] | None:
        try:
            held: dict[str, Any] = self._signer.loads(session_of(request), max_age=LIFETIME_SECONDS)
        except BadData:
            return None
        if held["id"] in self._ended:
            return None
        if "key" not in held:
            return held
        keys = {(key.id, key.sign_outs) for key in await self._keys.aissued(held["user"])}
        return held if (held["key"], held["sign_outs"]) in keys else None


def session_of(request: Request) -> str:
    return request.cookies.get(_cookie_name(request), "")


def keep(request: Request, response: Response, session: str | None) -> Response:
    """Give the browser a session or, with `None`, take it away."""
    response.set_cookie(
        _cookie_name(request),
        session or "",
        max_age=None if session else 0,
        path=request.scope.get("root_path") or "/",
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )
    return response


def _cookie_name(request: Request) -> str:
    # A host's cookies go to all of its ports, and two inspectors must not sign each other out.
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"inspector_session_{port}" if port.isdecimal() else "inspector_session"


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
