"""Where sentences end."""

import re

PAUSE_S = 1.2  # a silence this long ends a sentence too

# Neither an ellipsis nor the stop after a title ends a sentence.
_END = re.compile(
    r"(?:[!?\u3002\uff01\uff1f]|(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\bMrs)(?<!\.)\.)"
    r"[\"'\u201d\u2019)]*$"
)


def ends_sentence(text: str) -> bool:
    return _END.search(text.rstrip()[-10:]) is not None
