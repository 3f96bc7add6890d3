"""Drive a VMC model and the virtual camera from your own code.

    python examples/streaming_tools.py [--camera]

It sends the demo's face, without sound, to a VMC receiver on this machine's port 39539.
"""

import sys
import time
from contextlib import ExitStack

from avatar import Face
from avatar.outputs.camera import CameraOutput
from avatar.outputs.vmc import VmcOutput
from avatar.sources.demo import demo
from avatar.stage import frames

with Face("theo", size=(1280, 720)) as face, ExitStack() as stack:
    outputs = [stack.enter_context(VmcOutput(("127.0.0.1", 39539)))]
    if "--camera" in sys.argv:
        outputs.append(stack.enter_context(CameraOutput(face.size, face.fps)))
    began = time.monotonic()
    for frame in frames(demo(), face):
        time.sleep(max(0.0, began + frame.t - time.monotonic()))
        for output in outputs:
            output.write(frame)
