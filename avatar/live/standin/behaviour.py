"""How the stand-in behaves, and the rules that it holds a session's configuration to."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import get_args

from openai.types import ChatModel

from avatar.agents.gpt_live.settings import Json
from avatar.live.standin.schema import Rejection

MODELS = ("gpt-live-1", "gpt-live-1.1", "gpt-live-1.2")
DECISIONS_MODEL = "gpt-6-luna"
# Fitted to one public report: with two questions and 218 deltas a minute, each firing read 766
# more tokens for each minute so far. Every question reads the whole conversation again.
TOKENS_PER_DELTA = 766 / 218 / 2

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
    responses_permission: bool = True
    udp: bool = True

    def admit(self, config: Json) -> None:
        """Raises for a configuration, or a change to one, that Live would refuse."""
        if not self.quota:
            raise Rejection("insufficient_quota", "You exceeded your current quota.", status=429)
        _admit_model(config.get("model", MODELS[0]), MODELS)
        if len(config.get("input") or ()) > 128:
            raise Rejection("invalid_value", "At most 128 messages.", "session.input")
        kinds = [trigger["event_type"] for trigger in config.get("triggers") or ()]
        if len(set(kinds)) < len(kinds) or (kinds and not self.triggers_supported):
            raise Rejection("invalid_value", "These triggers are not allowed.", "session.triggers")
        decisions = (config.get("delegation") or {}).get("decisions")
        if kinds or decisions:
            self.admit_decisions(decisions or {}, "session.delegation.decisions.model")

    def admit_decisions(self, request: Json, param: str = "model") -> None:
        _admit_scope(self.decisions_permission, "api.decisions.write")
        _admit_model(request.get("model", DECISIONS_MODEL), [DECISIONS_MODEL], param)

    def admit_responses(self, request: Json) -> None:
        _admit_scope(self.responses_permission, "api.responses.write")
        _admit_model(request.get("model"), get_args(ChatModel))


def _admit_scope(granted: bool, scope: str) -> None:
    if not granted:
        message = f"You have insufficient permissions. Missing scopes: {scope}."
        raise Rejection("insufficient_permissions", message, status=403)


def _admit_model(model: object, known: Sequence[str], param: str = "model") -> None:
    if model not in known:
        raise Rejection("model_not_found", f"The model `{model}` does not exist.", param, 404)


def count_tokens(value: object) -> int:
    return len(json.dumps(value)) // 4


def misfit(questions: list[Json], answers: Answers) -> str | None:
    """What is wrong with the first of a script's answers that its question cannot give."""
    for question in questions:
        if (given := answers.get(name := question.get("name", ""))) is None:
            continue
        if question["type"] == "choice":
            values = [option["value"] for option in question["choices"]]
            if given not in values:
                return f"The answer to {name!r} is one of {values}, not {given!r}."
        else:
            top = len(question["levels"]) - 1 if question["type"] == "score" else 1
            if not (isinstance(given, Real) and 0 <= float(given) <= top):
                return f"The answer to {name!r} is a number from 0 to {top}, not {given!r}."
    return None


def decision(questions: list[Json], answers: Answers, context_tokens: float) -> Json:
    """There is no model here: what the script does not answer gets the plainest answer."""
    tokens = round(sum(count_tokens(question) + context_tokens for question in questions))
    return {
        "model": DECISIONS_MODEL,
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
    if given is None or misfit([question], answers):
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
