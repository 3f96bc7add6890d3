"""The OpenAI client that the environment describes."""

import os
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
import openai

from avatar.errors import AvatarError

Client = TypeVar("Client", openai.OpenAI, openai.AsyncOpenAI)


def open_client(kind: type[Client], otherwise: str, **options: Any) -> Client:
    """`otherwise` is what to do with no key."""
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise AvatarError(f"Set OPENAI_API_KEY to your OpenAI key, or {otherwise}.")
    try:
        _ = urlsplit(os.environ.get("OPENAI_BASE_URL", "")).port  # the SDK takes any number
        return kind(api_key=key, **options)
    except (ValueError, httpx2.InvalidURL):  # whose text may quote a password
        raise AvatarError("OPENAI_BASE_URL is not an address. Correct it.") from None


def live_client() -> openai.AsyncOpenAI:
    return open_client(openai.AsyncOpenAI, "try `avatar live --stand-in`, which needs none")
