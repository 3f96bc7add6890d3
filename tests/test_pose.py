import copy
import json
import operator
import pickle
from dataclasses import asdict

import pytest

from avatar import Pose

CHANGES = [
    lambda weights: operator.setitem(weights, "aa", 0.0),
    lambda weights: operator.delitem(weights, "aa"),
    lambda weights: operator.ior(weights, {"aa": 0.0}),
    lambda weights: weights.update(aa=0.0),
    lambda weights: weights.setdefault("oh", 1.0),
    lambda weights: weights.pop("aa"),
    lambda weights: weights.popitem(),
    lambda weights: weights.clear(),
]


@pytest.mark.parametrize("name", ["visemes", "blendshapes", "expressions"])
def test_nothing_changes_a_pose(name):
    given = {"aa": 1.0}
    pose = Pose(**{name: given})
    given["aa"] = 0.5
    for change in CHANGES:
        with pytest.raises(TypeError, match="replace"):
            change(getattr(pose, name))
    assert getattr(pose, name) == {"aa": 1.0}


def test_a_pose_is_a_plain_value():
    pose = Pose(1.0, {"aa": 1.0}, {"jawOpen": 0.5})
    copies = {pose, copy.copy(pose), copy.deepcopy(pose), pickle.loads(pickle.dumps(pose))}
    assert copies == {pose}
    assert json.loads(json.dumps(asdict(pose)))["blendshapes"] == {"jawOpen": 0.5}
    assert json.dumps(pose.visemes) == '{"aa": 1.0}'
