"""An OpenGL 3.3 context with no window: the GPU's where there is one, else Mesa's on the CPU."""

import ctypes
import sys
from typing import Any
from weakref import WeakValueDictionary

from avatar.errors import AvatarError
from avatar.resources import shader

Levels = list[tuple[tuple[int, int], bytes]]  # the size and RGBA pixels of each mipmap

_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")
_DRAWINGS = "The 2D characters work without it."
_NEAREST, _LINEAR, _NEAREST_MIPMAP, _BILINEAR_MIPMAP, _TRILINEAR = 9728, 9729, 9984, 9985, 9987
_WRAP_AXES = 10242, 10243
_TEXTURE_2D, _RGBA8, _RGBA, _BYTES = 3553, 32856, 6408, 5121


class GLContext:
    """To be used only on the thread that made it. Objects that are dropped wait for `collect`."""

    def __init__(self) -> None:
        self.gl = _open()
        self.gl.gc_mode = "context_gc"
        self.software = any(name in self.gl.info["GL_RENDERER"].lower() for name in _SOFTWARE)
        # On a CPU, edges are smoothed in a cheaper way than by multisampling.
        self.samples = 0 if self.software else min(4, self.gl.max_samples)
        self._programs: WeakValueDictionary[tuple[str, str], Any] = WeakValueDictionary()
        self.textures: WeakValueDictionary[object, Any] = WeakValueDictionary()
        self._samplers: dict[tuple[object, ...], Any] = {}
        self._idle = self.gl.simple_framebuffer((1, 1))
        self._finish = self._function("glFinish")
        # moderngl has no mirrored wrapping, and no way to be given mipmaps.
        self._set_sampler = self._function("glSamplerParameteri", *[ctypes.c_uint] * 3)
        self._set_image = self._function("glTexImage2D", *[ctypes.c_uint] * 8, ctypes.c_char_p)

    def check_size(self, size: tuple[int, int]) -> None:
        if max(size) > (most := self.gl.info["GL_MAX_TEXTURE_SIZE"]):
            raise AvatarError(
                f"This OpenGL draws at most {most} pixels a side. Use a smaller size."
            )

    def finish(self) -> None:
        """Wait for the drawing. moderngl would wait with Python's lock, and stall the sound."""
        self._finish()

    def _function(self, name: str, *arguments: Any) -> Any:
        """This file alone uses moderngl's private parts, for which its version is pinned."""
        address = self.gl.mglo._context.load_opengl_function(name)
        return ctypes.CFUNCTYPE(None, *arguments)(address)

    def program(self, name: str, defines: dict[str, str], vertex_name: str = "") -> Any:
        header = "".join(f"#define {key} {value}\n" for key, value in sorted(defines.items()))
        if (program := self._programs.get((name, header))) is None:
            vertex, fragment = (
                f"#version 330 core\n{header}{shader(file).read_text(encoding='utf-8')}"
                for file in (f"{vertex_name or name}.vert", f"{name}.frag")
            )
            program = self._programs[name, header] = self.gl.program(vertex, fragment)
        return program

    def texture(self, levels: Levels) -> Any:
        texture = self.gl.texture((1, 1), 4)
        texture.filter = _TRILINEAR, _LINEAR  # tells the driver to leave room for every level
        texture.use()
        for level, (size, pixels) in enumerate(levels):
            self._set_image(_TEXTURE_2D, level, _RGBA8, *size, 0, _RGBA, _BYTES, pixels)
        return texture

    def sampler(self, wraps: tuple[int, int], pixelated: bool) -> Any:
        if (wraps, pixelated) not in self._samplers:
            # Blending between mipmaps costs a software driver a quarter of its time.
            smooth = _BILINEAR_MIPMAP if self.software else _TRILINEAR
            sampler = self._samplers[wraps, pixelated] = self.gl.sampler(
                filter=(_NEAREST_MIPMAP, _NEAREST) if pixelated else (smooth, _LINEAR),
                anisotropy=1.0 if self.software or pixelated else 8.0,
            )
            for axis, wrap in zip(_WRAP_AXES, wraps, strict=True):
                self._set_sampler(sampler._glo, axis, wrap)
        return self._samplers[wraps, pixelated]

    def collect(self) -> None:
        # The driver holds on to the buffers that it last drew on.
        self._idle.use()
        self._idle.clear()
        self.finish()
        self.gl.gc()


def _open() -> Any:
    try:
        import moderngl
    except ImportError as error:
        raise AvatarError(
            "This character needs moderngl, which has no ready-made build for this system. With a "
            f"C++ compiler installed, run: pip install moderngl. {_DRAWINGS}"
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
        f"This character needs OpenGL 3.3, which did not start ({faults[0]}). {remedy} {_DRAWINGS}"
    )
