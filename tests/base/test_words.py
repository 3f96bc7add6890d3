from hypothesis import given
from hypothesis import strategies as st

from avatar.base.words import split_words
from avatar.sources.transcript import read_transcript


@given(st.text(st.sampled_from("ab é猫のก。!, \n")))
def test_words_join_into_their_text_again(text):
    assert "".join(split_words(text)) == text.rstrip()


def test_each_sentence_of_a_cue_without_spaces_has_its_own_time(tmp_path):
    path = tmp_path / "talk.srt"
    path.write_text("1\n00:00:00,000 --> 00:00:04,000\n请您节哀。退款已到账。\n", encoding="utf-8")
    words = list(read_transcript(path))
    assert "".join(word.text for word in words) == " 请您节哀。退款已到账。"
    assert words[0].text + words[0].upcoming == " 请您节哀。"
    assert 1.5 < next(word.start for word in words if word.text == "退款") < 2.5
