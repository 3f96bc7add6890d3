"""An event loop whose clock jumps to the next timer, so that timing is exact and takes no time."""

import asyncio
import functools
import selectors
import threading
from contextlib import contextmanager


class FakeTimeLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.now, self._threads, self.waits_for_threads = 0.0, 0, True
        selector = selectors.DefaultSelector()
        wait = selector.select

        def select(timeout):
            if (self._threads and self.waits_for_threads) or timeout is None:
                return wait(timeout)
            self.now += timeout
            return wait(0)

        selector.select = select
        super().__init__(selector)

    def time(self):
        return self.now

    def run_in_executor(self, *job):
        """Time stands still while a thread works."""
        self._threads += 1
        future = super().run_in_executor(*job)
        future.add_done_callback(lambda _: setattr(self, "_threads", self._threads - 1))
        return future


def on_fake_time(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        with asyncio.Runner(loop_factory=FakeTimeLoop) as runner:
            runner.run(test(*arguments, **fixtures))

    return run


def now():
    return asyncio.get_running_loop().time()


def stall(seconds):
    """Block the loop, as slow code would."""
    asyncio.get_running_loop().now += seconds


@contextmanager
def stuck_drawing(face):
    """No picture is finished within the block, while time goes on. Then it must not be blocked."""
    loop, free, draw = asyncio.get_running_loop(), threading.Event(), face._rig.draw

    def stuck(pose):
        assert threading.current_thread() is not threading.main_thread(), "drawn on the loop"
        free.wait()
        return draw(pose)

    face._rig.draw, loop.waits_for_threads = stuck, False
    try:
        yield
    finally:
        free.set()
        loop.waits_for_threads = True


def record_frames(face):
    """Every frame that the face makes from now on, with the time at which it was made."""
    made, make = [], face.frame

    def frame(at=None):
        made.append((now(), make(at)))
        return made[-1][1]

    face.frame = frame
    return made


def words(made, direction):
    notes = [note for _, frame in made for note in frame.notes if note.direction == direction]
    return "".join(getattr(note, "text", "") for note in notes)
