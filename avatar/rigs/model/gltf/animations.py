"""The rotations of a glTF animation, at any times."""

import numpy as np
from pydantic import TypeAdapter

from avatar.rigs.maths import TINY, Array, unit
from avatar.rigs.model.gltf.accessors import read_accessor
from avatar.rigs.model.gltf.document import Document
from avatar.rigs.model.gltf.schema import Animation, AnimationSampler, Many
from avatar.rigs.model.limits import ModelError, pick


class Track:
    """The keyframes of one node's rotation."""

    def __init__(self, document: Document, sampler: AnimationSampler) -> None:
        self._kind = sampler.interpolation
        for index in (sampler.input, sampler.output):
            document.spend("keyframes", pick(document.gltf.accessors, index, "accessor").count // 2)
        times = read_accessor(document, sampler.input)
        values = read_accessor(document, sampler.output)
        each = 3 if self._kind == "CUBICSPLINE" else 1  # with a tangent on either side
        if times.shape[1] != 1 or not len(times) or values.shape != (each * len(times), 4):
            raise ModelError(f"accessor {sampler.output} has no rotation for each keyframe")
        self._times = times[:, 0].astype(float)
        self._values = values.astype(float).reshape(-1, each, 4)
        if not (np.isfinite(self._times).all() and (np.diff(self._times, prepend=0) >= 0).all()):
            raise ModelError(f"the keyframe times of accessor {sampler.input} are out of order")
        if not (np.isfinite(self._values).all() and self._values[:, each // 2].any(1).all()):
            raise ModelError(f"accessor {sampler.output} has a keyframe that is no rotation")

    @property
    def end(self) -> float:
        return float(self._times[-1])

    def at(self, times: Array) -> Array:
        """Quaternions. Before its first key and after its last, a track holds still."""
        last = len(self._times) - 1
        key = (self._times.searchsorted(times + 1e-6, side="right") - 1).clip(0, last)
        following = np.minimum(key + 1, last)
        before, after = self._values[key], self._values[following]
        if self._kind == "STEP":
            return unit(before[:, 0])
        span = (self._times[following] - self._times[key])[:, None]
        t = ((times - self._times[key])[:, None] / np.maximum(span, TINY)).clip(0, 1)
        if self._kind == "LINEAR":
            return _slerp(unit(before[:, 0]), unit(after[:, 0]), t)
        tangents = span * t * (1 - t) * (before[:, 2] * (1 - t) - after[:, 0] * t)
        return unit(before[:, 1] + (after[:, 1] - before[:, 1]) * t * t * (3 - 2 * t) + tangents)


def read_tracks(document: Document, name: str, nodes: set[int]) -> dict[int, Track]:
    """Those of these nodes, in the animation of this name, or with no name in the first."""
    animations = TypeAdapter(Many[Animation]).validate_python(document.gltf.animations or [])
    if not animations:
        raise ModelError("it has no animation", "Export it with its animation.")
    animation = next((entry for entry in animations if name in ("", entry.name)), None)
    if animation is None:
        names = ", ".join(repr(entry.name[:60]) for entry in animations[:20])
        raise ModelError(f"it has no animation called {name!r}", f"Choose from {names}.")
    samplers = {
        channel.target.node: channel.sampler
        for channel in animation.channels
        if channel.target.path == "rotation"
    }
    return {
        node: Track(document, pick(animation.samplers, samplers[node], "animation sampler"))
        for node in sorted(nodes)
        if node in samplers
    }


def _slerp(start: Array, end: Array, t: Array) -> Array:
    cosine = (start * end).sum(1, keepdims=True)
    angle = np.arccos(np.abs(cosine).clip(max=1 - 1e-9))
    return unit(start * np.sin((1 - t) * angle) + end * np.copysign(np.sin(t * angle), cosine))
