import socket
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from pythonosc.dispatcher import Dispatcher

from avatar import Face, Pose
from avatar.engine.motion.stills import still
from avatar.outputs.vmc import VmcOutput
from avatar.pose import BLENDSHAPES, Arm, Arms, Body, Head
from avatar.rigs.quaternions import Y, Z, about
from avatar.vocabulary import Vocabulary
from tests.conversation import avatar, speech, write_wav
from tests.rigs.model.humanoids import VRMA, holding, playing

FORWARD, UP, LEFT = np.array([0, 0, 1.0]), np.array([0, 1.0, 0]), np.array([-1.0, 0, 0])


class Marionette:
    """A receiver as the protocol describes one: shapes take effect on Apply."""

    def __init__(self):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.address = self.socket.getsockname()
        self.faces, self.bones, self.sizes, self._pending = [], {}, [], {}
        self._dispatcher = Dispatcher()
        self._dispatcher.map("/VMC/Ext/Blend/Val", self._blend)
        self._dispatcher.map("/VMC/Ext/Blend/Apply", lambda _: self.faces.append({**self._pending}))
        self._dispatcher.map("/VMC/Ext/Bone/Pos", self._bone)
        self.others = []
        self._dispatcher.set_default_handler(lambda *message: self.others.append(message))

    def _blend(self, address, name, value):
        assert type(value) is float
        self._pending[name] = value

    def _bone(self, address, name, *values):
        assert [type(value) for value in values] == [float] * 7
        self.bones[name] = np.array(values[3:])

    def read(self):
        with suppress(BlockingIOError):
            while True:
                data, sender = self.socket.recvfrom(65536)
                self.sizes.append(len(data))
                self._dispatcher.call_handlers_for_packet(data, sender)

    def turned(self, vector, *bones):
        for bone in bones:
            axis, w = self.bones[bone][:3], self.bones[bone][3]
            vector = vector + 2 * np.cross(axis, np.cross(axis, vector) + w * vector)
        return vector


@pytest.fixture
def marionette():
    receiver = Marionette()
    with receiver.socket:
        yield receiver


def send(marionette, *poses, shapes="both"):
    frame = Face(size=(16, 16)).frame()
    with VmcOutput(marionette.address, shapes) as output:
        for pose in poses:
            output.write(replace(frame, pose=pose))
    marionette.read()


def test_shapes_go_by_both_names_and_return_to_zero(marionette):
    talking = Pose(visemes={"aa": 1.0}, blendshapes={"eyeBlinkLeft": 1.0}, expressions={"sad": 1.0})
    send(marionette, talking, Pose())
    first, rest = marionette.faces
    assert first["A"] > 0.8
    assert first["Blink_L"] == first["Sorrow"] == first["eyeBlinkLeft"] == 1
    assert first["jawOpen"] == first["JawOpen"] > 0.3
    assert first["Blink_R"] == first["O"] == 0
    assert set(BLENDSHAPES) < set(rest) and not any(rest.values())
    assert max(marionette.sizes) <= 1472


def test_a_sober_face_has_a_little_sorrow(marionette):
    send(marionette, Pose(sober=1.0))
    assert 0 < marionette.faces[0]["Sorrow"] < 0.3


def test_each_frame_says_that_it_is_there_and_when(marionette):
    send(marionette, Pose(t=1.5))
    assert marionette.others == [("/VMC/Ext/OK", 1), ("/VMC/Ext/T", 1.5)]
    assert type(marionette.others[0][1]) is int


@pytest.mark.parametrize(
    "shapes, sent, not_sent", [("arkit", "jawOpen", "A"), ("vrm", "A", "jawOpen")]
)
def test_one_family_of_shapes(marionette, shapes, sent, not_sent):
    send(marionette, Pose(), shapes=shapes)
    assert sent in marionette.faces[0] and not_sent not in marionette.faces[0]


@pytest.mark.parametrize(
    "head, moved, towards",
    [(Head(yaw=30), FORWARD, LEFT), (Head(pitch=30), FORWARD, UP), (Head(roll=30), UP, LEFT)],
)
def test_the_head_turns_the_right_way_in_unity(marionette, head, moved, towards):
    send(marionette, Pose(head=head))
    assert marionette.turned(moved, "Head", "Neck") @ towards == pytest.approx(0.5, abs=1e-4)


def test_the_body_leans_and_shrugs_as_a_model_does_and_the_head_stays_level(marionette):
    send(marionette, Pose(body=Body(lean=1, shrug=1)))
    assert marionette.turned(UP, "Spine") @ FORWARD == pytest.approx(np.sin(np.radians(9)))
    assert marionette.turned(UP, "Head", "Neck", "Chest", "Spine") == pytest.approx(UP, abs=1e-6)
    assert marionette.turned(LEFT, "LeftShoulder") @ UP > 0.2


def test_the_arms_hang_down(marionette):
    send(marionette, Pose())
    assert marionette.turned(LEFT, "LeftUpperArm") @ UP < -0.9
    assert marionette.turned(-LEFT, "RightUpperArm") @ UP < -0.9


def test_a_wave_raises_an_open_hand_that_faces_forward(marionette):
    send(marionette, still(Vocabulary.load(), gesture="wave", phase=0.5))
    arm = ("RightHand", "RightLowerArm", "RightUpperArm", "RightShoulder")
    finger = ("RightIndexDistal", "RightIndexIntermediate", "RightIndexProximal")
    assert marionette.turned(-LEFT, *arm[1:]) @ UP > 0.7
    assert marionette.turned(-LEFT, *finger, *arm) @ UP > 0.8
    assert marionette.turned(-UP, *arm) @ FORWARD > 0.8
    assert marionette.turned(LEFT, "LeftUpperArm") @ UP < -0.9
    assert max(marionette.sizes) <= 1472


@pytest.mark.parametrize(("side", "outward"), [("Left", LEFT), ("Right", -LEFT)])
def test_fingers_curl_towards_the_palm(marionette, side, outward):
    pointing = Arm(index=0, middle=1, spread=0)
    send(marionette, Pose(arms=Arms(pointing, pointing)))
    assert marionette.turned(outward, side + "IndexProximal") @ outward > 0.99
    assert marionette.turned(outward, side + "MiddleProximal") @ UP < -0.95
    assert len([bone for bone in marionette.bones if bone.startswith(side)]) == 19


def test_a_clip_goes_out_too(marionette, tmp_path):
    raised = holding(VRMA, {"leftUpperArm": about(Z, 30), "head": about(Y, 30)})
    send(marionette, Pose(clips=playing(raised.save(tmp_path / "a.vrma"))))
    assert marionette.turned(LEFT, "LeftLowerArm", "LeftUpperArm") @ UP == pytest.approx(
        0.5, abs=0.2
    )
    assert marionette.turned(FORWARD, "Head", "Neck") @ LEFT == pytest.approx(0.5, abs=1e-3)


def test_play_sends_in_real_time_with_no_window(marionette, tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "there-is-none")
    clip = write_wav(tmp_path / "a.wav", speech(0.7))
    began = time.monotonic()
    result = avatar("play", clip, "--vmc", f"localhost:{marionette.address[1]}")
    assert result.exit_code == 0, result.output
    assert time.monotonic() - began > 0.7
    marionette.read()
    assert max(face["jawOpen"] for face in marionette.faces) > 0.1


def test_nobody_listening_is_no_error(marionette, caplog):
    marionette.socket.close()
    with VmcOutput(marionette.address) as output:
        for frame in Face(size=(16, 16)).frames():
            output.write(frame)
    assert not caplog.records


@pytest.mark.parametrize("text", ["39539", "localhost", "localhost:0", "localhost:70000", ":1", ""])
def test_a_bad_address_shows_a_good_one(text):
    result = avatar("demo", "--vmc", text)
    assert result.exit_code == 2 and "127.0.0.1:39539" in result.output
