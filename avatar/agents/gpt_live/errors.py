"""What went wrong with Live, and what the user can do about it."""

import re
from collections.abc import Mapping

import openai

from avatar.base.openai_client import unreachable
from avatar.errors import AvatarError

_SCOPE = re.compile(r"\bapi\.\w+\.(?:write|read|request)\b")
# For each API: the permission that it needs, and where its model is chosen.
_APIS = {
    "Live": ("api.decisions.write", "--model"),
    "Decisions": ("api.decisions.write", "the Delegation's `model`"),
    "Responses": ("api.responses.write", "the `model` of hand_off"),
}
_MAX_QUOTED = 300
_KEY = re.compile(r"\bsk-[\w*-]+")


class ConnectionLost(AvatarError):
    """The connection failed or ended, and another may work."""


class WebRtcBlocked(ConnectionLost):
    """The server answers over HTTP, but WebRTC does not get through."""


class ServerError(AvatarError):
    """A refusal from OpenAI: an HTTP status, an `error` event, or both."""

    def __init__(
        self, error: object, key: str, status: int | None = None, api: str = "Live"
    ) -> None:
        fields = error if isinstance(error, Mapping) else {"message": error or ""}
        said, code, kind, param = (
            conceal(" ".join(str(fields.get(name) or "").split()), key)[:_MAX_QUOTED]
            for name in ("message", "code", "type", "param")
        )
        self.status, self.kind = status, f"{code} {kind}"
        self._subject = f"{self.kind} {param} {said}".lower()
        self.cause = said or code or (f"HTTP {status}" if status else "no reason given")
        super().__init__(f"{self._find_remedy(api)} (OpenAI: {self.cause})")

    @property
    def lacks_permission(self) -> bool:
        return bool(_SCOPE.search(self._subject))

    @property
    def about_triggers(self) -> bool:
        return not self.is_transient and bool(re.search(r"trigger|api\.decisions", self._subject))

    @property
    def ends_call(self) -> bool:
        """Nothing more can work with this key."""
        kinds = ("invalid_api_key", "authentication", "insufficient_quota", "billing")
        return any(kind in self.kind for kind in kinds) and not self.lacks_permission

    @property
    def is_transient(self) -> bool:
        """The same request may work later."""
        busy = "server_error" in self.kind or "rate_limit" in self.kind
        by_status = self.status is not None and (self.status in (408, 429) or self.status >= 500)
        return (busy or by_status) and not self.ends_call

    def _find_remedy(self, api: str) -> str:
        scope, model_option = _APIS["Decisions" if "delegation.decisions" in self._subject else api]
        if missing := _SCOPE.search(self._subject):
            return (
                f"The API key lacks the permission {missing[0]}. "
                "Grant it in the key's settings at platform.openai.com/api-keys."
            )
        if "quota" in self.kind or "billing" in self.kind:
            return "The account's quota is used up. Add credit in its billing settings."
        if self.status == 401 or self.ends_call:
            return "The API key was not accepted. Set OPENAI_API_KEY to a valid key."
        if self.is_transient:
            return "The service is busy or failing. Try again in a moment."
        if re.search(r"\bmodel", self._subject) and "trigger" not in self._subject:
            return (
                f"That model is unknown, or closed to this key. Choose another with {model_option}."
            )
        if self.status == 404 and api != "Live":
            return f"There is no {api} endpoint at that address. Check OPENAI_BASE_URL."
        if self.status == 404:
            return "There is no such session or address. Check the id and OPENAI_BASE_URL."
        if self.status == 403:
            return f"The API key may not do this. Check its project, and that it has {scope}."
        return f"{api} refused the request. Check the settings that it names."


def conceal(text: str, key: str) -> str:
    """Errors quote the key that they reject."""
    return _KEY.sub("[key]", text.replace(key, "[key]") if len(key) >= 8 else text)


def explained(error: openai.APIError, client: openai.AsyncOpenAI, api: str = "Live") -> AvatarError:
    if isinstance(error, openai.APIStatusError):
        return ServerError(error.body, client.api_key, error.status_code, api)
    return ConnectionLost(unreachable(error, client))
