"""An OpenGL 3.3 context with no window: the GPU's where there is one, else Mesa's on the CPU."""

import ctypes
import sys
from typing import Any

from avatar.errors import AvatarError
from avatar.resources import shader

_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")
_DRAWINGS = "The 2D characters work without it."


class Graphics:
    """To be used only on the thread that made it."""

    def __init__(self) -> None:
        self.gl = _open()
        self.software = any(name in self.gl.info["GL_RENDERER"].lower() for name in _SOFTWARE)
        # On a CPU, edges are smoothed in a cheaper way than by multisampling.
        self.samples = 0 if self.software else min(4, self.gl.max_samples)
        self._programs: dict[tuple[str, str], Any] = {}
        # moderngl keeps Python's lock while it waits for a frame, which would stall the sound.
        # A call through ctypes lets go of it.
        self.finish = self._function("glFinish")
        # moderngl has no mirrored wrapping.
        self.set_sampler = self._function("glSamplerParameteri", *[ctypes.c_uint] * 3)

    def _function(self, name: str, *arguments: Any) -> Any:
        address = self.gl.mglo._context.load_opengl_function(name)
        return ctypes.CFUNCTYPE(None, *arguments)(address)

    def program(self, name: str, defines: dict[str, str]) -> Any:
        header = "".join(f"#define {key} {value}\n" for key, value in sorted(defines.items()))
        if (name, header) not in self._programs:
            vertex, fragment = (
                f"#version 330 core\n{header}{shader(name + stage).read_text(encoding='utf-8')}"
                for stage in (".vert", ".frag")
            )
            self._programs[name, header] = self.gl.program(vertex, fragment)
        return self._programs[name, header]

    def release(self) -> None:
        if sys.platform == "linux":  # EGL frees a context only once it is no longer current
            self.gl.__exit__(None, None, None)
        self.gl.release()


def _open() -> Any:
    try:
        import moderngl
    except ImportError as error:
        raise AvatarError(
            "3D models need moderngl, which has no ready-made build for this system. With a C++ "
            f"compiler installed, run: pip install moderngl. {_DRAWINGS}"
        ) from error
    attempts: list[dict[str, Any]] = [{}]
    remedy = "Update the graphics driver."
    if sys.platform == "linux":
        # EGL needs no display. It lists GPUs first, but one may be closed to this user.
        egl = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
        attempts = [{**egl, "device_index": index} for index in range(10)]
        remedy = "Install Mesa; on Debian or Ubuntu: apt install libegl1 libgl1 libgl1-mesa-dri."
    faults = []
    for settings in attempts:
        try:
            return moderngl.create_context(standalone=True, require=330, **settings)
        except Exception as error:  # glcontext raises nothing more specific
            faults.append(error)
    raise AvatarError(
        f"3D models need OpenGL 3.3, which did not start ({faults[0]}). {remedy} {_DRAWINGS}"
    )
