"""Who may call. Calls spend the owner's money, and any web site can address localhost."""

import hmac
import inspect
import ipaddress
import logging
import secrets
from collections.abc import Callable, Sequence
from urllib.parse import quote

from pydantic import AnyHttpUrl
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from avatar.errors import AvatarError
from avatar.rtc.peer import is_loopback
from avatar.web.messages import Refused

log = logging.getLogger(__name__)

MIN_TOKEN = 16

# Given the request and the element's token, it returns the user, or something false to refuse.
Authorize = Callable[[HTTPConnection, str], object]

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


class Access:
    """For a server that listens on `host`, perhaps behind a proxy at `public_url`.

    Anything but plain loopback needs the app's own check, `authorize`, or else a token, which is
    made if none is given. Pages on `allow_origins` may embed the face.
    """

    def __init__(
        self,
        host: str = "127.0.0.1",
        public_url: str | None = None,
        token: str | None = None,
        *,
        allow_origins: Sequence[str] = (),
        authorize: Authorize | None = None,
        metrics_token: str | None = None,
    ) -> None:
        self.host, self._authorize = host, authorize
        self._public = None if public_url is None else _parse(public_url)
        if public_url is not None and self._public is None:
            raise AvatarError(f"{public_url!r} is not a URL. Write it as https://face.example.com.")
        for secret in (token, metrics_token):
            _check_token(secret)
        if metrics_token and metrics_token == token:
            raise AvatarError("Visitors have the token, so metrics need another.")
        origins = [allow_origins] if isinstance(allow_origins, str) else allow_origins
        self.origins = [_parse_origin(text) for text in origins]
        self.local = is_loopback(host) and self._public is None and authorize is None
        self.token = token or (None if self.local or authorize else secrets.token_urlsafe(24))
        self._metrics_token = metrics_token

    def base_url(self, port: int) -> str:
        if self._public:
            return f"{_origin(self._public)}{(self._public.path or '').rstrip('/')}/"
        host = "localhost" if self.host in ("", "0.0.0.0", "::") else self.host
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/"

    def link(self, port: int) -> str:
        """The token goes in the fragment, which browsers keep out of requests and their logs."""
        return self.base_url(port) + (f"#token={quote(self.token, safe='')}" if self.token else "")

    def refusal(self, request: HTTPConnection) -> str | None:
        """Why not to answer: a name that may have been rebound to us, or another site's page."""
        host = request.headers.get("host", "")
        if not self._is_ours(_host_name(host)):
            return "This server does not go by that name. Its owner can set it with --public-url."
        if self.local and not self.token and not _is_direct_loopback(request):
            return "This server answers only its own machine. Its owner can set --public-url."
        if "origin" in request.headers:
            # A proxy may have ended the TLS, so a plain request can come from an HTTPS page.
            schemes = (
                ["https"] if request.scope["scheme"] in ("https", "wss") else ["https", "http"]
            )
            ours = [self._public, *(_parse(f"{scheme}://{host}") for scheme in schemes)]
            if request.headers["origin"] not in [*self.origins, *map(_origin, filter(None, ours))]:
                return "That site may not use this server. Its owner can name it in --allow-origin."
        return None

    async def identify(self, request: HTTPConnection, token: str) -> object:
        """The user, by the app's own check if it has one. Something false if they may not call."""
        if self.token and not _matches(token, self.token):
            return None
        if self._authorize is None:
            return True
        try:
            user = await run_in_threadpool(self._authorize, request, token)
            return await user if inspect.isawaitable(user) else user
        except HTTPException:
            return None
        except Exception as error:
            log.exception("A visitor was refused, because `authorize` raised.")
            raise Refused("failed") from error

    def may_read_metrics(self, request: HTTPConnection) -> bool:
        if self._metrics_token:
            given = request.headers.get("authorization", "")
            return _matches(given, f"Bearer {self._metrics_token}")
        return self.local and self.is_same_machine(request)

    def is_same_machine(self, request: HTTPConnection) -> bool:
        by_name = is_loopback(_host_name(request.headers.get("host", "")))
        return by_name and self._public is None and _is_direct_loopback(request)

    def _is_ours(self, name: str) -> bool:
        if self._authorize and self._public is None:
            return bool(name)  # the app that we are part of knows its own names
        if is_loopback(name) or name in (self.host.lower(), self._public and self._public.host):
            return bool(name)
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return not self.local


def _is_direct_loopback(request: HTTPConnection) -> bool:
    proxied = any(name in request.headers for name in _PROXY_HEADERS)
    return not proxied and request.client is not None and is_loopback(request.client.host)


def _check_token(token: str | None) -> None:
    if token is not None and not (
        len(token) >= MIN_TOKEN and token.isascii() and token.isprintable() and " " not in token
    ):
        raise AvatarError(f"A token needs at least {MIN_TOKEN} ASCII characters and no spaces.")


def _matches(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)


def _parse(text: str) -> AnyHttpUrl | None:
    try:
        return AnyHttpUrl(text.strip()) if "://" in text else None
    except ValueError:
        return None


def _host_name(host: str) -> str:
    url = _parse(f"http://{host}")
    return (url.host or "").strip("[]") if url else ""


def _origin(url: AnyHttpUrl) -> str:
    """As a browser writes it."""
    usual = url.port == (443 if url.scheme == "https" else 80)
    return f"{url.scheme}://{url.host}" + ("" if usual else f":{url.port}")


def _parse_origin(text: str) -> str:
    url = _parse(text)
    if url is None or "*" in text or "," in text:
        raise AvatarError(
            f"{text!r} is not an origin. Name each site by itself, as https://www.example.com."
        )
    return _origin(url)
