"""The mapping file: `MODEL.glb.toml` names the controls that were not recognised."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

from avatar.base.textfiles import read_toml
from avatar.errors import AvatarError
from avatar.pose import VISEMES
from avatar.rigs.model.body.humanoid import BONES, FINGER_BONES
from avatar.rigs.model.face.names import SHAPES
from avatar.rigs.model.gltf.schema import Name

# One morph target by name, or several with their weights.
Recipe = Annotated[
    dict[Name, Annotated[float, Field(ge=-10, le=10)]],
    BeforeValidator(lambda recipe: {recipe: 1.0} if isinstance(recipe, str) else recipe),
]


class Mapping(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    turn: float = Field(default=0, ge=-360, le=360)
    bones: dict[str, Name] = Field(default_factory=dict)
    visemes: dict[str, Recipe] = Field(default_factory=dict)
    shapes: dict[str, Recipe] = Field(default_factory=dict)
    expressions: dict[str, Recipe] = Field(default_factory=dict)
    _path: Path = PrivateAttr()

    @classmethod
    def beside(cls, model: Path) -> "Mapping":
        path = mapping_path(model)
        mapping = read_toml(path, cls) if path.is_file() else cls()
        mapping._path = path
        mapping.require(mapping.bones, BONES + FINGER_BONES, "a bone that is used")
        mapping.require(mapping.visemes, VISEMES, "a viseme")
        mapping.require(mapping.shapes, SHAPES, "an ARKit shape")
        return mapping

    def require(self, names: Iterable[str], known: Collection[str], kind: str) -> None:
        for name in names:
            if name not in known:
                close = get_close_matches(name[:200], known, 1)
                hint = f"Did you mean {close[0]!r}?" if close else "See `avatar inspect --names`."
                raise AvatarError(f"Correct {self._path}: {name!r} is not {kind}. {hint}")


def mapping_path(model: Path) -> Path:
    return model.with_name(model.name + ".toml")
