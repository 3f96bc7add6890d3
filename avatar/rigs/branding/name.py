"""The display name, as its owner typed it."""

import unicodedata

from avatar.errors import AvatarError

MAX_CHARACTERS = 80


def clean_name(name: str | None) -> str | None:
    """On one line, with no control characters. A blank name is none."""
    if name is None:
        return None
    if not isinstance(name, str):
        raise AvatarError(f"A name is text, not {type(name).__name__}.")
    kept = (" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in name)
    text = " ".join(unicodedata.normalize("NFC", "".join(kept)).replace("\ufeff", "").split())
    if len(text) > MAX_CHARACTERS:
        raise AvatarError(
            f"The name has {len(text)} characters, and at most {MAX_CHARACTERS} fit. Shorten it."
        )
    return text if any(unicodedata.category(c) not in ("Cf", "Zs") for c in text) else None
