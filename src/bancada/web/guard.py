"""Who may use the app: a browser on this machine that was given this launch's token, from the app's own pages."""

from __future__ import annotations

import hmac
import re

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
NO_TOKEN = (
    "Open the address that `bancada view` printed: it holds this launch's token.\n\n"
    "Abra o endereço que o `bancada view` mostrou: ele traz o token desta sessão.\n"
)

# Any port, since an SSH tunnel may give the app another. A name that someone's DNS points here is refused.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::(\d{1,5}))?", re.I)


def guard(token: str) -> Middleware:
    def is_token(given: str | None) -> bool:
        return given is not None and given.isascii() and hmac.compare_digest(given, token)

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = _LOOPBACK.fullmatch(request.headers.get("Host", ""))
        if host is None:
            raise web.HTTPForbidden(text="Bancada answers only at 127.0.0.1 and localhost.\n")
        if _from_elsewhere(request, f"http://{host[0]}"):
            raise web.HTTPForbidden(text="Bancada answers only its own pages.\n")
        # Cookies ignore ports, and two projects may be open at once.
        cookie = f"bancada-{host[1] or 80}"
        in_address = is_token(request.query.get("token"))
        if not in_address and not is_token(request.cookies.get(cookie)):
            raise web.HTTPUnauthorized(text=NO_TOKEN)
        response = await handler(request)
        if in_address:
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
        return response

    return check


def _from_elsewhere(request: web.Request, own: str) -> bool:
    """A browser sends the cookie along from a page on another port, so the cookie alone proves too little."""
    origin = request.headers.get("Origin")
    if request.method not in ("GET", "HEAD"):
        return origin != own
    foreign = request.headers.get("Sec-Fetch-Site") in ("same-site", "cross-site")
    followed_a_link = request.headers.get("Sec-Fetch-Dest") == "document" and not request.path.startswith("/api/")
    return origin not in (None, own) or (foreign and not followed_a_link)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
