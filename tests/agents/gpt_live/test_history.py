from hypothesis import given
from hypothesis import strategies as st

from avatar.agents.gpt_live.history import MAX_BYTES, History
from avatar.events import Transcript


def test_talking_over_each_other_does_not_shred_the_turns():
    history = History()
    said = [("input", "I was"), ("output", "Mm"), ("input", " thinking"), ("output", "-hm.")]
    for number, (direction, text) in enumerate(said):
        history.add(Transcript(direction, text), number * 0.2)
    history.add(Transcript("input", " Anyway."), 9)
    assert history.messages() == [
        {"role": "user", "content": "I was thinking"},
        {"role": "assistant", "content": "Mm-hm."},
        {"role": "user", "content": "Anyway."},
    ]


@given(st.text(min_size=1).filter(str.strip), st.integers(1, 2000))
def test_the_newest_turns_always_fit_lives_limits(text, repeats):
    history = History()
    for number in range(150):
        history.add(Transcript(("input", "output")[number % 2], text * repeats), number * 5)
    history.add(Transcript("input", "Last."), 1000)
    texts = [message["content"][0]["text"] for message in history.session_input()]
    assert len(texts) <= 128
    assert len("".join(texts).encode()) <= MAX_BYTES
    assert texts[-1] == "Last."
