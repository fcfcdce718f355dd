"""Who may ask: the holder of a token or, with none set, this machine; and never a page on another site."""

import logging
from ipaddress import ip_address

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from masterystream.service.web.access.roles import MAIN, Caller
from masterystream.service.web.access.tokens import Tokens
from masterystream.service.web.problems import Refused

API_PREFIX = "/v1/"
CALLER = web.RequestKey("caller", Caller)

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


def quotes_no_request(record: logging.LogRecord) -> bool:
    """A filter for aiohttp's log, whose error for a malformed request can quote a token."""
    if record.exc_info and isinstance(record.exc_info[1], HttpProcessingError):
        record.msg, record.args, record.exc_info = "A request was not valid HTTP", (), None
    return True


def guard(tokens: Tokens | None) -> Middleware:
    """Only the API names students. The dashboard's files, the probes and the metrics need no token."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not tokens:
            _check_host(request)
        if request.path.startswith(API_PREFIX):
            _check_site(request)
            request[CALLER] = tokens.caller(request.headers.get("Authorization", "")) if tokens else MAIN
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
