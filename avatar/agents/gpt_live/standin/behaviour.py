"""How the stand-in behaves, and the rules that it holds a session's configuration to."""

from collections.abc import Mapping
from dataclasses import dataclass

from avatar.agents.gpt_live.settings import Json
from avatar.agents.gpt_live.standin.schema import Rejection

MODELS = ("gpt-live-1", "gpt-live-1.1", "gpt-live-1.2")

Answers = Mapping[str, str | bool | float | None]  # by question; None is a refusal

_PLAIN_CHOICES = ("neutral", "none", "no", "medium")


@dataclass
class Behaviour:
    """The defaults follow public reports of the service. Any field may be changed at any time."""

    text_lag_s: tuple[float, float] = (0.3, 1.4)
    decision_lag_s: tuple[float, float] = (0.12, 0.4)
    merged: float = 0.2  # the share of deltas whose result is left to the next one's
    failed: float = 0.0  # the share of decisions that come as `decision_failed`
    packet_loss: float = 0.0
    jitter_s: float = 0.0
    lifetime_s: float = 3600.0
    chat: bool = False  # take turns in the bundled conversation, unprompted
    quota: bool = True
    decisions_permission: bool = True
    triggers_supported: bool = True
    available: bool = True
    seed: int = 0

    def admit(self, config: Json) -> None:
        """Raises for a configuration, or a change to one, that Live would refuse."""
        if not self.quota:
            raise Rejection("insufficient_quota", "You exceeded your current quota.", status=429)
        if (model := config.get("model", MODELS[0])) not in MODELS:
            raise Rejection("model_not_found", f"The model `{model}` does not exist.", "model", 404)
        if len(config.get("input") or ()) > 128:
            raise Rejection("invalid_value", "At most 128 messages.", "session.input")
        kinds = [trigger["event_type"] for trigger in config.get("triggers") or ()]
        if len(set(kinds)) < len(kinds) or (kinds and not self.triggers_supported):
            raise Rejection("invalid_value", "These triggers are not allowed.", "session.triggers")
        if kinds or (config.get("delegation") or {}).get("type") == "decisions":
            self.admit_decisions()

    def admit_decisions(self) -> None:
        if not self.decisions_permission:
            message = "You have insufficient permissions. Missing scopes: api.decisions.write."
            raise Rejection("insufficient_permissions", message, status=403)


def decision(questions: list[Json], answers: Answers, context: object) -> Json:
    """There is no model here: what the script does not answer gets the plainest answer."""
    tokens = len(str([questions, context])) // 4
    return {
        "model": "gpt-6-luna",
        "answers": [_answer(question, answers) for question in questions],
        "usage": {
            "input_tokens": tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 0,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": tokens,
        },
    }


def _answer(question: Json, answers: Answers) -> Json:
    name = question.get("name")
    given, answer = answers.get(name or "", 0), {"type": question["type"], "name": name}
    if given is None:
        return answer | {"type": "refusal"}
    if question["type"] == "predicate":
        return answer | {"probability": float(given)}
    if question["type"] == "score":
        chances = [
            {"value": n, "label": level["label"], "probability": max(0, 1 - abs(n - float(given)))}
            for n, level in enumerate(question["levels"])
        ]
        return answer | {"score": float(given), "confidence": 1.0, "probabilities": chances}
    values = [option["value"] for option in question["choices"]]
    wished = [given] * (name in answers) + [*_PLAIN_CHOICES, values[0]]
    chosen = next(value for value in wished if value in values)
    chances = [{"value": value, "probability": float(value == chosen)} for value in values]
    return answer | {"choice": chosen, "confidence": 1.0, "probabilities": chances}
