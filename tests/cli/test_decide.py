import json

from click.testing import CliRunner

from avatar.cli import cli
from tests.conversation import avatar


def expressions(result):
    return [json.loads(line)["expression"] for line in result.stdout.splitlines()]


def test_each_argument_gets_a_line():
    result = avatar("decide", "I got the job!", "I didn't get the job.", "cancel my alarm", "")
    assert expressions(result) == ["happy", "sad", "neutral", "neutral"]
    assert {"intensity", "gesture"} < set(json.loads(result.stdout.splitlines()[0]))


def test_standard_input_as_windows_saves_it():
    text = "\ufeffI got the job!\r\n\r\nI didn\u2019t get the job.\r\n".encode()
    assert expressions(CliRunner().invoke(cli, ["decide"], input=text)) == ["happy", "sad"]


def test_other_encodings_are_refused():
    result = CliRunner().invoke(cli, ["decide"], input="Hello".encode("utf-16"))
    assert result.exit_code == 1
    assert "UTF-8" in result.stderr


def test_the_agents_words():
    result = avatar("decide", "--direction", "output", "Sorry, I sent the wrong file.")
    assert expressions(result) == ["apologetic"]


def test_news_at_the_start_of_a_long_line_counts():
    rest = "The bus leaves at nine and the office is on the second floor by the stairs. " * 3
    assert expressions(avatar("decide", f"My father died yesterday. {rest}")) == ["sad"]


def test_news_at_the_start_of_a_line_of_few_words_and_many_tokens_counts():
    rest = "The 7:45 bus, Route 12-B, leaves Kowalczyk St. at 9:15, and Suite 4-C is on floor 2."
    assert expressions(avatar("decide", f"My father died. {rest} {rest[:30]}")) == ["sad"]
