"""Reactions from OpenAI's Decisions endpoint, for voice stacks other than GPT-Live."""

from typing import Any, cast

import openai

from avatar.agents.gpt_live.wire import read_answers
from avatar.base.openai_client import open_client
from avatar.deciders.asking import Answers, AskingDecider, Refused
from avatar.deciders.transcript import Passage
from avatar.errors import AvatarError
from avatar.vocabulary import Vocabulary

MODEL = "gpt-6-luna"
MAX_IN_FLIGHT = 2
_REST_S = 1.0  # after a failure that may pass
_ROLES = {"input": ("assistant", "user"), "output": ("user", "assistant")}
_REMEDIES = {
    401: "The API key was not accepted. Set OPENAI_API_KEY to a valid key.",
    403: "The API key needs the permission api.decisions.write. Grant it in the key's settings.",
    404: f"There is no Decisions endpoint with {MODEL} there. Check OPENAI_BASE_URL.",
}


class ApiDecider(AskingDecider):
    def __init__(self, vocabulary: Vocabulary, *, real_time: bool) -> None:
        # In real time a late answer is of no use, and the next words ask again.
        timeout, retries = (3, 0) if real_time else (30, 2)
        self._client = open_client(
            openai.OpenAI, "use the local decider", timeout=timeout, max_retries=retries
        )
        self._vocabulary = vocabulary
        super().__init__(real_time=real_time, max_in_flight=MAX_IN_FLIGHT, rest_s=_REST_S)

    def close(self) -> None:
        super().close()
        self._client.close()

    def ask(self, passage: Passage) -> Answers:
        said = zip(_ROLES[passage.direction], (passage.reply_to, passage.text), strict=True)
        # The service's own words are never quoted, since they may hold the key.
        try:
            reply = self._client.decisions.with_raw_response.create(
                model=MODEL,
                input=cast(Any, [{"role": role, "content": text} for role, text in said if text]),
                questions=cast(Any, self._vocabulary.questions(passage.direction)),
            )
            return read_answers([dict(answer) for answer in reply.http_response.json()["answers"]])
        except openai.APIStatusError as error:
            if "insufficient_quota" in (error.code, error.type):
                raise Refused("The OpenAI account's quota is used up. Add credit.") from None
            if error.status_code in _REMEDIES:
                raise Refused(_REMEDIES[error.status_code]) from None
            fault = f"answered HTTP {error.status_code}"
        except (openai.APIError, RuntimeError):  # the latter once the client is closed
            fault = "cannot be reached"
        except (ValueError, LookupError, TypeError):
            fault = "sent no answers"
        raise AvatarError(
            f"The Decisions API {fault}. Check the network and OPENAI_BASE_URL, "
            "or use the local decider."
        )
