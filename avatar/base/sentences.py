"""Where sentences end."""

import re

PAUSE_S = 1.2  # a silence this long ends a sentence too
MAX_SENTENCE_WORDS = 24  # that are read ahead

# With those of Chinese and Japanese, Arabic and Urdu, and Hindi.
_MARKS = "!?\u3002\uff01\uff1f\uff0e\uff61\u061f\u06d4\u0964"
_CLOSERS = "\"')\u201c\u201d\u2019\u00ab\u00bb\u300d\u300f\uff09"
_TITLES = ("Mr", "Ms", "Mrs", "Dr", "St", "Sr", "Sra", "Dra", "Mme", "Hr", "Nr", "Prof")
_NO_TITLE = "".join(rf"(?<!\b{title})" for title in _TITLES)
# Neither an ellipsis nor the stop after a title ends a sentence.
_END = re.compile(rf"(?:[{_MARKS}]|{_NO_TITLE}(?<!\.)\.)[{_CLOSERS}]*$")


def ends_sentence(text: str) -> bool:
    return _END.search(text.rstrip()[-10:]) is not None
