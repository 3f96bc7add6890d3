from hypothesis import given
from hypothesis import strategies as st

from avatar.desktop.captions import Captions
from avatar.desktop.overlay import Overlay
from avatar.desktop.sketch import Sketch
from avatar.engine.reactions.reconciler import Verdict, Words
from avatar.vocabulary import Vocabulary


class Page(Sketch):
    def __init__(self, width=720):
        super().__init__(width, 720)
        self.said = []

    def text(self, text, *place, **style):
        self.said.append(text)
        return super().text(text, *place, **style)


def shown(captions, now):
    page = Page()
    captions.draw(page, now)
    return page.said


def test_word_pieces_join_and_each_side_has_its_own_caption():
    captions = Captions()
    for direction, text in ("input", " I got"), ("output", "Won"), ("output", "derful!"):
        captions.add(Words(direction, text), 0)
    assert shown(captions, 0) == ["Wonderful!", "I got"]
    captions.add(Words("input", " Next"), 10)
    assert shown(captions, 10) == ["Next"]


def test_every_word_of_a_long_text_is_shown_at_the_pace_of_speech():
    captions, words = Captions(), [f"word{n}" for n in range(100)]
    captions.add(Words("output", " ".join(words)), 0)
    assert "word99" not in shown(captions, 0)[0]
    seen = {word for now in range(60) for text in shown(captions, now) for word in text.split()}
    assert seen == set(words)


@given(st.lists(st.text(max_size=90), max_size=12), st.integers(200, 2000))
def test_any_text_stays_in_the_lower_third(deltas, width):
    captions = Captions()
    for number, text in enumerate(["Hello", *deltas]):
        captions.add(Words(("input", "output")[number % 2], text), number / 10)
        page = Page(width)
        captions.draw(page, number / 10)
        assert page.marks or not text.strip() or not text.isprintable()
        assert all(mark.y > 480 and mark.x >= 0 for mark in page.marks)


def test_the_overlay_says_what_became_of_each_decision():
    overlay, page = Overlay(Vocabulary.load()), Page()
    overlay.add(Words("input", " the job"))
    overlay.add(Verdict("input", "applied", {"expression": {"happy": 1}, "intensity": 1.0}, 0.187))
    overlay.add(Verdict("output", "stale", {"gesture": "nod"}, 0.9))
    overlay.draw(page)
    assert page.said[:4] == ["User", "the job |", "happy, high", "applied · 187 ms"]
    assert page.said[-2:] == ["nod", "stale · 900 ms"]
