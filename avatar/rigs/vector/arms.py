"""Places a drawn character's elbows and wrists, and bends its sleeves to them.

Each arm is worked out as the character's left. The right is its mirror image.
"""

import math
from typing import NamedTuple

import numpy as np

from avatar.pose import CHIN, Arm, Pose
from avatar.rigs.maths import smoothstep
from avatar.rigs.vector.hand import Hand, project_hand
from avatar.rigs.vector.manifest import Arms
from avatar.rigs.vector.outline import Points
from avatar.rigs.vector.skeleton import Skeleton

_REST = Arm()
_ELBOW_FOLLOWS = 0.3  # of the wrist's movement to the side
_ELBOW_OUT, _ELBOW_AGAINST, _ELBOW_TUCK = 0.025, 0.09, 0.03  # arm lengths
_NEARER = 0.25  # a hand grows by this much for each arm length that it comes forward
_ROOMY = 0.73  # arm lengths: half the width of a frame that has room for any gesture
_MARGIN = 0.14  # hands, from a joint to the edge of the frame
_EASING = 0.25  # hands, over which the edge of the frame slows a wrist


class Limb(NamedTuple):
    sign: int  # 1 for the character's left, -1 for the right
    elbow: complex  # from the middle of the body
    wrist: complex
    hand: Hand | None  # None when it is below the frame
    size: float  # the hand's length


class ArmPoser:
    def __init__(self, settings: Arms, skeleton: Skeleton, rest: Points) -> None:
        self._settings, self._skeleton, self._middle = settings, skeleton, skeleton.waist.real
        self._shoulder = complex(*settings.shoulder) - self._middle
        self._elbow = complex(*settings.elbow) - self._middle
        self._upper = abs(self._elbow - self._shoulder)
        self._length = self._upper + settings.forearm
        self._sleeves = {}
        for sign, moved in skeleton.sleeves.items():
            indices = np.flatnonzero(moved).tolist() or [0]
            span = slice(indices[0], indices[-1] + 1)
            mirrored = (rest[span].real - self._middle) * sign + 1j * rest[span].imag
            # Along the upper arm from 0 to 1, and across it.
            local = (mirrored - self._shoulder) / (self._elbow - self._shoulder)
            follows = local.real.clip(0, 1)
            turns = smoothstep(0, 0.6, local.real) * (local - follows) * self._upper
            # Each point's shift for a shift of the elbow, and for a turn of the bone.
            weights = np.column_stack([follows, turns if sign > 0 else turns.conj()])
            self._sleeves[sign] = span, (weights * moved[span, None]).astype(complex)

    def bend(self, points: Points, pose: Pose, half_width: float, bottom: float) -> list[Limb]:
        """Move the sleeves' points, and give the limbs that a frame of this extent may show."""
        limbs = []
        for sign, arm in zip((1, -1), pose.arms, strict=True):
            if arm == _REST and self._elbow.imag - self._settings.widths[0] / 2 > bottom:
                continue
            chin = self._skeleton.on_face(complex(*self._settings.chin), pose) if arm.chin else 0j
            mirrored = complex((chin.real - self._middle) * sign, chin.imag)
            limbs.append(limb := self._limb(sign, arm, mirrored, half_width, bottom))
            bone, rest = limb.elbow - self._shoulder, self._elbow - self._shoulder
            change = [bone - rest, bone / (abs(bone) or 1) - rest / self._upper]
            span, weights = self._sleeves[sign]
            points[span] += weights.dot(change if sign > 0 else [-c.conjugate() for c in change])
        return limbs

    def _limb(self, sign: int, arm: Arm, chin: complex, half_width: float, bottom: float) -> Limb:
        if (narrow := min(0.5, 1 - half_width / (_ROOMY * self._length))) > 0 and arm.yaw > 0:
            narrow *= min(1.0, arm.yaw / 30) * (1 - arm.middle)  # an open hand turns upright
            arm = arm._replace(
                yaw=arm.yaw * (1 - narrow),
                pitch=arm.pitch + (85 - arm.pitch) * 1.5 * narrow,
                twist=arm.twist - (arm.twist + 85) * 1.8 * narrow,
            )
        length, level = self._length, 1j * self._shoulder.imag
        wrist = level + complex(arm.out, -arm.up) * length
        wrist += arm.chin * (chin - level + 1j * CHIN[1] * length)
        raised = min(1.0, max(0.0, (arm.up - _REST.up) / 0.6))
        hanging = self._elbow + 1j * self._settings.forearm
        wrist += (1 - raised) * (hanging - level - complex(_REST.out, -_REST.up) * length)
        size = self._settings.hand * (1 + _NEARER * (arm.forward - 0.35))
        hand = project_hand(arm) if wrist.imag - size < bottom else None
        if hand:
            reach = max([joint.real for d in hand.behind + hand.in_front for joint in d.joints])
            reach = max(reach, 0.1)  # the wrist's own width
            room = half_width - (reach + _MARGIN) * size
            wrist -= raised * _soft_excess(wrist.real - room, _EASING * size)
        return Limb(sign, self._place_elbow(wrist, raised, arm.yaw), wrist, hand, size)

    def _place_elbow(self, wrist: complex, raised: float, yaw: float) -> complex:
        """It hangs beside the body, and gives way to a wrist that would stretch the forearm."""
        # It moves against the hand's turn, which keeps the wrist straighter.
        out = _ELBOW_FOLLOWS * (wrist - self._elbow).real
        out += (_ELBOW_OUT - _ELBOW_AGAINST * math.sin(math.radians(yaw))) * self._length
        tucked = _ELBOW_TUCK * self._length
        out = raised * (_soft_excess(out + tucked, tucked) - tucked)
        bone = self._elbow + out - self._shoulder
        elbow = self._shoulder + bone * self._upper / abs(bone)
        span, longest = wrist - elbow, self._settings.forearm * 1.15
        return elbow + span / (abs(span) or 1) * _soft_excess(abs(span) - longest, 0.1 * longest)


def _soft_excess(value: float, easing: float) -> float:
    """max(value, 0), with its corner rounded over `easing` on either side."""
    if abs(value) >= easing:
        return max(value, 0.0)
    return (value + easing) ** 2 / (4 * easing)
