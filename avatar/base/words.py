"""Words, also in scripts that put no spaces between them."""

import re

CJK = "\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
_UNSPACED = CJK + _SOUTHEAST_ASIAN
_OPENERS = "\u201c\u300a\u300c\u300e\uff08"  # quotes and brackets, which go with what follows
# Without a dictionary, a word is taken to have its script's usual length.
_WORD = re.compile(
    rf"\s*(?:(?:[{CJK}]{{1,2}}|[{_SOUTHEAST_ASIAN}]{{1,5}})[^\w\s{_UNSPACED}{_OPENERS}]*|[^\s{_UNSPACED}]+)"
)


def split_words(text: str) -> list[str]:
    """Each word with the space before it and the punctuation after it, so that they join again."""
    return _WORD.findall(text.rstrip())
