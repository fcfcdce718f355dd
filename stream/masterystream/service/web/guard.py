"""Who may ask: the holder of the token or, with none set, this machine; and never a page on another site."""

from hmac import compare_digest
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from pydantic import SecretStr

from masterystream.service.web.problems import Refused

API_PREFIX = "/v1/"

_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def add_safety_headers(request: web.Request, reply: web.StreamResponse) -> None:
    reply.headers.update(_SAFETY_HEADERS)


def guard(token: SecretStr | None) -> Middleware:
    """Only the API names students. The dashboard's files, the probes and the metrics need no token."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not token:
            _check_host(request)
        if request.path.startswith(API_PREFIX):
            _check_site(request)
            if token:
                _check_token(request, token)
        return await handler(request)

    return check


def _check_host(request: web.Request) -> None:
    """A site can point its own name at 127.0.0.1, and a browser then takes us for that site."""
    if not _names_loopback(request):
        remedy = "Use localhost or 127.0.0.1, or set MASTERYSTREAM_HTTP_TOKEN."
        raise Refused(403, f"With no token, this server answers to no other name. {remedy}", "Host")


def _names_loopback(request: web.Request) -> bool:
    try:
        name = request.url.host or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def _check_site(request: web.Request) -> None:
    """Browsers set these two headers and pages cannot. The first is missing on plain HTTP beyond loopback."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if site is not None:
        foreign = site not in ("same-origin", "none")
    else:
        foreign = origin is not None and origin.partition("://")[2] != request.host
    if foreign:
        raise Refused(403, "A page on another site may not use this API. Call it from your server.", "Origin")


def _check_token(request: web.Request, token: SecretStr) -> None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    both = (text.strip().encode(errors="surrogateescape") for text in (given, token.get_secret_value()))
    if scheme.lower() != "bearer" or not given.strip() or not compare_digest(*both):
        remedy = 'Send "Authorization: Bearer" and the value of MASTERYSTREAM_HTTP_TOKEN.'
        raise Refused(401, f"The token is missing or wrong. {remedy}", "Authorization")
