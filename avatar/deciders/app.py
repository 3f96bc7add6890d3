"""Reactions from the app's own function, plain or async."""

import asyncio
import inspect
import os
import threading
import traceback
from collections.abc import Awaitable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from avatar.base.loop_thread import LoopThread
from avatar.deciders import DeciderFunction, Speech
from avatar.deciders.asking import Answers, AskingDecider
from avatar.deciders.transcript import Passage, last_words
from avatar.engine.reactions.answers import check_choices
from avatar.errors import AvatarError
from avatar.events import Answer, Message, Transcript
from avatar.vocabulary import Vocabulary

TIMEOUT_S, RENDER_TIMEOUT_S = 5.0, 60.0


class _BadAnswer(AvatarError):
    """Reported apart from failures, so that neither hides the other."""


class _Stuck(AvatarError):
    """Reported apart from failures too."""


class AppDecider(AskingDecider):
    """Calls never overlap and come in order, so the function may keep state without a lock."""

    by_app = True

    def __init__(self, decide: DeciderFunction, vocabulary: Vocabulary, *, real_time: bool) -> None:
        super().__init__(real_time=real_time, max_in_flight=1)
        self._decide, self._vocabulary = decide, vocabulary
        self._timeout_s = TIMEOUT_S if real_time else RENDER_TIMEOUT_S
        self._app_loop: asyncio.AbstractEventLoop | None = None
        self._resources = ExitStack()

    def route(self, event: Message) -> Iterable[Message]:
        # The app's clients belong to its loop. A render blocks that loop, so it cannot use it.
        if self._real_time and isinstance(event, Transcript):
            with suppress(RuntimeError):
                self._app_loop = asyncio.get_running_loop()
        return super().route(event)

    def ask(self, passage: Passage) -> Answers:
        before = passage.text.removesuffix(passage.said).strip()
        before = before if passage.text.endswith(passage.said) else ""
        speech = Speech(passage.direction, passage.said, passage.finished, before, passage.reply_to)
        try:
            return self._read(self._call(speech))
        except AvatarError as error:
            self.report(error)
            return {}

    def close(self) -> None:
        super().close()
        self._resources.close()

    def _passage(self, delta: Transcript) -> Passage | None:
        """`said` takes in the rest of the sentence, and any sentences before it in this delta."""
        if (passage := super()._passage(delta)) is None:
            return None
        earlier = {each.sentence: each.said for each in (*passage.earlier, passage)}
        space = " " * delta.text[-1].isspace()
        said = " ".join(earlier.values()) + space + (delta.upcoming or "")
        return replace(passage, said=last_words(said))

    def _call(self, speech: Speech) -> object:
        try:
            answer = self._call_watched(speech)
            return self._wait_for(answer) if inspect.isawaitable(answer) else answer
        except TimeoutError:
            raise AvatarError("The decider function timed out. Make it quicker.") from None
        except (Exception, SystemExit) as error:
            raise AvatarError(f"The decider function raised {_describe(error)}") from None

    def _call_watched(self, speech: Speech) -> object:
        """A plain function cannot be cancelled, so one that hangs can only be reported."""
        stuck = _Stuck(
            f"The decider function has not returned after {self._timeout_s:g} s, and is not "
            "called again until it does. Give its requests a timeout."
        )
        watchdog = threading.Timer(self._timeout_s, self.report, [stuck])
        watchdog.daemon = True
        watchdog.start()
        try:
            return self._decide(speech)
        finally:
            watchdog.cancel()

    def _wait_for(self, answer: Awaitable[object]) -> object:
        async def awaited() -> object:
            try:
                return await answer
            except SystemExit as error:  # it would stop the loop
                raise RuntimeError("SystemExit") from error

        loop = self._app_loop if self._app_loop and self._app_loop.is_running() else self._own_loop
        future = asyncio.run_coroutine_threadsafe(awaited(), loop)
        try:
            return future.result(self._timeout_s)
        finally:
            future.cancel()

    @cached_property
    def _own_loop(self) -> asyncio.AbstractEventLoop:
        return self._resources.enter_context(LoopThread("avatar-decider-loop")).loop

    def _read(self, answer: object) -> Answers:
        if answer is None or isinstance(answer, str):
            answer = {"expression": answer}
        if not isinstance(answer, Mapping):
            raise _BadAnswer(
                f"The decider function returned {type(answer).__name__}. Return an expression's "
                'name, a dict such as {"expression": "sad", "gesture": "nod"}, or None.'
            )
        answers = {}
        for question, choice in answer.items():
            try:
                if choice is not None:
                    check_choices({question: choice}, self._vocabulary)
                    answers[question] = Answer(choice)
            except AvatarError as error:
                self.report(
                    _BadAnswer(f"Part of the decider function's answer is ignored. {error}")
                )
        if "expression" in answers:
            answers.setdefault("intensity", Answer("medium"))
        return answers


def _describe(error: BaseException) -> str:
    """A service's refusal may quote the key that it was sent."""
    message = str(error)
    for name, value in os.environ.items():
        if name.endswith(("KEY", "TOKEN", "SECRET")) and len(value := value.strip()) >= 8:
            message = message.replace(value, "***")
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {message[:300]}"
