"""What went wrong with Live, and what the user can do about it."""

import re
from collections.abc import Mapping

import openai

from avatar.errors import AvatarError

_SCOPE = "api.decisions.write"
_MAX_QUOTED = 300
_KEY = re.compile(r"\bsk-[\w*-]+")


class ConnectionLost(AvatarError):
    """The connection failed or ended, and another may work."""


class ServerError(AvatarError):
    """Live said no: as an HTTP status, an `error` event, or both."""

    def __init__(self, error: object, key: str, status: int | None = None) -> None:
        fields = error if isinstance(error, Mapping) else {"message": error or ""}
        said, code, kind, param = (
            conceal(" ".join(str(fields.get(name) or "").split()), key)[:_MAX_QUOTED]
            for name in ("message", "code", "type", "param")
        )
        self.status, self.kind = status, f"{code} {kind}"
        self._subject = f"{self.kind} {param} {said}".lower()
        self.cause = said or code or (f"HTTP {status}" if status else "no reason given")
        super().__init__(f"{self._find_remedy()} (OpenAI: {self.cause})")

    @property
    def lacks_permission(self) -> bool:
        return _SCOPE in self._subject

    @property
    def about_triggers(self) -> bool:
        return not self.passing and (self.lacks_permission or "trigger" in self._subject)

    @property
    def ends_call(self) -> bool:
        """Nothing more can work with this key."""
        kinds = ("invalid_api_key", "authentication", "insufficient_quota", "billing")
        return any(kind in self.kind for kind in kinds) and not self.lacks_permission

    @property
    def passing(self) -> bool:
        """The same request may work later."""
        busy = "server_error" in self.kind or "rate_limit" in self.kind
        by_status = self.status is not None and (self.status in (408, 429) or self.status >= 500)
        return (busy or by_status) and not self.ends_call

    def _find_remedy(self) -> str:
        if self.lacks_permission:
            return (
                f"The API key lacks the permission {_SCOPE}. "
                "Grant it in the key's settings at platform.openai.com/api-keys."
            )
        if "quota" in self.kind or "billing" in self.kind:
            return "The account's quota is used up. Add credit in its billing settings."
        if self.status == 401 or self.ends_call:
            return "The API key was not accepted. Set OPENAI_API_KEY to a valid key."
        if self.passing:
            return "The service is busy or failing. Try again in a moment."
        if re.search(r"\bmodel", self._subject) and "trigger" not in self._subject:
            return "That model is unknown, or closed to this key. Choose another with --model."
        if self.status == 404:
            return "There is no such session or address. Check the id and OPENAI_BASE_URL."
        if self.status == 403:
            return f"The API key may not do this. Check its project, and that it has {_SCOPE}."
        return "Live refused the request. Check the settings that it names."


def conceal(text: str, key: str) -> str:
    """Errors quote the key that they reject."""
    return _KEY.sub("[key]", text.replace(key, "[key]") if len(key) >= 8 else text)


def explained(error: openai.APIError, client: openai.AsyncOpenAI) -> AvatarError:
    if isinstance(error, openai.APIStatusError):
        return ServerError(error.body, client.api_key, error.status_code)
    return ConnectionLost(
        f"Cannot reach {client.base_url.netloc.decode()}. Check the network and OPENAI_BASE_URL."
    )
