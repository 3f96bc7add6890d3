"""Who may use the page. Calls spend the owner's money, and any web site can address localhost."""

import hmac
import ipaddress
import secrets

from aiohttp import web
from yarl import URL

from avatar.errors import AvatarError
from avatar.rtc.peer import is_loopback

MIN_TOKEN = 16


class Access:
    """For a server that listens on `host`, perhaps behind a proxy at `public_url`.

    Anything but plain loopback needs a token, so one is made if none is given.
    """

    def __init__(
        self, host: str = "127.0.0.1", public_url: str | None = None, token: str | None = None
    ) -> None:
        self.host = host
        self._public = None if public_url is None else _parse(public_url)
        if public_url is not None and self._public is None:
            raise AvatarError(f"{public_url!r} is not a URL. Write it as https://face.example.com.")
        if token is not None and not (
            len(token) >= MIN_TOKEN and token.isascii() and token.isprintable() and " " not in token
        ):
            raise AvatarError(
                f"A token needs at least {MIN_TOKEN} ASCII characters and no spaces. "
                "Leave it out to have one made."
            )
        self.local = is_loopback(host) and self._public is None
        self.token = token or (None if self.local else secrets.token_urlsafe(24))

    def link(self, port: int) -> str:
        """The token goes in the fragment, which browsers keep out of requests and their logs."""
        host = "localhost" if self.host in ("", "0.0.0.0", "::") else self.host
        page = self._public or URL.build(scheme="http", host=host, port=port, path="/")
        if not page.raw_path.endswith("/"):
            page /= ""
        return str(page.with_fragment(f"token={self.token}") if self.token else page)

    def check(self, request: web.Request) -> None:
        """Refuse a name that may have been rebound to this machine, and other sites' pages."""
        asked = _parse(f"http://{request.host}")
        if asked is None or not self._is_ours(asked.host or ""):
            raise web.HTTPForbidden(
                text="This server does not go by that name. Its owner can set it with --public-url."
            )
        if "Origin" in request.headers:
            origin = _parse(request.headers["Origin"])
            ours = [_site(url) for url in (asked, self._public) if url]
            if origin is None or _site(origin) not in ours:
                raise web.HTTPForbidden(text="Other sites cannot use this server.")

    def admits(self, token: str) -> bool:
        return self.token is None or (token.isascii() and hmac.compare_digest(token, self.token))

    def _is_ours(self, name: str) -> bool:
        if is_loopback(name) or name in (self.host.lower(), self._public and self._public.host):
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return not self.local


def _parse(text: str) -> URL | None:
    try:
        url = URL(text.strip())
        return url if url.scheme in ("http", "https") and url.host else None
    except ValueError:
        return None


def _site(url: URL) -> tuple[object, ...]:
    return url.scheme, url.host, url.port
