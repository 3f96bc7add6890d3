"""What a call does when the network, the server or the application misbehaves."""

import logging
import threading
import time

import numpy as np

from avatar import Face
from avatar.agents.gpt_live.settings import RATE
from avatar.agents.gpt_live.wire import choice_answers, decision_event, delta_event
from avatar.base.audio import Resampler
from avatar.bench.plan import make_plan
from avatar.live import Delegation, LiveSource, Settings, predicate
from avatar.live.standin import StandIn
from avatar.stage import frames
from benchmarks.report import publish, table

SETTLING_S = 2.0


def nothing(server):
    time.sleep(4)


def loss(server):
    server.behaviour.packet_loss = 0.05
    time.sleep(4)


def jitter(server):
    server.behaviour.jitter_s = 0.06
    time.sleep(4)
    server.behaviour.jitter_s = 0.0


def stall(server):
    server.session.stall(5)
    time.sleep(8)


def flood(server):
    began = time.perf_counter()
    for number in range(2000):
        answers = choice_answers(expression=("happy", "sad")[number % 2])
        server.session.send(delta_event("input", f"flood_{number}", " word"))
        server.session.send(decision_event("input", f"flood_{number}", answers))
        time.sleep(max(0.0, began + number / 500 - time.perf_counter()))


def rubbish(server):
    for _ in range(40):
        for message in ("{", '{"type": 5}', {"type": "info", "message": "x" * 250_000}):
            server.session.send(message)
        time.sleep(0.1)


def hang(server):
    server.session.user_says("Please", delegate=True)
    time.sleep(4)


def drops(server):
    for count in range(2, 52):
        server.session.drop()
        while len(server.sessions) < count or not server.session.started:
            time.sleep(0.01)
        time.sleep(0.05)


FAULTS = {
    "none": nothing,
    "5% packet loss": loss,
    "60 ms of jitter": jitter,
    "a stall of 5 s": stall,
    "1,000 events a second": flood,
    "malformed and 250 kB events": rubbish,
    "a handler that hangs": hang,
    "50 disconnects": drops,
}


def run(transport, fault, voice):
    stuck = Delegation([predicate("q", "Is it?")], lambda request: time.sleep(60), timeout_s=2)
    over, times, delays = threading.Event(), [], []

    def upset():
        source.submit(source.call.connected()).result()
        server.session.agent_says("word " * 9, sound=voice)
        time.sleep(0.5)
        fault(server)
        time.sleep(SETTLING_S)
        over.set()

    with StandIn() as server, Face(size=(1280, 720), decider="live", real_time=True) as face:
        source = LiveSource(Settings(transport=transport), client=server.client(), delegation=stuck)
        with source:
            threading.Thread(target=upset, daemon=True).start()
            for frame in frames(source, face):
                frame.borrow_pixels()
                times.append(time.perf_counter())
                delays.append(max(0.0, face.speaks_until - frame.t))
                if over.is_set():
                    break
        left_open = sum(session.close_reason is None for session in server.sessions)
    figures = np.diff(times).max(), max(delays), np.median(delays[-30:])
    return *(f"{1000 * figure:.0f}" for figure in figures), len(server.sessions), left_open


def main():
    logging.getLogger("avatar").setLevel(logging.ERROR)
    speech = make_plan(0).speech
    voice = Resampler(speech.rate, RATE).convert(speech.samples)[: 3 * RATE]
    rows = [
        (name, transport, *run(transport, fault, voice))
        for name, fault in FAULTS.items()
        for transport in ("webrtc", "websocket")
        if (fault, transport) != (loss, "websocket")
    ]
    header = "longest frame, ms", "most sound queued, ms", "queued at the end, ms", "sessions"
    publish("faults", table(("fault", "transport", *header, "left open"), rows))


if __name__ == "__main__":
    main()
