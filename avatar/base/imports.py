"""Something of the app's own, by its name on the command line."""

import sys
from importlib import import_module
from pathlib import Path

from avatar.errors import AvatarError


def import_object(name: str, kind: str) -> object:
    """`module:name` or `path/to/file.py:name`, or None if the module has no such thing.

    What the module's own code raises comes out.
    """
    place, _, attribute = name.strip().rpartition(":")
    path = Path(place if place.endswith(".py") else "")
    module = path.stem or place
    if not attribute or not all(module.split(".")):
        raise AvatarError(f"{name!r} does not name {kind}. Write it as module:function.")
    sys.path.insert(0, str(path.parent.resolve()))
    try:
        return getattr(import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            raise AvatarError(f"Cannot find {place}. Run this from its folder.") from None
        raise AvatarError(f"{place} needs the module {error.name}. Install it.") from None
