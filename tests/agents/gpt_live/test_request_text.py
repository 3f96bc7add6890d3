import asyncio
import time

import pytest

from avatar.agents.gpt_live import request_text
from avatar.events import Transcript


def transcript(*pieces):
    text = request_text.RequestText()
    for words, start in pieces:
        text.add(Transcript("input", words, None, start, start + 0.4))
    return text


@pytest.mark.parametrize(
    ("pieces", "offset_s", "since_s", "words"),
    [
        ([("Hello.", 1), (" Lamp", 5), (" on.", 5.4)], 6.2, 0, "Lamp on."),
        ([("On.", 1), (" No,", 2), (" off.", 2.4)], 3, 1.6, "No, off."),
        ([("On.", 1), (" No,", 2), (" off.", 2.4)], 1.6, 0, "On."),
        ([("Drive to", 1), (" Rome.", 1.4), (" Thanks.", 1.8)], 1.3, 0, "Drive to Rome."),
        ([("Lamp and fan on.", 1)], 1.9, 1.6, "Lamp and fan on."),
        ([("On.", 1)], 9, 1.6, ""),
        ([], 1, 0, ""),
    ],
    ids=["pause", "second", "first", "delegated early", "delegated twice", "no new words", "none"],
)
async def test_a_request_is_the_words_that_led_to_it(pieces, offset_s, since_s, words):
    long_ago = time.monotonic() - request_text.MAX_WAIT_S
    assert await transcript(*pieces).whole(offset_s, since_s, long_ago) == words


async def test_a_transcript_that_stops_in_mid_sentence_is_waited_for(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(request_text, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    text = transcript(("Drive to", 1), (" San", 1.4))
    whole = asyncio.create_task(text.whole(2.4, 0, 0))
    now[0] = 3.0
    await asyncio.sleep(0.05)
    text.add(Transcript("input", " Francisco.", None, 1.8, 2.4))
    assert await whole == "Drive to San Francisco."
