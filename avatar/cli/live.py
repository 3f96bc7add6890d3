"""Commands whose conversation comes from a voice agent."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from avatar.cli.options import (
    PATH,
    echo_option,
    face_options,
    microphone_option,
    output_options,
    speaker_options,
    together,
)
from avatar.errors import AvatarError

if TYPE_CHECKING:
    from avatar.agents.channel import Agent
    from avatar.devices.card import SoundCard
    from avatar.live import Settings

log = logging.getLogger(__name__)

agent_option = click.option(
    "--agent", metavar="MODULE:NAME", help="An async function of your own, in place of GPT-Live."
)
budget_option = click.option(
    "--trigger-budget",
    type=float,
    metavar="TOKENS",
    help="For each connected minute, or inf. Past it, reactions are local.  [default: 1000000]",
)
# Named as the fields of Settings, apart from the file that holds them.
settings_options = together(
    click.option(
        "--settings",
        "settings_file",
        type=PATH,
        metavar="FILE",
        help="The next six options, as TOML.",
    ),
    click.option("--model", help="[default: gpt-live-1.1]"),
    click.option("--voice", help="Such as marin or cedar."),
    click.option("--instructions", metavar="TEXT", help="Who the agent is, and how it talks."),
    click.option(
        "--transport", type=click.Choice(["webrtc", "websocket"]), help="[default: webrtc]"
    ),
    click.option(
        "--idle-timeout",
        "idle_timeout_s",
        type=float,
        metavar="SECONDS",
        help="Hang up when nobody has spoken for this long.  [default: 300]",
    ),
    budget_option,
)
_call_options = together(
    click.option("--duration", type=float, metavar="SECONDS", help="Stop after this long."),
    click.option(
        "--record",
        type=PATH,
        metavar="DIR",
        help="Store both voices and the events, for `avatar render DIR`.",
    ),
    speaker_options,
    output_options,
    face_options,
)


@click.command()
@agent_option
@click.option("--stand-in", is_flag=True, help="Talk to a local script. It needs no key.")
@settings_options
@click.option("--input", "speech", type=PATH, metavar="FILE", help="In place of the microphone.")
@microphone_option
@echo_option
@_call_options
def live(stand_in: bool, settings_file: Path | None, speech: Path | None, **options: Any) -> None:
    """Talk to an --agent, or to GPT-Live: with OPENAI_API_KEY, billed by the minute."""
    from avatar.agents.gpt_live.settings import Settings
    from avatar.sources.media import Media

    chosen = {name: options.pop(name) for name in Settings.model_fields if name in options}
    agent = own_agent(options.pop("agent"), stand_in=stand_in, settings=settings_file, **chosen)
    settings = Settings.load(settings_file, **chosen)
    call: dict[str, Any] = {"speech": Media(speech, "input") if speech else None}
    microphone, cancel_echo = options.pop("microphone"), options.pop("cancel_echo")
    listen = not speech and not (stand_in and microphone is None and _lacks_microphone())
    card = _card(options, microphone=microphone, listen=listen, cancel_echo=cancel_echo)
    with ExitStack() as stack:
        if stand_in:
            from avatar.live.standin import Behaviour, StandIn

            log.info("This is the stand-in: it takes turns with you, but both parts are scripted.")
            call["client"] = stack.enter_context(StandIn(Behaviour(chat=True))).client()
        _show(agent or settings, card, call, [speech, settings_file], options)


@click.command()
@click.argument("session_id")
@budget_option
@_call_options
def attach(session_id: str, trigger_budget: float | None, **options: Any) -> None:
    """Give a face to the Live call SESSION_ID, which runs elsewhere and is never closed from here.

    Its sound is played only if you name a --speaker.
    """
    from avatar.live import Settings

    settings = Settings.load(trigger_budget=trigger_budget)
    card = _card(options, play=options["speaker"] is not None)
    _show(settings, card, {"attach": session_id.strip()}, [], options)


def own_agent(name: str | None, **live_options: object) -> "Agent | None":
    """It has no use for GPT-Live's options, so any that were given are a mistake."""
    if name is None:
        return None
    from avatar.agents.loader import load_agent

    for option, value in live_options.items():
        if value is not None and value is not False:
            flag = option.removesuffix("_s").replace("_", "-")
            raise AvatarError(f"--{flag} does nothing for an --agent. Leave it out.")
    return load_agent(name)


def _card(options: dict[str, Any], **devices: Any) -> "SoundCard":
    from avatar.devices.card import open_card

    return open_card(options.pop("speaker"), offset_s=options.pop("offset_s"), **devices)


def _lacks_microphone() -> bool:
    from avatar.devices.card import open_card

    try:
        with open_card(play=False, listen=True):
            return False
    except AvatarError:
        log.info("There is no microphone, so the script plays by itself.")
        return True


def _show(
    agent: "Agent | Settings",
    card: "SoundCard",
    call: dict[str, Any],
    inputs: list[Path | None],
    options: dict[str, Any],
) -> None:
    from avatar.cli.show import show
    from avatar.sources.agent import AgentSource
    from avatar.vocabulary import Vocabulary

    kind: Callable[..., AgentSource] = AgentSource
    if not callable(agent):
        from avatar.live import LiveSource

        kind = LiveSource
    source = kind(
        agent,
        card,
        duration=options.pop("duration"),
        record=options.pop("record"),
        vocabulary=Vocabulary.load(options["vocabulary"]),
        decider=options["decider"] or "live",
        **call,
    )
    show(source, inputs, **options)
