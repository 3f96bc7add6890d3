"""The process's one inference thread."""

import atexit
import os
import threading
from collections import deque
from collections.abc import Callable

MAX_WAITING = 512  # jobs per conversation; the oldest make room
_EXIT_WAIT_S = 5.0  # enough to finish loading the model

Job = Callable[[], None]


class _Worker:
    """Conversations take turns, so that a burst of words in one does not hold up the rest."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._waiting: dict[object, deque[Job]] = {}
        self._news = threading.Condition()
        self._busy = threading.Lock()
        self._started = False

    def add(self, conversation: object, job: Job) -> None:
        with self._news:
            if not self._started:
                # As a daemon, so that a download cannot hold up exit. But Python would end it
                # inside ONNX Runtime, which aborts the process.
                threading.Thread(target=self._work, name="avatar-decider", daemon=True).start()
                atexit.register(self._busy.acquire, timeout=_EXIT_WAIT_S)
                self._started = True
            self._waiting.setdefault(conversation, deque(maxlen=MAX_WAITING)).append(job)
            self._news.notify()

    def _work(self) -> None:
        while True:
            job = self._next_job()
            with self._busy:
                job()

    def _next_job(self) -> Job:
        with self._news:
            self._news.wait_for(lambda: self._waiting)
            conversation = next(iter(self._waiting))
            jobs = self._waiting.pop(conversation)
            if len(jobs) > 1:
                self._waiting[conversation] = jobs
            return jobs.popleft()


worker = _Worker()
if hasattr(os, "register_at_fork"):  # a forked process has no thread but the one that forked
    os.register_at_fork(after_in_child=worker.reset)
