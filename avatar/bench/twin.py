"""When a decision first showed. Idle motion changes pixels anyway, so a twin tells the two apart.

The twin is given all that the face was given, at the same frames, but for that one decision.
"""

from collections.abc import Sequence

import numpy as np

from avatar.bench.probe import Shown
from avatar.engine.engine import Engine
from avatar.events import Decision
from avatar.rigs import Rig

_VISIBLE = 16  # of 255, in some channel of some pixel


def first_changed(shown: Sequence[Shown], source_id: str, twin: Engine, rig: Rig) -> Shown | None:
    """The first frame that looks different from the twin's, if any does."""
    withheld = False
    for frame in shown:
        for event in frame.fed:
            if isinstance(event, Decision) and event.source_id == source_id:
                withheld = True
            else:
                twin.feed(event)
        pose = twin.pose(frame.pose.t)
        if pose == frame.pose:
            continue
        if not withheld:
            raise RuntimeError(f"The twin left the face at {pose.t:.2f} s, before its decision.")
        pixels = rig.draw(frame.pose).astype(np.int16)
        if np.abs(pixels - rig.draw(pose)).max() >= _VISIBLE:
            return frame
    return None
