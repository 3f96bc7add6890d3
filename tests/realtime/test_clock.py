import pytest

from avatar.realtime.clock import Clock


class Wall:
    def __init__(self):
        self.now = 50.0
        self.clock = Clock(lambda: self.now)
        self.clock.now()

    def after(self, seconds):
        self.now += seconds
        return self.clock.now()

    def device(self, seconds, behind):
        """A device reports every 20 ms, each time so far behind the wall."""
        for step in range(round(seconds * 50)):
            self.now += 0.02
            self.clock.report(self.now - 50 - behind(step))
        return self.now - 50 - self.clock.now()


def test_late_reports_do_not_hold_it_back():
    assert Wall().device(2, lambda step: 0.05 * bool(step % 10)) == pytest.approx(0)


@pytest.mark.parametrize(
    ("forgets", "seconds", "behind"), [(0, 0.4, 0), (0, 2, 0.05), (1, 0.4, 0.05)]
)
def test_it_follows_a_device_that_fell_behind_and_at_once_if_told(forgets, seconds, behind):
    wall = Wall()
    wall.device(1, lambda step: 0)
    if forgets:
        wall.clock.forget()
    assert wall.device(seconds, lambda step: 0.05) == pytest.approx(behind, abs=0.002)


def test_it_stands_still_while_the_wall_goes_back():
    wall = Wall()
    assert [wall.after(step) for step in (1, -0.5, 1.5)] == [1, 1, 2]


def test_holds_add_up_until_it_is_released():
    wall = Wall()
    for position in (0.5, 1.0):
        wall.after(1)
        wall.clock.hold(position)
        assert wall.clock.now() == position
    wall.clock.release()
    assert wall.clock.now() == 2
