"""Lets in only the browser that opened the start-up link, and only from the page itself."""

import secrets
from html import escape

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 50_000_000  # bytes
_FORM_WRAPPING = 10_000  # bytes that a browser adds to an upload

_HEADERS = {
    # Vue compiles its templates in the browser, so scripts cannot be stricter. Nothing may be fetched.
    "Content-Security-Policy": "default-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "script-src 'self' 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'; form-action 'self'; "
    "base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = """<!doctype html><html lang="en"><meta charset="utf-8"><title>labtrio</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<body style="font: 16px/1.5 system-ui, sans-serif; color: #1f2933; max-width: 34rem; margin: 20vh auto; \
padding: 0 1rem"><h1 style="font-weight: 500">{}</h1><p>{}</p></body></html>"""


class Guard:
    """ASGI middleware, for pages, uploads and the socket alike.

    The link's token is exchanged for a cookie. `once` is a token for one use, since the one that is handed
    to a browser shows in the list of processes.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.token, self.once = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._app, self._session = app, secrets.token_urlsafe(24)
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._cookie = f"labtrio-{port}"  # browsers share cookies among ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await (answer or self._app)(scope, receive, with_headers)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """None lets the request through."""
        host, origin = request.headers.get("host"), request.headers.get("origin")
        # Another port of this computer is the same site, so its pages would be sent the cookie.
        from_elsewhere = request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
        if host not in self._hosts or origin not in (None, f"http://{host}"):
            return _refusal(403, "This request came from elsewhere", "labtrio answers only its own page.")
        if self._redeemed(request.query_params.get("token", "")):
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(self._cookie, self._session, httponly=True, samesite="lax")
            return welcome
        if not _same(request.cookies.get(self._cookie, ""), self._session):
            return _refusal(
                403,
                "Open the start-up link",
                "Each time labtrio starts, it prints a new link in its window. Open that one, and then "
                "reload this tab. Everything that you recorded or typed is kept.",
            )
        if from_elsewhere and request.url.path != "/":
            return _refusal(403, "This request came from elsewhere", "labtrio answers only its own page.")
        return _too_large(request)

    def _redeemed(self, token: str) -> bool:
        if _same(token, self.once):
            self.once = secrets.token_urlsafe(24)
            return True
        return _same(token, self.token)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _too_large(request: HTTPConnection) -> Response | None:
    """A body of unstated length could be of any."""
    length = int(request.headers.get("content-length", 0))
    if length > MAX_UPLOAD + _FORM_WRAPPING or "transfer-encoding" in request.headers:
        return _refusal(413, "This file is too large", f"The limit is {MAX_UPLOAD / 1e6:g} MB.")
    return None


def _refusal(status: int, title: str, advice: str) -> Response:
    return HTMLResponse(_REFUSAL.format(escape(title), escape(advice)), status)
