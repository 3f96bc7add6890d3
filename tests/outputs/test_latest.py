import threading
from types import SimpleNamespace

from avatar import Face
from avatar.outputs import latest


async def on_the_loop(monkeypatch, costs, **options):
    """For pictures that take so long, whether each was made on the event loop's thread."""
    now, face, frames = [0.0], Face(None), latest.LatestFrame(**options)
    monkeypatch.setattr(latest, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    places = []

    def convert(frame):
        now[0] += costs[frame.index]
        return threading.current_thread() is threading.main_thread()

    for _ in costs:
        frames.write(face.frame())
        places.append(await frames.render(convert))
    frames.close()
    return places


async def test_only_quick_pictures_stay_on_the_loop(monkeypatch):
    places = await on_the_loop(monkeypatch, [0.002] * 7 + [0.05] * 20, quick_s=0.01)
    assert places == [False] * 5 + [True] * 3 + [False] * 19


async def test_by_default_none_does(monkeypatch):
    assert not any(await on_the_loop(monkeypatch, [0.0] * 20))
