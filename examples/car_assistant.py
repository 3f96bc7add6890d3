"""A car's voice assistant, with its dashboard beside the face.

    python examples/car_assistant.py              # needs OPENAI_API_KEY and a microphone
    python examples/car_assistant.py --stand-in   # plays two scripted requests, with no key

Say "I'm cold", and Decisions raises the temperature at once. Say "Defog the windshield, take me
to San Francisco and find restaurants there", and the defogger goes on while Responses does the
rest with the car's tools.
"""

import argparse
import asyncio
import logging
import sys
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from typing import Any

from avatar import AvatarError, Panel, Sketch
from avatar.devices.card import open_card
from avatar.live import Delegation, LiveSource, Outcome, Request, Settings, choice
from avatar.live.standin import StandIn

COLDEST, WARMEST = 16, 28

INSTRUCTIONS = (
    "You are the voice of a car. Be brief. Delegate anything about the cabin, the windshield, "
    "routes or places."
)
QUESTIONS = [
    choice(
        "cabin_temperature",
        "Does the user's latest request call for a change of cabin temperature?",
        {
            "temperature_up": "They feel cold, or ask for more heat.",
            "temperature_down": "They feel hot, or ask for cooling.",
            "none": "No change is called for.",
        },
    ),
    choice(
        "windshield_defogger",
        "Does the user's latest request call for switching the windshield defogger?",
        {
            "on": "The windshield is fogged, or they ask to defog it.",
            "off": "They ask to stop defogging.",
            "none": "No change is called for.",
        },
    ),
    choice(
        "needs_response",
        "Does the user's latest request ask for more than temperature and defogger?",
        {"yes": "It asks for navigation, places or anything else.", "no": "It asks nothing more."},
    ),
]


@dataclass
class Car:
    temperature_c: int = 20
    defogger_on: bool = False
    destination: str | None = None
    restaurants: list[str] = field(default_factory=list)

    def start_navigation(self, destination: str) -> str:
        """Start guiding the driver to a place."""
        self.destination = destination
        return f"Navigating to {destination}."

    def find_restaurants(self, location: str) -> list[str]:
        """List restaurants in a place."""
        self.restaurants = ["Harbour Noodles", "The Fog Kitchen", "Taqueria Sol"]  # made up
        return self.restaurants

    async def handle(self, request: Request) -> Outcome | None:
        done = []
        if change := request.answers.get("cabin_temperature"):
            wanted = self.temperature_c + (2 if change == "temperature_up" else -2)
            self.temperature_c = max(COLDEST, min(wanted, WARMEST))
            done.append(f"The cabin is set to {self.temperature_c} degrees.")
        if switch := request.answers.get("windshield_defogger"):
            self.defogger_on = switch == "on"
            done.append(f"The defogger is {switch}.")
        if request.answers.get("needs_response") == "yes":
            request.publish(asdict(self))  # so that Live and Responses know what is done already
            brief = "Do the rest of the driver's latest request, and answer in two short sentences."
            tools = [self.start_navigation, self.find_restaurants]
            try:
                done.append(await request.hand_off(tools, f"{brief} Already done: {done}"))
            except AvatarError as error:
                logging.warning("%s", error)
                done.append("The rest of the request failed.")
        if not done:
            return None
        request.publish(asdict(self))
        return Outcome(" ".join(done))

    def delegation(self) -> Delegation:
        return Delegation(QUESTIONS, self.handle, state=asdict(self))

    def draw(self, sketch: Sketch) -> None:
        def tile(top: int, height: int, title: str, lit: bool = False) -> None:
            sketch.box(16, top, sketch.width - 32, height, "#1f4f8f" if lit else "#222838", 14)
            sketch.text(title, 34, top + 14, size=15, colour="#aab4cc")

        sketch.box(0, 0, sketch.width, sketch.height, "#12151f")
        tile(16, 160, "Cabin")
        sketch.text(f"{self.temperature_c} °C", 34, 58, size=60, colour="white", bold=True)
        bar, warmth = sketch.width - 68, (self.temperature_c - COLDEST) / (WARMEST - COLDEST)
        sketch.box(34, 146, bar, 10, "#39415a", 5)
        sketch.box(34, 146, max(10, bar * warmth), 10, "#ff9f5a", 5)
        tile(192, 110, "Defogger", self.defogger_on)
        sketch.text(
            "On" if self.defogger_on else "Off", 34, 234, size=38, colour="white", bold=True
        )
        tile(318, 130, "Navigation", self.destination is not None)
        sketch.text(self.destination or "No route", 34, 362, size=26, colour="white", width=bar)
        tile(464, 240, "Restaurants", bool(self.restaurants))
        for row, name in enumerate(self.restaurants or ["None yet"]):
            sketch.text(name, 34, 510 + 44 * row, size=22, colour="white", width=bar)


def feel_cold(server: StandIn) -> None:
    answers = {"cabin_temperature": "temperature_up", "expression": "concerned"}
    server.session.user_says("I'm feeling cold.", answers, delegate=True)


def plan_a_trip(server: StandIn) -> None:
    server.responses += [
        {
            "start_navigation": {"destination": "San Francisco"},
            "find_restaurants": {"location": "San Francisco"},
        },
        "We are on our way to San Francisco, and I found three restaurants there.",
    ]
    server.session.user_says(
        "Defog the windshield, drive to San Francisco and find restaurants there.",
        {"windshield_defogger": "on", "needs_response": "yes", "expression": "happy"},
        delegate=True,
    )


def main(stand_in: bool) -> None:
    car, settings = Car(), Settings(instructions=INSTRUCTIONS)
    with StandIn() if stand_in else nullcontext() as server:

        def play_script(event: dict[str, Any]) -> None:
            if server and event["type"] == "session.started":
                asyncio.get_running_loop().call_later(1.5, feel_cold, server)
                asyncio.get_running_loop().call_later(8.0, plan_a_trip, server)

        LiveSource(
            settings,
            open_card(listen=not stand_in),
            delegation=car.delegation(),
            client=server.client() if server else None,
            on_event=play_script,
        ).show(panel=Panel(car.draw), title="Car assistant")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A car's voice assistant.")
    parser.add_argument("--stand-in", action="store_true", help="play a script, with no key")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("avatar").setLevel(logging.INFO)
    try:
        main(parser.parse_args().stand_in)
    except AvatarError as error:
        sys.exit(f"Error: {error}")
