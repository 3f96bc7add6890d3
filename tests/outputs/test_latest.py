import asyncio
import threading

from avatar.outputs.latest import LatestFrame
from tests.integrations.clock import on_fake_time


@on_fake_time
async def test_only_the_newest_frame_is_drawn_once_on_a_thread_of_its_own():
    def draw(frame):
        return frame, threading.current_thread().name

    latest = LatestFrame()
    for frame in "old", "new":
        latest.write(frame)
    assert await latest.render(draw) == ("new", "avatar-draw_0")
    reader = asyncio.create_task(latest.render(draw))
    await asyncio.sleep(1)
    assert not reader.done()
    latest.close()
    assert await asyncio.wait_for(reader, 1) is None
