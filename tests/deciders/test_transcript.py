from avatar.deciders.transcript import RunningTranscript
from avatar.events import Transcript
from tests.deciders.talk import deltas


def passage(*groups):
    transcript = RunningTranscript()
    return [transcript.add(e) for group in groups for e in group][-1]


def test_a_passage_is_a_sentence_and_the_one_before():
    last = passage(deltas("One. Two is here! Ask Dr. Lee"))
    assert (last.text, last.finished) == ("Two is here! Ask Dr. Lee", False)


def test_trailing_off_is_not_finishing():
    assert not passage(deltas("Well...")).finished
    assert passage(deltas('She said "no."')).finished


def test_a_pause_keeps_the_context_and_a_long_silence_drops_it():
    assert passage(deltas("I am not"), deltas("happy", start=3)).text == "I am not happy"
    assert passage(deltas("I am not"), deltas("happy", start=9)).text == "happy"


def test_a_reply_ends_the_turn_and_a_backchannel_does_not():
    before, after = deltas("I did not"), deltas("pass", start=1)
    assert passage(before, deltas("mm-hmm", "output"), after).text == "I did not pass"
    last = passage(before, deltas("Shall I pass or play?", "output"), after)
    assert (last.text, last.reply_to) == ("pass", "Shall I pass or play?")


def test_a_delta_of_several_sentences_gives_a_passage_for_each():
    last = passage([Transcript("input", "父が倒れた。「大丈夫？」と聞いた。返事は")])
    said = [each.said for each in (*last.earlier, last)]
    assert said == ["父が倒れた。", "「大丈夫？」", "と聞いた。", "返事は"]


def test_spaces_between_chinese_words_are_dropped():
    assert passage(deltas("我 很 高兴 to see you")).text == "我很高兴 to see you"
