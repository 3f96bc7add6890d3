"""The OpenAI client that the environment describes."""

import os
from urllib.parse import urlsplit

import httpx2
import openai

from avatar.errors import AvatarError


def default_client() -> openai.AsyncOpenAI:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise AvatarError(
            "Set OPENAI_API_KEY to your OpenAI key, or try `avatar live --stand-in`, "
            "which needs none."
        )
    try:
        _ = urlsplit(os.environ.get("OPENAI_BASE_URL", "")).port  # the SDK takes any number
        return openai.AsyncOpenAI(api_key=key)
    except (ValueError, httpx2.InvalidURL) as error:
        raise AvatarError(f"OPENAI_BASE_URL is not an address ({error}). Correct it.") from None
