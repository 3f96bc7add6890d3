import asyncio
import json
import threading

import pytest

from avatar import AvatarError
from avatar.agents.gpt_live.handoff import MAX_ROUNDS
from avatar.events import Busy
from avatar.live import Delegation, Outcome, choice, predicate, score
from examples.car_assistant import Car
from tests.agents.gpt_live.support import Taken, dial, of_type, until

QUESTIONS = [
    choice("lamp", "Switch the lamp?", {"on": "Yes.", "off": "Off.", "none": "Leave it."}),
    predicate("urgent", "Is it urgent?"),
    score("brightness", "How bright?", ["dim", "bright"]),
]


async def replies(server, count=1):
    def found():
        return of_type(server.session.received, "session.commentary.append")

    await until(lambda: len(found()) >= count)
    return found()


async def ask(server, delegation, answers=None):
    """The reply to one request."""
    async with dial(server, delegation=delegation) as call:
        await call.connected()
        server.session.user_says("Please", answers or {"lamp": "on"}, delegate=True)
        (reply,) = await replies(server)
    assert server.faults == []
    return reply["content"]


def bodies(server, path):
    return [body for asked, body in server.requests if asked == path]


async def test_the_car_warms_up_then_defogs_and_hands_off_the_rest(server):
    car = Car()
    tools = {
        "start_navigation": {"destination": "San Francisco"},
        "find_restaurants": {"location": "San Francisco"},
    }
    server.responses += [tools, "On our way."]
    async with dial(server, "webrtc", delegation=car.delegation()) as call:
        taken = Taken(call)
        await call.connected()
        server.session.user_says("Cold", {"cabin_temperature": "temperature_up"}, delegate=True)
        await replies(server)
        assert (car.temperature_c, bodies(server, "/v1/responses")) == (22, [])
        trip = {"windshield_defogger": "on", "needs_response": "yes"}
        server.session.user_says("Defog, drive", trip, delegate=True)
        warm, away = await replies(server, 2)
        await until(lambda: len(taken.all(Busy)) == 4)
    assert (car.temperature_c, car.defogger_on, car.destination) == (22, True, "San Francisco")
    assert [busy.busy for busy in taken.all(Busy)] == [True, False, True, False]
    created = of_type(server.session.sent, "session.delegation.created")
    assert [warm["delegation_id"], away["delegation_id"]] == [
        e["delegation"]["id"] for e in created
    ]
    said, _, state = away["content"].partition(" Confirmed state: ")
    assert (said, json.loads(state)) == ("The defogger is on. On our way.", vars(car))
    assert [event["type"] for event in server.session.received][:2] == [
        "decision.item.create",
        "session.commentary.append",
    ]
    (snapshot,) = server.session.items.values()
    assert state in snapshot["content"][0]["text"]
    first, second = bodies(server, "/v1/responses")
    assert "Defog, drive" in str(first["input"])
    assert json.loads(second["input"][1]["output"]) == car.restaurants
    assert server.faults == []


@pytest.mark.parametrize("mode", ["native", "client"])
async def test_answers_come_by_name_in_either_mode(server, mode):
    seen = []

    def handle(request):
        seen.append(request.answers)
        return Outcome("Lit.")

    answers = {"lamp": "on", "urgent": 0.75, "brightness": 0.5}
    delegation = Delegation(QUESTIONS, handle, mode, state={"lamp": "off"})
    assert await ask(server, delegation, answers) == "Lit."
    assert seen == [answers]
    asked = bodies(server, "/v1/decisions")
    assert [body["input"][-1]["content"] for body in asked] == ["Please"] * (mode == "client")


async def test_client_mode_waits_for_the_last_words(server):
    server.behaviour.text_lag_s = (0.3, 0.3)
    await ask(server, Delegation(QUESTIONS, lambda request: None, "client"))
    assert bodies(server, "/v1/decisions")[0]["input"] == [{"role": "user", "content": "Please"}]


async def test_none_and_refusals_do_nothing(server):
    nothing = {"lamp": "none", "urgent": None, "brightness": None}
    reply = await ask(server, Delegation(QUESTIONS, lambda request: Outcome("Acted.")), nothing)
    assert reply == "No action was taken."


async def test_with_no_handler_live_is_not_left_waiting(server):
    assert "No tools" in await ask(server, None)


async def test_an_unchanged_state_is_not_sent_again_and_a_reply_fits_lives_limit(server):
    state = {"lamp": "on"}
    reply = await ask(
        server, Delegation(QUESTIONS, lambda r: Outcome("é" * 900, state), state=state)
    )
    assert not server.session.items
    assert reply == "é" * 600


async def test_the_reply_waits_for_the_snapshots_acknowledgement(server):
    def handle(request):
        server.session.stall(0.4)
        return Outcome("Lit.", {"lamp": "on"})

    async with dial(server, delegation=Delegation(QUESTIONS, handle)) as call:
        taken = Taken(call)
        await call.connected()
        server.session.user_says("Please", {"lamp": "on"}, delegate=True)
        await replies(server)
        assert taken.events("decision.item.created")
        server.session.drop()
        await until(lambda: len(server.sessions) == 2 and server.session.items)


async def test_overlapping_delegations_get_their_own_replies(server):
    second_done = asyncio.Event()

    async def handle(request):
        if request.answers["lamp"] == "on":
            await second_done.wait()
        return Outcome(f"{request.id} {request.answers['lamp']}")

    async with dial(server, delegation=Delegation(QUESTIONS, handle)) as call:
        await call.connected()
        server.session.user_says("On", {"lamp": "on"}, delegate=True)
        server.session.user_says("Off", {"lamp": "off"}, delegate=True)
        await replies(server)
        second_done.set()
        found = await replies(server, 2)
    assert [reply["content"].split() for reply in found] == [
        [found[0]["delegation_id"], "off"],
        [found[1]["delegation_id"], "on"],
    ]


async def test_a_reply_that_outlasts_its_session_goes_to_the_next(server):
    async def handle(request):
        server.session.drop()
        await until(lambda: len(server.sessions) == 2)
        return Outcome("Lit.")

    assert await ask(server, Delegation(QUESTIONS, handle)) == "Lit."


def crash(request):
    raise ValueError("secret detail")


async def leave(request):
    raise SystemExit


async def hang(request):
    await asyncio.Event().wait()


@pytest.mark.parametrize("handler", [crash, leave, hang, "blocks", lambda request: "done"])
async def test_a_failing_handler_is_reported_as_a_failure(server, handler):
    release = threading.Event()
    handler = (lambda request: release.wait()) if handler == "blocks" else handler
    reply = await ask(server, Delegation(QUESTIONS, handler, timeout_s=0.1))
    release.set()
    assert "failed" in reply
    assert "secret" not in reply
    assert server.session.close_reason == "close_requested"


async def test_a_failed_decision_is_reported_as_a_failure(server):
    server.behaviour.failed = 1.0
    assert "failed" in await ask(server, Delegation(QUESTIONS, lambda request: Outcome("Lit.")))


async def dim(percent: int) -> str:
    """Dim the lamp."""
    raise OSError("The lamp is unplugged.")


async def hand_off(request):
    return Outcome(await request.hand_off([dim]))


async def test_a_tools_faults_go_back_to_the_model(server):
    server.responses += [{"dim": {"percent": 5}, "explode": {}}, {"dim": {"percent": "x"}}, "No."]
    assert await ask(server, Delegation(QUESTIONS, hand_off)) == "No."
    first, *rest = bodies(server, "/v1/responses")
    assert first["tools"][0]["parameters"]["required"] == ["percent"]
    errors = [json.loads(item["output"])["error"] for body in rest for item in body["input"]]
    for error, cause in zip(errors, ["unplugged", "no tool", "valid integer"], strict=True):
        assert cause in error


async def test_the_tool_loop_has_an_end(server):
    server.responses += [{"dim": {"percent": 5}}] * 50
    assert "failed" in await ask(server, Delegation(QUESTIONS, hand_off))
    assert len(bodies(server, "/v1/responses")) == MAX_ROUNDS


async def test_the_delegations_questions_change_in_mid_call(server):
    async with dial(server, delegation=Delegation(QUESTIONS, crash)) as call:
        await call.update_questions(delegation=QUESTIONS[:1])
    assert server.session.config["delegation"]["decisions"]["questions"] == QUESTIONS[:1]


async def test_native_delegation_cannot_do_without_the_permission(server):
    server.behaviour.decisions_permission = False
    async with dial(server, delegation=Delegation(QUESTIONS, crash)) as call:
        with pytest.raises(AvatarError, match=r"permission api\.decisions\.write"):
            await call.connected()


async def test_an_attached_face_thinks_but_leaves_the_reply_to_the_owner(server):
    async with dial(server, "webrtc") as host:
        await host.connected()
        async with dial(server, attach=host.session_id) as call:
            taken = Taken(call)
            await call.connected()
            server.session.user_says("Please", delegate=True)
            await until(lambda: taken.all(Busy) == [Busy(True), Busy(False)])
    assert len(await replies(server)) == 1


def test_questions_need_names_of_their_own():
    with pytest.raises(AvatarError, match="name"):
        Delegation([QUESTIONS[0], QUESTIONS[0]], crash)
