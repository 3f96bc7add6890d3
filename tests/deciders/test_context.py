import pytest

from avatar.deciders.smoother import SMILES
from avatar.events import Transcript
from tests.deciders.talk import choices, collect, converse, decider, decisions, deltas, faces, route

GRAVE = "My husband died last week."
THANKS = "Thank you for letting me know."


def smiles(events):
    return any(face in SMILES for face in faces(events))


@pytest.mark.parametrize(
    "reply", [THANKS, "I'd be happy to help!", "Good news, your refund is approved!"]
)
@pytest.mark.parametrize("news", [GRAVE, "um my husband uh passed away last week"])
def test_a_reply_that_would_smile_does_not_after_grave_news(news, reply):
    assert smiles(converse("", reply)[1])
    told, answered = converse(news, reply)
    assert choices(told, "tone")[-1] == "sober"
    for decision in decisions(answered):
        if "expression" in decision.answers:  # nor is a smile left to be blended in
            answer = decision.answers["expression"]
            assert not {answer.choice, *answer.probabilities} & set(SMILES)


def test_it_stays_sober_through_courtesies_until_the_users_words_lighten():
    *sober, lighter, reply = converse(
        GRAVE,
        THANKS,
        "Thank you, that's very kind. The number is four one two.",
        "Perfect, have a lovely day!",
        "On a brighter note, my daughter just got engaged!",
        "Congratulations to her!",
    )
    assert not any(map(smiles, sober))
    assert choices(lighter, "tone")[-1] == "light"
    assert smiles(lighter)
    assert smiles(reply)


def test_a_fond_memory_is_not_good_news():
    told, _ = converse("My wife died in May. She was a wonderful woman.", THANKS)
    assert not smiles(told)


@pytest.mark.parametrize(
    ("news", "memory"),
    [
        (GRAVE, "He always made me laugh."),
        (GRAVE, "We had the best holiday in Spain."),
        ("Мой муж умер на прошлой неделе.", "Мы были так счастливы."),
    ],
)
def test_a_fond_memory_in_a_later_turn_leaves_the_tone_sober(news, memory):
    *_, recalled, reply = converse(news, "I am so very sorry.", memory, THANKS)
    assert "light" not in choices(recalled, "tone")
    assert not smiles(recalled + reply)


@pytest.mark.parametrize("first", ["I'm so sorry for your loss.", "Congratulations on the baby!"])
def test_the_agents_plain_sentence_does_not_wear_the_face_before_it(first):
    *_, felt, plain = faces(converse("", f"{first} The account is now closed.")[1])
    assert felt != plain == "neutral"


def test_after_mild_trouble_good_news_smiles_and_courtesy_does_not():
    complaint = "My order is a week late."
    told, thanks = converse(complaint, THANKS)
    assert not choices(told, "tone")
    assert not smiles(thanks)
    assert smiles(converse(complaint, "Good news, your refund is approved!")[1])


def test_the_agents_condolences_leave_its_own_good_news_a_smile():
    said = "I'm so sorry that your husband passed away. Good news, your refund is approved!"
    shown = faces(converse("", said)[1])
    assert "sad" in shown
    assert shown[-1] == "happy"


def test_grave_news_at_the_start_of_a_long_delta_counts():
    text = GRAVE + " The account is in his name and the number is on the card." * 5
    results = route(decider("local"), [Transcript("input", text, "a")])
    assert (faces(results), choices(results, "tone")) == (["sad"], ["sober"])


@pytest.mark.parametrize(
    "turns",
    [
        ("Tell me a joke.", "Why was the math book sad? Because it had too many problems."),
        ("", "Why was the math book sad? Because it had too many problems."),
        ("Tell me a joke.", "My dog used to chase people on a bike. I had to take his bike away."),
        ("Cuéntame un chiste.", "¿Por qué está triste el libro? Porque tiene muchos problemas."),
    ],
)
def test_a_punch_line_is_amused(turns):
    shown = faces(converse(*turns)[-1])
    assert shown[-1] == "amused"
    assert "sad" not in shown


def test_a_joke_ends_with_its_turn_and_yields_to_grave_news():
    joke = ("Tell me a joke.", "Why did the tomato blush? It saw the salad dressing.")
    later = converse(*joke, "Okay, is my flight on time?", "Sadly, your flight has been cancelled.")
    assert not smiles(later[-1])
    assert faces(converse("I've got a joke. No, sorry, my mother died today.")[0])[-1] == "sad"


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("So, did you get the scholarship?", "Yes.", "happy"),
        ("So, did you get the scholarship?", "No.", "sad"),
        ("Would you like a paper copy?", "No.", "neutral"),
    ],
)
def test_a_short_answer_means_what_its_question_makes_it(question, answer, expected):
    assert faces(converse("", question, answer)[-1]) == [expected]


def test_grave_news_that_is_too_old_for_a_reaction_still_sets_the_tone(monkeypatch):
    monkeypatch.setattr("avatar.deciders.local._TOO_LATE_S", 0)
    local = decider("local", real_time=True)
    route(local, deltas(GRAVE))
    results = collect(local, bool)
    assert (faces(results), choices(results, "tone")) == ([], ["sober"])


def test_asking_for_a_joke_lightens_the_tone():
    asked = converse(GRAVE, THANKS, "Could you tell me a joke?")[-1]
    assert choices(asked, "tone")[-1] == "light"
