"""The OpenAI client that the environment describes, and why it may fail to connect."""

import os
import ssl
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2
import openai

from avatar.errors import AvatarError

Client = TypeVar("Client", openai.OpenAI, openai.AsyncOpenAI)

_PROXY_VARIABLES = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY"


def open_client(kind: type[Client], otherwise: str, **options: Any) -> Client:
    """`otherwise` is what to do with no key."""
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise AvatarError(f"Set OPENAI_API_KEY to your OpenAI key, or {otherwise}.")
    # The errors' own text may quote a password.
    try:
        address = os.environ.get("OPENAI_BASE_URL", "")
        _ = urlsplit(address).port, httpx2.URL(address)  # the SDK takes any number as a port
    except (ValueError, httpx2.InvalidURL):
        raise AvatarError("OPENAI_BASE_URL is not an address. Correct it.") from None
    try:
        return kind(api_key=key, **options)
    except (ValueError, httpx2.InvalidURL):
        raise AvatarError(
            f"The proxy in {_PROXY_VARIABLES} cannot be used. "
            "Give it as http://, https:// or socks5://host:port."
        ) from None
    except OSError:
        raise AvatarError("SSL_CERT_FILE is not a file of certificates. Correct it.") from None


def live_client() -> openai.AsyncOpenAI:
    return open_client(openai.AsyncOpenAI, "try `avatar live --stand-in`, which needs none")


def proxy_of(client: openai.OpenAI | openai.AsyncOpenAI) -> str | None:
    """The proxy from the environment that its HTTP requests go through."""
    url, proxies = client.base_url, getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or not client._client.trust_env or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def unreachable(error: BaseException | None, client: openai.OpenAI | openai.AsyncOpenAI) -> str:
    """The cause of a failed connection, and the remedy."""
    host = client.base_url.netloc.decode()
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error:
        return (
            f"The certificate of {host} is not trusted: {getattr(error, 'verify_message', error)}. "
            "If your network inspects TLS, set SSL_CERT_FILE to its root certificate."
        )
    if proxy_of(client):
        return f"Cannot reach {host} through the proxy. Check {_PROXY_VARIABLES}."
    return f"Cannot reach {host}. Check the network and OPENAI_BASE_URL."
