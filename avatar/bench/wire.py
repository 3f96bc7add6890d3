"""Rounds that are whole calls: both voices, transcripts and decisions, over real sockets.

The stand-in has a process of its own, so that its work is not counted as the call's. Latency is
counted from the moment at which it is told to send a decision.
"""

import logging
import multiprocessing
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from multiprocessing.connection import Connection

import openai

from avatar.agents.gpt_live.settings import RATE
from avatar.base.audio import Resampler
from avatar.base.loop_thread import LoopThread
from avatar.bench.plan import Plan
from avatar.events import Sound
from avatar.live import Call, LiveSource, Settings
from avatar.sources import RealTimeSource

_WORDS_PER_S = 3
_WORDS_AHEAD_S = 0.2  # of their decision


@contextmanager
def _call(transport: str, plan: Plan, arrived: Callable[[str], None]) -> Iterator[RealTimeSource]:
    server, attached, over = _stand_in(), transport == "sideband", threading.Event()
    server.send(("begin", attached))
    base_url, key, session_id = server.recv()
    # The user talks throughout, so that both directions are encoded, sent and analysed.
    babble = Sound("input", plan.speech.samples[::-1].copy(), plan.speech.rate)
    source = LiveSource(
        None if attached else Settings.load(transport=transport),
        speech=None if attached else [babble],
        attach=session_id,
        decider="none",  # the plan has the decisions
        client=openai.AsyncOpenAI(api_key=key, base_url=base_url),
    )

    def send(began: float) -> None:
        for cue in plan.cues:
            over.wait(began + cue.at - _WORDS_AHEAD_S - source.now())
            server.send(("send", cue.delta()))
            if over.wait(began + cue.at - source.now()):
                return
            arrived(cue.id)
            server.send(("send", cue.decision()))

    logging.getLogger("avatar").setLevel(logging.WARNING)  # no money is being spent
    with source:
        source.submit(source.call.connected()).result()
        server.send(("say", Resampler(RATE).convert(plan.speech.samples, plan.speech.rate)))
        sender = threading.Thread(target=send, args=[source.now()])
        sender.start()
        try:
            yield source
        finally:
            over.set()
            sender.join()


webrtc, websocket, sideband = (partial(_call, name) for name in ("webrtc", "websocket", "sideband"))


@cache
def _stand_in() -> Connection:
    spawner = multiprocessing.get_context("spawn")
    ours, theirs = spawner.Pipe()
    spawner.Process(target=_serve, args=[theirs], daemon=True).start()
    theirs.close()
    return ours


def _serve(orders: Connection) -> None:
    from avatar.live.standin import KEY, StandIn

    async def host() -> str | None:
        call = await Call(decider="none", client=server.client()).__aenter__()
        await call.connected()
        return call.session_id

    with ExitStack() as stack, suppress(EOFError, KeyboardInterrupt):
        server, hosts = stack.enter_context(StandIn()), stack.enter_context(LoopThread("hosts"))
        while True:
            match orders.recv():
                case "begin", attached:
                    for session in server.sessions:
                        session.close()
                    session_id = hosts.submit(host()).result() if attached else None
                    orders.send((server.base_url, KEY, session_id))
                case "say", sound:
                    words = "word " * round(_WORDS_PER_S * len(sound) / RATE)
                    server.session.agent_says(words, sound=sound)
                case "send", event:
                    server.session.send(event)
