import pytest

from tests.deciders.talk import choices, converse, decisions

HEAD = {"none", "nod", "shake", "lean", "tilt", "shrug", "recoil", "chuckle"}
COUNTS = ["count_one", "count_two", "count_three"]


def hands(events):
    return [gesture for gesture in choices(events, "gesture") if gesture not in HEAD]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Hello! How can I help you today?", ["wave", "open_palms"]),
        ("That's everything, goodbye.", ["wave"]),
        ("Bonjour, je suis Maya.", ["wave"]),
        ("こんにちは、マヤです。", ["wave"]),
        ("Thank you for your patience.", ["hand_on_heart"]),
        ("I apologise for the mistake.", ["hand_on_heart"]),
        ("Большое спасибо за ожидание.", ["hand_on_heart"]),
        ("Let me think about that.", ["hand_to_chin"]),
        ("Well done, that's correct.", ["thumbs_up"]),
        ("First, unplug it. Second, wait. And third, plug it in.", COUNTS),
        ("Erstens der Preis, zweitens die Größe, drittens die Farbe.", COUNTS),
        ("第一，打开应用。第二，登录。第三，付款。", COUNTS),
        ("First class is on the second floor, a third of the way along.", []),
        ("The highway is in history books. You can say hello to the guide.", []),
    ],
)
def test_the_agents_words_call_for_gestures(said, expected):
    assert hands(converse("", said)[1]) == expected


def test_the_users_words_call_for_none():
    assert not hands(converse("Hello! First, thank you so much.")[0])


def test_a_count_comes_on_its_word():
    results = converse("", "There are two steps. First, sign in.")[1]
    [count] = [decision for decision in decisions(results) if hands([decision])]
    assert [e.text for e in results if getattr(e, "id", None) == count.source_id] == [" First,"]


def test_a_gesture_is_not_repeated_soon():
    said = "Thank you for waiting. Thanks again. I really appreciate it. Thank you."
    assert hands(converse("", said)[1]) == ["hand_on_heart"]


def test_there_is_no_cheery_gesture_after_grave_news():
    reply = converse("My father died today.", "Well done for calling. Goodbye.")[1]
    assert not {"wave", "thumbs_up"} & set(hands(reply))
